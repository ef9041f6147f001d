//! Follows imports, to find what a name stands for and which public paths lead to each item.

use std::collections::{HashMap, VecDeque};

use super::docs;
use super::source::{Binding, Origin, PI, PI_MACROS, Source, Target};

/// A name that a module offers to other crates.
pub struct Export {
    pub name: String,
    pub target: Target,
}

/// All that can be reached from the root of `pi`.
#[derive(Default)]
pub struct Api {
    /// In the order in which they were reached.
    pub targets: Vec<Target>,
    /// The paths of each target. The usual one is first.
    pub paths: HashMap<Target, Vec<String>>,
    /// The exports of each module.
    pub exports: HashMap<usize, Vec<Export>>,
}

impl Api {
    pub fn new(source: &Source) -> Self {
        let mut api = Self::default();
        api.add_path(&Target::Module(PI), "pi".into());
        // Going by breadth finds the shortest path first.
        let mut queue = VecDeque::from([(PI, "pi".to_string())]);
        while let Some((module, prefix)) = queue.pop_front() {
            let exports = exports(source, module);
            for export in &exports {
                let path = format!("{prefix}::{}", export.name);
                if let Target::Module(child) = export.target
                    && !api.paths.contains_key(&export.target)
                {
                    queue.push_back((child, path.clone()));
                }
                api.add_path(&export.target, path);
            }
            api.exports.insert(module, exports);
        }
        for paths in api.paths.values_mut() {
            paths.sort_by_key(|path| path.starts_with("pi::prelude::"));
        }
        api
    }

    /// The usual path of a target, if it is public.
    pub fn path(&self, target: &Target) -> Option<&str> {
        Some(self.paths.get(target)?.first()?)
    }

    fn add_path(&mut self, target: &Target, path: String) {
        if !self.paths.contains_key(target) {
            self.targets.push(target.clone());
        }
        self.paths.entry(target.clone()).or_default().push(path);
    }
}

fn exports(source: &Source, module: usize) -> Vec<Export> {
    let bindings = &source.modules[module].bindings;
    let mut found = Vec::new();
    for binding in bindings {
        // A trait that is imported as `_` has no path.
        if !binding.is_public || binding.name == "_" {
            continue;
        }
        for target in Resolver::new(source).follow(module, binding) {
            if binding.name != "*" {
                if binding.is_inline || !docs::is_hidden(source.attributes(&target)) {
                    let name = binding.name.clone();
                    found.push(Export { name, target });
                }
            } else if let Target::Module(other) = target {
                let mut globbed = exports(source, other);
                globbed.retain(|export| !bindings.iter().any(|own| own.name == export.name));
                found.extend(globbed);
            }
        }
    }
    found
}

/// What a name stands for where it is written in `module`.
pub fn resolve_name(source: &Source, module: usize, name: &str) -> Option<Target> {
    Resolver::new(source).look_up(module, name).pop()
}

/// What the path of a type or a trait stands for where it is written in `module`.
pub fn resolve_path(source: &Source, module: usize, path: &syn::Path) -> Option<Target> {
    let names = path.segments.iter().map(|step| step.ident.to_string());
    let names: Vec<_> = names.collect();
    Resolver::new(source).resolve(module, &names).pop()
}

/// The same for a type, if it is a path.
pub fn resolve_type(source: &Source, module: usize, written: &syn::Type) -> Option<Target> {
    match written {
        syn::Type::Path(named) => resolve_path(source, module, &named.path),
        _ => None,
    }
}

/// Its methods return lists, because a module and a macro can have the same name.
struct Resolver<'a> {
    source: &'a Source,
    /// The look-ups that are under way. Without them, `use anyhow;` would be followed for ever.
    pending: Vec<(usize, String)>,
}

impl<'a> Resolver<'a> {
    fn new(source: &'a Source) -> Self {
        let pending = Vec::new();
        Self { source, pending }
    }

    fn resolve(&mut self, module: usize, path: &[String]) -> Vec<Target> {
        let mut targets = vec![Target::Module(module)];
        for name in path {
            let Some(parent) = find_module(&targets) else {
                targets.clear();
                break;
            };
            targets = self.look_up(parent, name);
        }
        if targets.is_empty() {
            targets.push(Target::Foreign(path.join("::")));
        }
        targets
    }

    fn look_up(&mut self, module: usize, name: &str) -> Vec<Target> {
        let scope = &self.source.modules[module];
        match name {
            "crate" | "pi" => return vec![Target::Module(PI)],
            "pi_macros" => return vec![Target::Module(PI_MACROS)],
            "self" => return vec![Target::Module(module)],
            "super" => return Vec::from_iter(scope.parent.map(Target::Module)),
            _ => {}
        }
        let look_up = (module, name.to_string());
        if self.pending.contains(&look_up) {
            return Vec::new();
        }

        self.pending.push(look_up);
        let mut targets = Vec::new();
        for binding in &scope.bindings {
            if binding.name == name {
                targets.extend(self.follow(module, binding));
            }
        }
        for binding in &scope.bindings {
            if binding.name == "*"
                && targets.is_empty()
                && let Some(other) = find_module(&self.follow(module, binding))
            {
                targets = self.look_up(other, name);
            }
        }
        self.pending.pop();
        targets
    }

    fn follow(&mut self, module: usize, binding: &Binding) -> Vec<Target> {
        match &binding.origin {
            Origin::Defined(target) => vec![target.clone()],
            Origin::Imported(path) => self.resolve(module, path),
        }
    }
}

fn find_module(targets: &[Target]) -> Option<usize> {
    targets.iter().find_map(|target| match target {
        Target::Module(index) => Some(*index),
        _ => None,
    })
}
