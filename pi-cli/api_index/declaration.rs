//! Prints declarations as rustfmt would, without bodies and private parts.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Fields, FnArg, Item, ItemImpl, ItemMacro, ItemStruct, Pat, Signature, Type, Variant};

use super::source::is_pub;
use super::{docs, expand};

/// A longer value of a constant is left out.
const MAX_VALUE_BYTES: usize = 60;

/// The kind of an item, as listings name it.
pub fn kind(item: &Item) -> &'static str {
    match item {
        Item::Const(_) => "const",
        Item::Enum(_) => "enum",
        Item::Fn(function) if docs::has(&function.attrs, "proc_macro_attribute") => "attribute",
        Item::Fn(_) => "fn",
        Item::Macro(_) => "macro",
        Item::Static(_) => "static",
        Item::Struct(_) => "struct",
        Item::Trait(_) => "trait",
        _ => "type",
    }
}

/// An item's declaration, up to the braces around its fields, variants or methods.
pub fn head(item: &Item) -> String {
    match item {
        Item::Const(item) => format!("pub {};", constant(&item.ident, &item.ty, Some(&item.expr))),
        Item::Enum(syn::ItemEnum {
            ident, generics, ..
        }) => {
            let bounds = &generics.where_clause;
            print(quote!(pub enum #ident #generics #bounds {}))
        }
        Item::Fn(function) if kind(item) == "attribute" => format!("#[pi::{}]", function.sig.ident),
        Item::Fn(function) => format!("pub {}", signature(&function.sig)),
        Item::Macro(item) => macro_forms(item),
        Item::Static(item) => format!("pub static {}: {};", item.ident, type_name(&item.ty)),
        Item::Struct(item) => struct_head(item),
        Item::Trait(item) => {
            let mut item = item.clone();
            item.attrs.clear();
            item.items.clear();
            print(quote!(#item))
        }
        Item::Type(syn::ItemType {
            ident,
            generics,
            ty,
            ..
        }) => print(quote!(pub type #ident #generics = #ty;)),
        _ => String::new(),
    }
}

pub fn impl_head(block: &ItemImpl) -> String {
    let ItemImpl {
        generics, self_ty, ..
    } = block;
    let bounds = &generics.where_clause;
    match &block.trait_ {
        Some((name, _)) => print(quote!(impl #generics #name for #self_ty #bounds {})),
        None => print(quote!(impl #generics #self_ty #bounds {})),
    }
}

pub fn signature(signature: &Signature) -> String {
    // The `mut` of an argument concerns only the body.
    let mut signature = signature.clone();
    for input in &mut signature.inputs {
        match input {
            FnArg::Receiver(receiver) => receiver.mutability = None,
            FnArg::Typed(argument) => {
                if let Pat::Ident(name) = &mut *argument.pat {
                    name.mutability = None;
                }
            }
        }
    }
    print(quote!(#signature {}))
}

pub fn constant(name: &syn::Ident, ty: &Type, value: Option<&syn::Expr>) -> String {
    let head = format!("const {name}: {}", type_name(ty));
    let Some(value) = value else {
        return head;
    };
    let value = print_between("const A: A =", quote!(const A: A = #value;), ";");
    if value.len() > MAX_VALUE_BYTES || value.contains('\n') {
        return head;
    }
    format!("{head} = {value}")
}

pub fn type_name(ty: &Type) -> String {
    print_between("type A =", quote!(type A = #ty;), ";")
}

pub fn associated_type(item: &syn::TraitItemType) -> String {
    let mut item = item.clone();
    item.attrs.clear();
    print_between("trait A {", quote!(trait A { #item }), ";\n}")
}

/// A variant, with the docs of its fields.
pub fn variant(variant: &Variant) -> String {
    let mut variant = variant.clone();
    variant
        .attrs
        .retain(|one| one.path().is_ident("non_exhaustive"));
    for field in &mut variant.fields {
        let text = docs::text(&field.attrs);
        field.attrs.clear();
        for line in text.lines() {
            let line = format!(" {line}");
            field.attrs.push(syn::parse_quote!(#[doc = #line]));
        }
    }
    let text = print_between("enum A {", quote!(enum A { #variant }), ",\n}");
    text.replace("\n    ", "\n")
}

fn struct_head(item: &ItemStruct) -> String {
    let ItemStruct {
        ident, generics, ..
    } = item;
    let bounds = &generics.where_clause;
    match &item.fields {
        Fields::Named(_) => print(quote!(pub struct #ident #generics #bounds {})),
        Fields::Unit => print(quote!(pub struct #ident #generics #bounds;)),
        Fields::Unnamed(fields) => {
            let mut shown = Vec::new();
            for syn::Field { vis, ty, .. } in &fields.unnamed {
                shown.push(if is_pub(vis) {
                    quote!(pub #ty)
                } else {
                    quote!(_)
                });
            }
            print(quote!(pub struct #ident #generics(#(#shown),*) #bounds;))
        }
    }
}

/// One line for each way to call a macro.
fn macro_forms(item: &ItemMacro) -> String {
    let name = &item.ident;
    let mut forms = Vec::new();
    for (matcher, _template) in expand::split_rules(&item.mac.tokens) {
        let matcher = matcher.to_string().replace(' ', "");
        forms.push(format!("pi::{}!({matcher})", quote!(#name)));
    }
    forms.join("\n")
}

/// Formats an item, without the empty braces at its end.
fn print(item: TokenStream) -> String {
    let text = match syn::parse2(item.clone()) {
        Ok(file) => prettyplease::unparse(&file),
        Err(_) => item.to_string(),
    };
    let text = text.trim_end().trim_end_matches("{}");
    text.trim_end().trim_end_matches(',').into()
}

/// Formats a part of an item. The formatter takes only whole items, so `item` is one around it.
fn print_between(before: &str, item: TokenStream, after: &str) -> String {
    let text = print(item);
    let text = text.strip_prefix(before).unwrap_or(&text);
    text.strip_suffix(after).unwrap_or(text).trim().into()
}
