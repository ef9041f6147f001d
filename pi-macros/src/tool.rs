//! `#[pi::tool]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, LitStr, Path, Result, Token};

use crate::function::Function;
use crate::registration::{entry, local};
use crate::{docs, options};

const OPTIONS: &[&str] =
    &["name", "label", "snippet", "guideline", "sequential", "parallel", "inactive", "builtin", "overrides", "prepare"];

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    /// Calls on the `Tool` builder.
    setters: Vec<TokenStream>,
}

impl Options {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut parsed = Self::default();
        let mut has_mode = false;
        options::parse(tokens, OPTIONS, |option, meta| {
            let method = &meta.path;
            match option {
                "name" => options::set(&mut parsed.name, meta)?,
                "label" | "snippet" | "guideline" => {
                    let text: LitStr = meta.value()?.parse()?;
                    parsed.setters.push(quote!(.#method(#text)));
                }
                "prepare" => {
                    let hook: Path = meta.value()?.parse()?;
                    parsed.setters.push(quote!(.prepare(#hook)));
                }
                "sequential" | "parallel" => {
                    if std::mem::replace(&mut has_mode, true) {
                        return Err(Error::new_spanned(method, "a tool is `sequential` or `parallel`: keep one"));
                    }
                    parsed.setters.extend((option == "sequential").then(|| quote!(.sequential())));
                }
                _ => {
                    if option == "overrides" && meta.input.peek(Token![=]) {
                        options::set(&mut parsed.name, meta)?;
                    }
                    parsed.setters.push(quote!(.#method()));
                }
            }
            Ok(())
        })?;
        Ok(parsed)
    }
}

/// What every supported provider accepts. `Tool::check` holds tools that are added at run time to the same rule.
fn check_name(name: &LitStr) -> Result<()> {
    let text = name.value();
    let legal = text.len() <= 64
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if legal {
        return Ok(());
    }
    let message = format!(
        "providers reject the tool name `{text}`: use `name = \"…\"` with 1 to 64 ASCII letters, digits, `_` or `-`, \
         starting with a letter or `_`"
    );
    Err(Error::new(name.span(), message))
}

pub fn expand(options: TokenStream, function: &Function) -> Result<TokenStream> {
    let Options { name, setters } = Options::parse(options)?;
    let ident = &function.signature.ident;
    let name = name.unwrap_or_else(|| function.default_name());
    check_name(&name)?;
    let description = docs::text(&function.attrs).ok_or_else(|| {
        Error::new(ident.span(), "a tool needs a description for the model: add a `///` doc comment to this function")
    })?;

    let (params, site) = (local("params"), local("site"));
    let params_type = match function.argument_types().next() {
        Some(syn::Type::Reference(reference)) => {
            return Err(Error::new_spanned(
                reference,
                "a tool owns its params: take a `#[pi::params]` struct by value",
            ));
        }
        Some(ty) => quote_spanned! {ty.span()=>
            ::pi::__private::Root::<#ty>::NEW.must_be_an_object();
            ::pi::__private::params::<#ty>()
        },
        None => quote!(::pi::__private::params::<()>()),
    };
    let call = function.call(quote!(#params));
    let returned = function.returned();
    let output = quote_spanned! {function.return_span()=>
        let #returned = ::pi::__private::Returned(#returned).into_result()?;
        ::pi::IntoToolOutput::into_tool_output(#returned)
    };
    let body = quote!({ let #site = &#site; let #returned = #call; #output });
    let future = match function.signature.asyncness {
        Some(_) => quote!(async move #body),
        None => quote!(::pi::__private::blocking(move || #body)),
    };
    let tool = quote!({
        #[allow(unused_imports)]
        use ::pi::__private::{AnyReturn as _, AnyRoot as _};
        ::pi::__private::Item::Tool(
            { #params_type }.tool(#name, #description, |#params, #site| #future) #(#setters)*
        )
    });
    Ok(entry(ident, &tool))
}
