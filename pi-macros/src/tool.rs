//! `#[pi::tool]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Ident, LitStr, Path, Result, Token};

use crate::function::Function;
use crate::registration::{entry, local};
use crate::{docs, options};

const MAX_NAME_LENGTH: usize = 64;

const OPTIONS: &[&str] = &[
    "name",
    "label",
    "snippet",
    "guideline",
    "sequential",
    "parallel",
    "inactive",
    "builtin",
    "overrides",
    "parent_only",
    "prepare",
    "exclusive_if",
    "reads",
    "writes",
    "runs",
    "read_only",
    "delegates",
];

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    /// Calls on the `Tool` builder.
    setters: Vec<TokenStream>,
    /// Each of `reads`, `writes` and `runs`, with the field that it names.
    effects: Vec<(Ident, Ident)>,
    read_only: Option<Path>,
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
                "prepare" | "exclusive_if" => {
                    let hook: Path = meta.value()?.parse()?;
                    parsed.setters.push(quote!(.#method(#hook)));
                }
                "reads" | "writes" | "runs" => {
                    let advice =
                        format!("name a field of the params, without quotes: `{option} = path`");
                    let field = meta.value().and_then(|value| value.parse());
                    let field = field.map_err(|error| Error::new(error.span(), advice))?;
                    parsed
                        .effects
                        .push((method.require_ident()?.clone(), field));
                }
                "read_only" => {
                    parsed.read_only = Some(method.clone());
                    parsed.setters.push(quote!(.read_only()));
                }
                "sequential" | "parallel" => {
                    if has_mode {
                        return Err(Error::new_spanned(
                            method,
                            "a tool is `sequential` or `parallel`: keep one",
                        ));
                    }
                    has_mode = true;
                    if option == "sequential" {
                        parsed.setters.push(quote!(.sequential()));
                    }
                }
                // Each of the other options is a method of the builder that takes no argument.
                _ => {
                    if option == "overrides" && meta.input.peek(Token![=]) {
                        options::set(&mut parsed.name, meta)?;
                    }
                    parsed.setters.push(quote!(.#method()));
                }
            }
            Ok(())
        })?;
        let changing_effect = parsed.effects.iter().find(|(option, _)| option != "reads");
        if let Some(read_only) = &parsed.read_only
            && let Some((option, _)) = changing_effect
        {
            return Err(Error::new_spanned(
                read_only,
                format!("a tool that `{option}` is not `read_only`: keep one"),
            ));
        }
        Ok(parsed)
    }
}

/// What every supported provider accepts. `Tool::check` holds tools that are added at run time to
/// the same rule.
fn check_name(name: &LitStr) -> Result<()> {
    let text = name.value();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if text.len() <= MAX_NAME_LENGTH && starts_well && text.chars().all(is_allowed) {
        return Ok(());
    }
    let message = format!(
        "providers reject the tool name `{text}`: use `name = \"…\"` with 1 to {MAX_NAME_LENGTH} \
         ASCII letters, digits, `_` or `-`, starting with a letter or `_`"
    );
    Err(Error::new(name.span(), message))
}

/// The call on the `Tool` builder for `option = field`. It reads the field, so that the compiler
/// checks its name and type.
fn effect_setter(option: &Ident, field: &Ident, function: &Function) -> Result<TokenStream> {
    let Some(params_type) = function.first_argument_type() else {
        return Err(Error::new(
            field.span(),
            "this tool has no params: take a `#[pi::params]` struct with this field",
        ));
    };
    let effect = match option.to_string().as_str() {
        "reads" => quote!(Reads),
        "writes" => quote!(Writes),
        _ => quote!(Runs),
    };
    // With the field's own span, an error is reported there and not at the whole attribute.
    let params = Ident::new("__pi_params", field.span());
    let values = quote_spanned! {field.span()=>
        |#params| ::pi::__private::EffectField::values(&#params.#field)
    };
    let reader = quote!(::pi::__private::field_reader::<#params_type>(#values));
    Ok(quote!(.with_effect(::pi::__private::Effect::#effect, #reader)))
}

pub fn expand(options: TokenStream, function: &Function) -> Result<TokenStream> {
    let Options {
        name,
        mut setters,
        effects,
        ..
    } = Options::parse(options)?;
    for (option, field) in &effects {
        setters.push(effect_setter(option, field, function)?);
    }
    let ident = &function.signature.ident;
    let name = name.unwrap_or_else(|| function.default_name());
    check_name(&name)?;
    let description = docs::text(&function.attrs).ok_or_else(|| {
        Error::new(
            ident.span(),
            "a tool needs a description for the model: add a `///` doc comment to this function",
        )
    })?;

    let params = local("params");
    let site = local("site");
    let params_type = match function.first_argument_type() {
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
