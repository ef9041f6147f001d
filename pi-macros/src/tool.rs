//! `#[pi::tool]`.

mod options;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Ident, LitStr, Result};

use self::options::Options;
use crate::docs;
use crate::function::{Call, Function};
use crate::registration::{entry, local};

const MAX_NAME_LENGTH: usize = 64;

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
        is_wrapper,
        ..
    } = Options::parse(options)?;
    for (option, field) in &effects {
        setters.push(effect_setter(option, field, function)?);
    }
    let ident = &function.signature.ident;
    let name = name.unwrap_or_else(|| function.default_name());
    check_name(&name)?;
    let description = match docs::text(&function.attrs) {
        Some(description) => description,
        None if is_wrapper => quote!(""),
        None => {
            let message = "a tool needs a description for the model: \
                           add a `///` doc comment to this function";
            return Err(Error::new(ident.span(), message));
        }
    };
    if let Some(ty) = function.return_type() {
        setters.push(
            quote!(.with_lazy_output(|| ::pi::__private::OutputOf::<#ty>::NEW.output_schema())),
        );
    }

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
    let Call {
        lookups,
        waits,
        expression,
    } = function.call(vec![quote!(#params)]);
    let returned = function.returned();
    let output = quote_spanned! {function.return_span()=>
        let #returned = ::pi::__private::Returned(#returned).into_result()?;
        ::pi::IntoToolOutput::into_tool_output(#returned)
    };
    let body = quote!({ let #returned = #expression; #output });
    let owned_site = local("owned_site");
    let running = match function.signature.asyncness {
        Some(_) => body,
        None => {
            quote!(::pi::__private::blocking(move || { let #site = &#owned_site; #body }).await)
        }
    };
    let future = quote!(async move { let #site = &#owned_site; #lookups #waits #running });
    let tool = quote!({
        #[allow(unused_imports)]
        use ::pi::__private::{AnyOutput as _, AnyReturn as _, AnyRoot as _, PlainOutput as _};
        ::pi::__private::Item::Tool(::std::sync::Arc::new(
            { #params_type }.tool(#name, #description, |#params, #owned_site| #future) #(#setters)*
        ))
    });
    Ok(entry(ident, &tool))
}
