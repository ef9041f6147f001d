//! The public fields, variants, methods and associated items of types and traits.

use syn::{Attribute, Ident, ImplItem, Item, ItemImpl, TraitItem};

use super::source::is_pub;
use super::{declaration, docs};

pub struct Member {
    pub name: String,
    pub kind: &'static str,
    pub declaration: String,
    /// What follows the declaration where it stands among others.
    pub ending: &'static str,
    pub docs: String,
}

impl Member {
    /// Returns `None` for a hidden member.
    fn new(
        name: &Ident,
        kind: &'static str,
        declaration: String,
        attributes: &[Attribute],
    ) -> Option<Self> {
        if docs::is_hidden(attributes) {
            return None;
        }
        let is_data = matches!(kind, "field" | "variant");
        Some(Self {
            name: name.to_string(),
            kind,
            declaration,
            ending: if is_data { "," } else { ";" },
            docs: docs::text(attributes),
        })
    }
}

/// The members between the braces of a struct, an enum or a trait.
pub fn of_item(item: &Item) -> Vec<Member> {
    match item {
        Item::Struct(item) => item.fields.iter().filter_map(field).collect(),
        Item::Enum(item) => item.variants.iter().filter_map(variant).collect(),
        Item::Trait(item) => item.items.iter().filter_map(trait_item).collect(),
        _ => Vec::new(),
    }
}

/// The public members of an `impl`. Of a trait's, those are the types and constants, since the
/// trait's own page has the methods.
pub fn of_impl(block: &ItemImpl) -> Vec<Member> {
    if block.trait_.is_some() {
        block.items.iter().filter_map(associated_item).collect()
    } else {
        block.items.iter().filter_map(inherent_item).collect()
    }
}

fn field(field: &syn::Field) -> Option<Member> {
    let name = field.ident.as_ref()?;
    if !is_pub(&field.vis) {
        return None;
    }
    let text = format!("pub {name}: {}", declaration::type_name(&field.ty));
    Member::new(name, "field", text, &field.attrs)
}

fn variant(variant: &syn::Variant) -> Option<Member> {
    let text = declaration::variant(variant);
    Member::new(&variant.ident, "variant", text, &variant.attrs)
}

fn trait_item(item: &TraitItem) -> Option<Member> {
    match item {
        TraitItem::Fn(method) => {
            let text = declaration::signature(&method.sig);
            let mut member = Member::new(&method.sig.ident, "method", text, &method.attrs)?;
            if method.default.is_some() {
                member.ending = " { /* has a default */ }";
            }
            Some(member)
        }
        TraitItem::Const(item) => {
            let default = item.default.as_ref().map(|(_equals, value)| value);
            let text = declaration::constant(&item.ident, &item.ty, default);
            Member::new(&item.ident, "associated const", text, &item.attrs)
        }
        TraitItem::Type(item) => {
            let text = declaration::associated_type(item);
            Member::new(&item.ident, "associated type", text, &item.attrs)
        }
        _ => None,
    }
}

fn inherent_item(item: &ImplItem) -> Option<Member> {
    match item {
        ImplItem::Fn(method) if is_pub(&method.vis) => {
            let text = format!("pub {}", declaration::signature(&method.sig));
            Member::new(&method.sig.ident, "method", text, &method.attrs)
        }
        ImplItem::Const(item) if is_pub(&item.vis) => {
            let text = declaration::constant(&item.ident, &item.ty, Some(&item.expr));
            Member::new(
                &item.ident,
                "associated const",
                format!("pub {text}"),
                &item.attrs,
            )
        }
        _ => None,
    }
}

fn associated_item(item: &ImplItem) -> Option<Member> {
    match item {
        ImplItem::Const(item) => {
            let text = declaration::constant(&item.ident, &item.ty, Some(&item.expr));
            Member::new(&item.ident, "associated const", text, &item.attrs)
        }
        ImplItem::Type(item) => {
            let text = format!("type {} = {}", item.ident, declaration::type_name(&item.ty));
            Member::new(&item.ident, "associated type", text, &item.attrs)
        }
        _ => None,
    }
}
