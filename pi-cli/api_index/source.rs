//! Reads the modules of `pi-core` and `pi-macros`, with their own macros expanded.

use std::collections::HashMap;
use std::path::Path;

use proc_macro2::TokenStream;
use syn::{Attribute, Ident, ImplItem, Item, ItemImpl, ItemMacro, ItemMod, UseTree, Visibility};

use super::{docs, expand};

/// The index of the root module of `pi`.
pub const PI: usize = 0;
/// The index of the root module of `pi_macros`.
pub const PI_MACROS: usize = 1;

/// What a name stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    /// An index into [`Source::modules`].
    Module(usize),
    /// An index into [`Source::definitions`].
    Definition(usize),
    /// The path of another crate, or of an item in it.
    Foreign(String),
}

#[derive(Default)]
pub struct Module {
    pub parent: Option<usize>,
    pub attributes: Vec<Attribute>,
    pub bindings: Vec<Binding>,
}

/// A name that a module defines or imports. That of a glob import is `*`.
pub struct Binding {
    pub name: String,
    pub origin: Origin,
    /// Whether it is `pub`, and no hidden import.
    pub is_public: bool,
    /// Whether it has `#[doc(inline)]`, which shows even a hidden target.
    pub is_inline: bool,
}

pub enum Origin {
    Defined(Target),
    Imported(Vec<String>),
}

pub struct Definition {
    pub module: usize,
    pub attributes: Vec<Attribute>,
    pub item: Item,
}

pub struct Impl {
    pub module: usize,
    pub block: ItemImpl,
}

#[derive(Default)]
pub struct Source {
    pub modules: Vec<Module>,
    pub definitions: Vec<Definition>,
    pub impls: Vec<Impl>,
    /// What could not be read or expanded.
    pub problems: Vec<String>,
    /// The rules of each `macro_rules!` so far.
    macros: HashMap<String, TokenStream>,
    /// The macros that were called before any definition, as those of other crates are.
    unknown_macros: Vec<String>,
}

impl Source {
    pub fn read(root: &Path) -> Self {
        let mut source = Self::default();
        source.modules.resize_with(2, Module::default);
        for (module, name) in [(PI, "pi-core"), (PI_MACROS, "pi-macros")] {
            let folder = root.join(name).join("src");
            source.add_file(module, &folder.join("lib.rs"), &folder);
        }
        for name in &source.unknown_macros {
            if source.macros.contains_key(name) {
                let problem = format!("`{name}!` is called above the module that defines it");
                source.problems.push(problem);
            }
        }
        source
    }

    /// The attributes of a target's definition.
    pub fn attributes(&self, target: &Target) -> &[Attribute] {
        match target {
            Target::Module(index) => &self.modules[*index].attributes,
            Target::Definition(index) => &self.definitions[*index].attributes,
            Target::Foreign(_) => &[],
        }
    }

    /// Reads a module's file. `folder` is where those of its submodules are.
    fn add_file(&mut self, module: usize, path: &Path, folder: &Path) {
        match parse_file(path) {
            Ok(file) => {
                self.modules[module].attributes.extend(file.attrs);
                self.add_items(module, file.items, folder);
            }
            Err(error) => self.problems.push(format!("{}: {error}", path.display())),
        }
    }

    fn add_items(&mut self, module: usize, items: Vec<Item>, folder: &Path) {
        for item in items {
            match item {
                // The attributes are all in the root of their crate.
                Item::Mod(_) if module == PI_MACROS => {}
                Item::Mod(child) => self.add_module(module, child, folder),
                Item::Use(import) => self.add_imports(module, &import, &import.tree, Vec::new()),
                Item::Impl(block) => self.add_impl(module, block),
                Item::Macro(call) if call.ident.is_none() => {
                    if let Some(file) = self.expand(&call.mac, syn::parse2::<syn::File>) {
                        self.add_items(module, file.items, folder);
                    }
                }
                Item::Macro(definition) => self.add_macro(definition),
                item => self.add_definition(module, item),
            }
        }
    }

    fn add_module(&mut self, parent: usize, item: ItemMod, folder: &Path) {
        if docs::has_flag(&item.attrs, "cfg", "test") {
            return;
        }
        let module = self.modules.len();
        self.modules.push(Module {
            parent: Some(parent),
            attributes: item.attrs,
            bindings: Vec::new(),
        });
        self.bind(
            parent,
            &item.ident,
            is_pub(&item.vis),
            Target::Module(module),
        );

        let folder = folder.join(item.ident.to_string());
        if let Some((_braces, items)) = item.content {
            self.add_items(module, items, &folder);
        } else if folder.join("mod.rs").exists() {
            self.add_file(module, &folder.join("mod.rs"), &folder);
        } else {
            self.add_file(module, &folder.with_extension("rs"), &folder);
        }
    }

    fn add_imports(
        &mut self,
        module: usize,
        import: &syn::ItemUse,
        tree: &UseTree,
        mut path: Vec<String>,
    ) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_imports(module, import, &step.tree, path);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(module, import, tree, path.clone());
                }
                return;
            }
            UseTree::Name(last) if last.ident == "self" => path.last().cloned().unwrap_or_default(),
            UseTree::Name(last) => {
                path.push(last.ident.to_string());
                last.ident.to_string()
            }
            UseTree::Rename(last) => {
                path.push(last.ident.to_string());
                last.rename.to_string()
            }
            UseTree::Glob(_) => "*".into(),
        };
        self.modules[module].bindings.push(Binding {
            name,
            origin: Origin::Imported(path),
            is_public: is_pub(&import.vis) && !docs::is_hidden(&import.attrs),
            is_inline: docs::has_flag(&import.attrs, "doc", "inline"),
        });
    }

    fn add_impl(&mut self, module: usize, mut block: ItemImpl) {
        for item in std::mem::take(&mut block.items) {
            let ImplItem::Macro(call) = item else {
                block.items.push(item);
                continue;
            };
            let parse = |items| syn::parse2::<ItemImpl>(quote::quote!(impl Any { #items }));
            if let Some(expanded) = self.expand(&call.mac, parse) {
                block.items.extend(expanded.items);
            }
        }
        if !docs::is_hidden(&block.attrs) {
            self.impls.push(Impl { module, block });
        }
    }

    fn add_macro(&mut self, definition: ItemMacro) {
        if let Some(name) = &definition.ident {
            let rules = definition.mac.tokens.clone();
            self.macros.insert(name.to_string(), rules);
        }
        // An exported macro is in the root of the crate, wherever it is defined.
        if docs::has(&definition.attrs, "macro_export") {
            self.add_definition(PI, Item::Macro(definition));
        }
    }

    fn add_definition(&mut self, module: usize, item: Item) {
        let (name, is_public, attributes) = match &item {
            Item::Const(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Enum(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Fn(item) => (&item.sig.ident, is_pub(&item.vis), &item.attrs),
            Item::Static(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Struct(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Trait(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Type(item) => (&item.ident, is_pub(&item.vis), &item.attrs),
            Item::Macro(ItemMacro {
                ident: Some(name),
                attrs,
                ..
            }) => (name, true, attrs),
            _ => return,
        };
        let target = Target::Definition(self.definitions.len());
        self.bind(module, name, is_public, target);
        self.definitions.push(Definition {
            module,
            attributes: attributes.clone(),
            item,
        });
    }

    fn bind(&mut self, module: usize, name: &Ident, is_public: bool, target: Target) {
        self.modules[module].bindings.push(Binding {
            name: name.to_string(),
            origin: Origin::Defined(target),
            is_public,
            is_inline: false,
        });
    }

    /// Expands and parses a call of one of the crate's own macros.
    fn expand<T>(
        &mut self,
        call: &syn::Macro,
        parse: impl FnOnce(TokenStream) -> syn::Result<T>,
    ) -> Option<T> {
        let name = call.path.segments.last()?.ident.to_string();
        let Some(rules) = self.macros.get(&name) else {
            if call.tokens.to_string().contains("pub struct ") {
                let problem = format!("`{name}!` makes a public type, but is another crate's");
                self.problems.push(problem);
            }
            self.unknown_macros.push(name);
            return None;
        };
        match expand::expand(rules, &call.tokens).and_then(parse) {
            Ok(parsed) => Some(parsed),
            Err(error) => {
                let problem = format!("cannot expand `{name}!`: {error}");
                self.problems.push(problem);
                None
            }
        }
    }
}

pub fn is_pub(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn parse_file(path: &Path) -> Result<syn::File, Box<dyn std::error::Error>> {
    let text = std::fs::read_to_string(path)?;
    Ok(syn::parse_file(&text)?)
}
