//! `#[pi::test]`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::function::Function;
use crate::options;

fn parse(options: TokenStream, item: TokenStream) -> syn::Result<Function> {
    options::none(options)?;
    syn::parse2(item)
}

pub fn expand(tokens: TokenStream, item: TokenStream) -> TokenStream {
    match parse(tokens, item.clone()) {
        Ok(Function {
            attrs,
            visibility,
            mut signature,
            body,
        }) => {
            signature.asyncness = None;
            quote! {
                #[::core::prelude::v1::test]
                #(#attrs)*
                #visibility #signature { ::pi::testing::block_on(async #body) }
            }
        }
        Err(error) => {
            let error = error.into_compile_error();
            quote!(#item #error)
        }
    }
}
