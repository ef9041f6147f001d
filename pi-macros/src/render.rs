//! `#[pi::render]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, LitStr, Result};

use crate::function::{Call, Function};
use crate::options;
use crate::registration::{entry, local};

const ADVICE: &str = "say what it draws, with one of `call = \"tool\"`, `result = \"tool\"`, \
    `message = \"type\"` and `entry = \"type\"`";

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let ident = &function.signature.ident;
    let mut subjects = Vec::new();
    options::parse(
        tokens,
        &["call", "result", "message", "entry"],
        |_, meta| {
            let name: LitStr = meta.value()?.parse()?;
            subjects.push((meta.path.clone(), name));
            Ok(())
        },
    )?;
    if let Some(keyword) = &function.signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a renderer cannot be `async`: it runs while a frame is drawn",
        ));
    }
    let [(subject, name)] = &subjects[..] else {
        return Err(Error::new(ident.span(), ADVICE));
    };
    if function.argument_types().count() < 2 {
        let message =
            "a renderer takes its data and then a `&View`, and may take extractors after them";
        return Err(Error::new(ident.span(), message));
    }

    let data = local("data");
    let view = local("view");
    let site = local("site");
    let Call {
        lookups,
        expression,
        ..
    } = function.call(vec![quote!(#data), quote!(#view)]);
    let returned = function.returned();
    let text = quote_spanned!(function.return_span()=> ::core::convert::Into::into(#returned));
    let renderer = quote! {
        ::pi::ui::Renderer::#subject(#name, |#data, #view, #site| {
            #lookups
            let #returned = #expression;
            ::core::result::Result::Ok(#text)
        })
    };
    Ok(entry(
        ident,
        &quote!(::pi::__private::Item::Renderer(#renderer)),
    ))
}
