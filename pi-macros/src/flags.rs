//! `#[pi::flags]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Field, Fields, ItemStruct, LitStr, Result};

use crate::params::default_value;
use crate::registration::{entry, local, owner};
use crate::{docs, options};

pub fn expand(tokens: TokenStream, item: TokenStream) -> TokenStream {
    let mut input = match syn::parse2::<ItemStruct>(item.clone()) {
        Ok(input)
            if matches!(input.fields, Fields::Named(_)) && input.generics.params.is_empty() =>
        {
            input
        }
        _ => {
            let message = "`#[pi::flags]` goes on a struct with named fields and no generics";
            let error = Error::new_spanned(&item, message).into_compile_error();
            return quote!(#item #error);
        }
    };
    let mut errors = Vec::new();
    if let Err(error) = options::none(tokens) {
        errors.push(error);
    }
    let values = local("values");
    let mut flags = Vec::new();
    let mut readers = Vec::new();
    for field in &mut input.fields {
        let attrs: Vec<_> = field
            .attrs
            .extract_if(.., |attr| attr.path().is_ident("flag"))
            .collect();
        let member = &field.ident;
        match parser(field, &attrs) {
            Ok((name, parser)) => {
                let help = docs::text_or_empty(&field.attrs);
                flags.push(quote!(#parser.flag(#name, #help)));
                readers.push(quote!(#member: #parser.read(#name, #values)?));
            }
            Err(error) => {
                errors.push(error);
                readers.push(quote!(#member: ::core::unreachable!()));
            }
        }
    }

    let name = &input.ident;
    let errors = errors.into_iter().map(Error::into_compile_error);
    let owner = owner(name);
    let entry = entry(
        name,
        &quote!(::pi::__private::Item::Flags(::std::vec![#(#flags),*])),
    );
    quote! {
        #input
        impl ::pi::__private::FlagSet for #name {
            fn extension() -> &'static ::pi::Extension { #owner }
            fn read(#values: &::pi::FlagValues) -> ::pi::Result<Self> {
                ::core::result::Result::Ok(Self { #(#readers),* })
            }
        }
        #entry
        #(#errors)*
    }
}

/// The flag's name, and an expression for its `FlagParser`.
fn parser(field: &Field, attrs: &[Attribute]) -> Result<(LitStr, TokenStream)> {
    let mut name: Option<LitStr> = None;
    let mut default: Option<Expr> = None;
    for attr in attrs {
        options::parse(
            attr.meta.require_list()?.tokens.clone(),
            &["name", "default"],
            |option, meta| match option {
                "name" => options::set(&mut name, meta),
                _ => options::set(&mut default, meta),
            },
        )?;
    }
    let member = match &field.ident {
        Some(ident) => ident.unraw().to_string(),
        None => String::new(),
    };
    let name = name.unwrap_or_else(|| LitStr::new(&member.replace('_', "-"), field.ident.span()));
    let text = name.value();
    let is_allowed = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    if !text.starts_with(char::is_alphanumeric) || !text.chars().all(is_allowed) {
        return Err(Error::new(
            name.span(),
            "a flag's name is one word without the leading dashes, such as \"dry-run\"",
        ));
    }
    let ty = &field.ty;
    let parser = match default {
        Some(default) => {
            let value = default_value(ty, &default);
            quote_spanned!(ty.span()=> ::pi::__private::FlagParser::<#ty>::with_default(|| #value))
        }
        None => quote_spanned!(ty.span()=> ::pi::__private::optional_flag::<#ty>()),
    };
    Ok((name, parser))
}
