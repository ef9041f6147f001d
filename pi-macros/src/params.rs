//! `#[pi::params]` and `#[pi::data]`.

mod field;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Error, Field, Fields, parse_quote};

pub use self::field::default_value;
use crate::options;

pub fn expand(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let mut input: DeriveInput = match syn::parse2(item.clone()) {
        Ok(input) => input,
        Err(error) => {
            let error = Error::new(error.span(), "`#[pi::params]` goes on a struct or an enum")
                .into_compile_error();
            return quote!(#item #error);
        }
    };
    // The type is derived even after an error, so that its uses do not add errors of their own.
    let mut beside: Vec<_> = options::none(tokens)
        .err()
        .map(Error::into_compile_error)
        .into_iter()
        .collect();
    let owner = input.ident.clone();
    for (index, field) in fields(&mut input.data).enumerate() {
        beside.push(field::rewrite(&owner, index, field).unwrap_or_else(Error::into_compile_error));
    }

    if let Data::Enum(data) = &mut input.data {
        // schemars moves unit variants that have no attribute to the front. The title is dropped
        // from the schema.
        for variant in data
            .variants
            .iter_mut()
            .filter(|variant| variant.fields.is_empty())
        {
            variant
                .attrs
                .push(parse_quote!(#[schemars(title = "variant")]));
        }
    }

    let is_plain_enum = matches!(&input.data, Data::Enum(data) if data.variants.iter().all(|v| v.fields.is_empty()));
    let serialize =
        (is_plain_enum && !derives_serialize(&input)).then(|| quote!(::pi::serde::Serialize));
    if is_never_an_object(&input.data) {
        let (generics, arguments, bounds) = input.generics.split_for_impl();
        beside.push(
            quote!(impl #generics ::pi::__private::NotAnObject for #owner #arguments #bounds {}),
        );
    }
    quote! {
        #[derive(::pi::serde::Deserialize, ::pi::schemars::JsonSchema, #serialize)]
        #[serde(crate = "::pi::serde")]
        #[schemars(crate = "::pi::schemars")]
        #input
        #(#beside)*
    }
}

pub fn expand_data(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let error = options::none(tokens).err().map(Error::into_compile_error);
    quote! {
        #[derive(::pi::serde::Serialize, ::pi::serde::Deserialize)]
        #[serde(crate = "::pi::serde")]
        #item
        #error
    }
}

fn fields(data: &mut Data) -> Box<dyn Iterator<Item = &mut Field> + '_> {
    match data {
        Data::Struct(data) => Box::new(data.fields.iter_mut()),
        Data::Enum(data) => Box::new(
            data.variants
                .iter_mut()
                .flat_map(|variant| &mut variant.fields),
        ),
        Data::Union(data) => Box::new(data.fields.named.iter_mut()),
    }
}

fn derives_serialize(input: &DeriveInput) -> bool {
    let derives = input
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("derive"));
    derives
        .map(|attr| attr.to_token_stream().to_string())
        .any(|list| list.contains("Serialize"))
}

/// A struct with one unnamed field has that field's schema, which only the start-up check can
/// judge.
fn is_never_an_object(data: &Data) -> bool {
    match data {
        Data::Struct(data) => {
            matches!(&data.fields, Fields::Unnamed(fields) if fields.unnamed.len() != 1)
        }
        Data::Enum(_) | Data::Union(_) => true,
    }
}
