//! Doc comments as descriptions.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// An expression for the doc comment's raw text, or `None` if it is missing or blank.
/// It is left to `concat!`, so that `#[doc = include_str!(..)]` works too.
pub fn text(attrs: &[Attribute]) -> Option<TokenStream> {
    let mut lines = Vec::new();
    for attr in attrs {
        if let Meta::NameValue(doc) = &attr.meta
            && doc.path.is_ident("doc")
        {
            lines.push(&doc.value);
        }
    }
    if lines.iter().copied().all(is_blank) {
        return None;
    }
    Some(quote!(::core::concat!(#(#lines, "\n"),*)))
}

fn is_blank(line: &Expr) -> bool {
    let Expr::Lit(ExprLit {
        lit: Lit::Str(text),
        ..
    }) = line
    else {
        return false;
    };
    text.value().trim().is_empty()
}

/// Like [`text`], but empty where there is no doc comment.
pub fn text_or_empty(attrs: &[Attribute]) -> TokenStream {
    text(attrs).unwrap_or_else(|| quote!(""))
}
