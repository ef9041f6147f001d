//! `#[pi::params]`, `#[pi::data]` and `#[pi::output]`.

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
    let mut extra_items = Vec::new();
    if let Err(error) = options::none(tokens) {
        extra_items.push(error.into_compile_error());
    }
    let owner = input.ident.clone();
    for (index, field) in fields(&mut input.data).enumerate() {
        match field::rewrite(&owner, index, field) {
            Ok(items) => extra_items.push(items),
            Err(error) => extra_items.push(error.into_compile_error()),
        }
    }
    keep_variant_order(&mut input.data);

    let serialize = if is_unit_enum(&input.data) && !derives_serialize(&input) {
        quote!(::pi::serde::Serialize)
    } else {
        TokenStream::new()
    };
    if is_never_an_object(&input.data) {
        let (generics, arguments, bounds) = input.generics.split_for_impl();
        extra_items.push(
            quote!(impl #generics ::pi::__private::NotAnObject for #owner #arguments #bounds {}),
        );
    }
    quote! {
        #[derive(::pi::serde::Deserialize, ::pi::schemars::JsonSchema, #serialize)]
        #[serde(crate = "::pi::serde")]
        #[schemars(crate = "::pi::schemars")]
        #input
        #(#extra_items)*
    }
}

/// schemars moves unit variants that have no attribute to the front, so each is given a title. The
/// title is later dropped from the schema.
fn keep_variant_order(data: &mut Data) {
    let Data::Enum(data) = data else {
        return;
    };
    for variant in &mut data.variants {
        if variant.fields.is_empty() {
            let title = parse_quote!(#[schemars(title = "variant")]);
            variant.attrs.push(title);
        }
    }
}

fn is_unit_enum(data: &Data) -> bool {
    let Data::Enum(data) = data else {
        return false;
    };
    data.variants
        .iter()
        .all(|variant| variant.fields.is_empty())
}

pub fn expand_data(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let key = register_key(tokens, item.clone()).unwrap_or_else(Error::into_compile_error);
    quote! {
        #[derive(::pi::serde::Serialize, ::pi::serde::Deserialize)]
        #[serde(crate = "::pi::serde")]
        #item
        #key
    }
}

pub fn expand_output(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let error = options::none(tokens).err().map(Error::into_compile_error);
    quote! {
        #[derive(::pi::serde::Serialize, ::pi::serde::Deserialize, ::pi::schemars::JsonSchema)]
        #[serde(crate = "::pi::serde")]
        #[schemars(crate = "::pi::schemars")]
        #item
        #error
    }
}

/// Records the key under which `Stored` saves the type: the option `key`, or the type's name.
fn register_key(tokens: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut key: Option<syn::LitStr> = None;
    options::parse(tokens, &["key"], |_, meta| options::set(&mut key, meta))?;
    // If the item is no type, serde's derive says so.
    let Ok(input) = syn::parse2::<DeriveInput>(item) else {
        return Ok(TokenStream::new());
    };
    let name = &input.ident;
    let is_generic = !input.generics.params.is_empty();
    let key = match key {
        Some(key) if is_generic => {
            let message =
                "a generic type cannot have one key: wrap it in a struct that is not generic";
            return Err(Error::new(key.span(), message));
        }
        Some(key) => key.value(),
        None if is_generic => return Ok(TokenStream::new()),
        None => syn::ext::IdentExt::unraw(name).to_string(),
    };
    Ok(quote! {
        const _: () = {
            #[::pi::__private::linkme::distributed_slice(::pi::__private::DATA_KEYS)]
            #[linkme(crate = ::pi::__private::linkme)]
            static KEY: ::pi::__private::DataKey = ::pi::__private::DataKey {
                type_id: ::core::any::TypeId::of::<#name>,
                key: #key,
            };
        };
    })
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
    input.attrs.iter().any(|attr| {
        attr.path().is_ident("derive") && attr.to_token_stream().to_string().contains("Serialize")
    })
}

/// Whether the type's schema is certain not to be an object. A struct with one unnamed field has
/// that field's schema, which only the start-up check can judge.
fn is_never_an_object(data: &Data) -> bool {
    match data {
        Data::Struct(data) => {
            matches!(&data.fields, Fields::Unnamed(fields) if fields.unnamed.len() != 1)
        }
        Data::Enum(_) | Data::Union(_) => true,
    }
}
