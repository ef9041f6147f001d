//! The options of `pi::extension!`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitStr, Result, Token, bracketed};

use crate::options;

/// Expands `extension, option = ["name", …]` to that extension with the option set. After an error
/// it stays as it is, so that its uses add no errors of their own.
pub fn expand_option(input: TokenStream) -> Result<TokenStream> {
    let parser = |input: ParseStream| {
        let extension: Ident = input.parse()?;
        input.parse::<Token![,]>()?;
        Ok((extension, input.parse::<TokenStream>()?))
    };
    let (extension, option) = parser.parse2(input)?;

    let mut setter = TokenStream::new();
    let parsed = options::parse(option, &["needs", "before", "after"], |option, meta| {
        let advice = format!("list extensions' names in quotes: `{option} = [\"guard\"]`");
        let names = names(meta.value()?).map_err(|error| Error::new(error.span(), advice))?;
        let method = &meta.path;
        setter = quote!(.#method(&[#names]));
        Ok(())
    });
    let error = parsed.err().map(Error::into_compile_error);
    Ok(quote!({ #error #extension #setter }))
}

fn names(input: ParseStream) -> Result<Punctuated<LitStr, Token![,]>> {
    let list;
    bracketed!(list in input);
    Punctuated::parse_terminated(&list)
}
