//! `#[pi::render]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr, Result};

use crate::function::Function;
use crate::options;
use crate::registration::entry;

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
    Ok(entry(
        ident,
        &quote!(::pi::__private::Item::Renderer(::pi::ui::Renderer::#subject(#name, #ident))),
    ))
}
