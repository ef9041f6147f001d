//! Which `impl` blocks belong to a type or a trait. They may be anywhere in the crate.

use syn::{ImplItem, ItemImpl};

use super::docs;
use super::paths::{Api, resolve_path, resolve_type};
use super::source::{Source, Target};

/// An `impl`, with its names resolved.
pub struct Resolved<'a> {
    pub module: usize,
    pub block: &'a ItemImpl,
    pub of_type: Option<Target>,
    pub of_trait: Option<Target>,
}

impl Resolved<'_> {
    fn is_of_trait(&self, name: &str) -> bool {
        let Some((path, _for)) = &self.block.trait_ else {
            return false;
        };
        path.segments.last().is_some_and(|last| last.ident == name)
    }

    pub fn associated_type(&self, name: &str) -> Option<&syn::Type> {
        self.block.items.iter().find_map(|item| match item {
            ImplItem::Type(item) if item.ident == name => Some(&item.ty),
            _ => None,
        })
    }

    /// The value of an associated constant that is a string.
    pub fn associated_text(&self, name: &str) -> Option<String> {
        self.block.items.iter().find_map(|item| match item {
            ImplItem::Const(item) if item.ident == name => Some(docs::evaluate(&item.expr)),
            _ => None,
        })
    }
}

/// The blocks that name no private type or trait.
pub struct Impls<'a>(Vec<Resolved<'a>>);

impl<'a> Impls<'a> {
    pub fn new(source: &'a Source, api: &Api) -> Self {
        let is_private = |target: &Option<Target>| match target {
            Some(own @ Target::Definition(_)) => api.path(own).is_none(),
            _ => false,
        };
        let mut all = Vec::new();
        for one in &source.impls {
            let of_type = resolve_type(source, one.module, &one.block.self_ty);
            let of_trait = match &one.block.trait_ {
                Some((path, _for)) => resolve_path(source, one.module, path),
                None => None,
            };
            if !is_private(&of_type) && !is_private(&of_trait) {
                all.push(Resolved {
                    module: one.module,
                    block: &one.block,
                    of_type,
                    of_trait,
                });
            }
        }
        Self(all)
    }

    /// The blocks with a type's own methods.
    pub fn inherent(&self, target: &Target) -> Vec<&Resolved<'a>> {
        self.select(|one| one.of_type.as_ref() == Some(target) && one.of_trait.is_none())
    }

    /// The blocks that implement a trait for a type.
    pub fn traits_of(&self, target: &Target) -> Vec<&Resolved<'a>> {
        self.select(|one| one.of_type.as_ref() == Some(target) && one.of_trait.is_some())
    }

    /// The blocks that implement this trait.
    pub fn implementors(&self, target: &Target) -> Vec<&Resolved<'a>> {
        self.select(|one| one.of_trait.as_ref() == Some(target))
    }

    /// The blocks that implement the trait called `name`, which may be another crate's.
    pub fn of_trait_named(&self, name: &str) -> Vec<&Resolved<'a>> {
        self.select(|one| one.is_of_trait(name))
    }

    /// The block that implements the trait called `name` for a type.
    pub fn find(&self, target: &Target, name: &str) -> Option<&Resolved<'a>> {
        self.traits_of(target)
            .into_iter()
            .find(|one| one.is_of_trait(name))
    }

    fn select(&self, is_wanted: impl Fn(&Resolved) -> bool) -> Vec<&Resolved<'a>> {
        self.0.iter().filter(|one| is_wanted(one)).collect()
    }
}
