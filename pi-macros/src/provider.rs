//! `#[pi::provider]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, Result};

use crate::function::Function;
use crate::options;
use crate::registration::entry;

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    options::none(tokens)?;
    let signature = &function.signature;
    let advice = "to add a provider later, call `ctx.add_provider` in a \"session_start\" handler";
    if let Some(keyword) = &signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            format!("a provider function cannot be `async`: {advice}"),
        ));
    }
    if let Some(argument) = signature.inputs.first() {
        return Err(Error::new_spanned(
            argument,
            format!("a provider function takes no arguments: {advice}"),
        ));
    }
    let name = &signature.ident;
    let returned = function.returned();
    let convert = quote_spanned! {function.return_span()=>
        ::pi::__private::ProviderReturn::into_provided(#returned)
    };
    Ok(entry(
        name,
        &quote!(::pi::__private::Item::Provider(|| { let #returned = #name(); #convert })),
    ))
}
