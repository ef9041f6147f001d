//! Reads the options inside an attribute's parentheses.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::{Error, Result};

/// Calls `each` with the name of every option, after checking it against `known`.
pub fn parse(
    tokens: TokenStream,
    known: &[&str],
    mut each: impl FnMut(&str, &ParseNestedMeta) -> Result<()>,
) -> Result<()> {
    let parser = syn::meta::parser(|meta| {
        let name = meta.path.to_token_stream().to_string();
        if known.contains(&name.as_str()) {
            return each(&name, &meta);
        }
        let advice = match closest(&name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known.is_empty() => "this attribute takes none".to_owned(),
            None => format!("the options are `{}`", known.join("`, `")),
        };
        Err(Error::new_spanned(
            &meta.path,
            format!("unknown option `{name}`: {advice}"),
        ))
    });
    parser.parse2(tokens)
}

/// For attributes that take no options.
pub fn none(tokens: TokenStream) -> Result<()> {
    parse(tokens, &[], |_, _| Ok(()))
}

/// Stores the option's `= value`, which may be given once.
pub fn set<T: Parse>(slot: &mut Option<T>, meta: &ParseNestedMeta) -> Result<()> {
    if slot.is_some() {
        return Err(Error::new_spanned(
            &meta.path,
            "this option is given twice: remove one",
        ));
    }
    *slot = Some(meta.value()?.parse()?);
    Ok(())
}

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    /// A candidate must be more alike than this, on a scale from 0 to 1.
    const MIN_LIKENESS: f64 = 0.85;

    let name = name.to_lowercase();
    let mut best = None;
    let mut best_likeness = MIN_LIKENESS;
    for candidate in candidates {
        let likeness = strsim::jaro_winkler(&name, candidate);
        if likeness > MIN_LIKENESS && likeness >= best_likeness {
            best = Some(candidate);
            best_likeness = likeness;
        }
    }
    best
}
