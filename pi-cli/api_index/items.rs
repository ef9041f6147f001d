//! The pages of the items that `pi` defines, and of their members.

use syn::{Fields, Item};

use super::impls::{Impls, Resolved};
use super::members::{self, Member};
use super::paths::{Api, resolve_name, resolve_type};
use super::source::{Definition, Source, Target};
use super::{Entry, declaration, docs, layout};

/// Writes the entries of one item.
pub struct ItemPages<'a> {
    source: &'a Source,
    api: &'a Api,
    impls: &'a Impls<'a>,
    target: Target,
    definition: &'a Definition,
}

impl<'a> ItemPages<'a> {
    pub fn new(source: &'a Source, api: &'a Api, impls: &'a Impls<'a>, index: usize) -> Self {
        Self {
            source,
            api,
            impls,
            target: Target::Definition(index),
            definition: &source.definitions[index],
        }
    }

    /// The item's own entry, and one for each member.
    pub fn entries(&self) -> Vec<Entry> {
        let own_members = members::of_item(&self.definition.item);
        let mut member_entries = Vec::new();
        let owner_paths = self.owner_paths();
        for member in &own_members {
            member_entries.push(self.member_entry(member, self.definition.module, &owner_paths));
        }

        // Blocks with the same head are shown as one.
        let mut blocks: Vec<(String, String)> = Vec::new();
        for one in self.impls.inherent(&self.target) {
            let mut body = String::new();
            for member in members::of_impl(one.block) {
                body += &layout::member(&member, &docs::first_sentence(&member.docs));
                member_entries.push(self.member_entry(&member, one.module, &owner_paths));
            }
            let head = declaration::impl_head(one.block);
            match blocks.iter_mut().find(|(other, _)| *other == head) {
                Some((_, earlier)) => *earlier += &body,
                None if body.is_empty() => {}
                None => blocks.push((head, body)),
            }
        }
        let methods = blocks.iter().map(|(head, body)| layout::block(head, body));
        let methods = layout::paragraphs(&Vec::from_iter(methods));

        let mut entries = vec![self.own_entry(&own_members, methods)];
        entries.extend(member_entries);
        entries
    }

    fn own_entry(&self, members: &[Member], methods: String) -> Entry {
        let declaration = self.declaration(members);
        let docs = docs::text(&self.definition.attributes);
        let mut paths = self.api.paths[&self.target].clone();
        let mut handling = String::new();
        if let Some(event) = self.impls.find(&self.target, "Event")
            && let Some(name) = event.associated_text("NAME")
        {
            handling = self.describe_event(&name, event);
            paths.push(format!("pi::events::{name}"));
        }
        let named_types = self.named_types(self.definition.module, &declaration);
        let page = layout::paragraphs(&[
            declaration,
            docs.clone(),
            handling,
            methods,
            self.traits(),
            self.methods_through_deref(),
            self.implementors(),
            named_types,
        ]);
        let kind = declaration::kind(&self.definition.item);
        Entry {
            kind,
            paths,
            docs,
            page,
        }
    }

    fn member_entry(&self, member: &Member, module: usize, owner_paths: &[String]) -> Entry {
        let paths = owner_paths
            .iter()
            .map(|owner| format!("{owner}::{}", member.name));
        Entry {
            kind: member.kind,
            paths: paths.collect(),
            docs: member.docs.clone(),
            page: layout::paragraphs(&[
                member.declaration.clone(),
                member.docs.clone(),
                self.named_types(module, &member.declaration),
            ]),
        }
    }

    /// The paths of the item, and of each type that has its members through `Deref`.
    fn owner_paths(&self) -> Vec<String> {
        let mut paths = self.api.paths[&self.target].clone();
        for one in self.impls.of_trait_named("Deref") {
            if self.deref_target(one).as_ref() == Some(&self.target)
                && let Some(wrapper) = &one.of_type
                && let Some(wrapper_paths) = self.api.paths.get(wrapper)
            {
                paths.extend_from_slice(wrapper_paths);
            }
        }
        paths
    }

    /// The declaration with its public fields, variants or trait items, and all of their docs.
    fn declaration(&self, members: &[Member]) -> String {
        let item = &self.definition.item;
        let mut head = declaration::head(item);
        if docs::has(&self.definition.attributes, "non_exhaustive") {
            head.insert_str(0, "#[non_exhaustive]\n");
        }
        let mut body = String::new();
        for member in members {
            body += &layout::member(member, &member.docs);
        }
        if let Item::Struct(item) = item
            && let Fields::Named(fields) = &item.fields
            && fields.named.len() > members.len()
        {
            body += "/* private fields */";
        }
        if body.is_empty() {
            return head;
        }
        layout::block(&head, &body)
    }

    fn describe_event(&self, name: &str, event: &Resolved) -> String {
        let payload = declaration::type_name(&event.block.self_ty);
        let takes = match self.impls.find(&self.target, "Changeable") {
            Some(_) => format!("`&{payload}`, or `&mut {payload}` to change it"),
            None => format!("`&{payload}`, and not `&mut`"),
        };
        let outcome = event.associated_type("Outcome").map(declaration::type_name);
        let returns = match outcome {
            Some(outcome) if outcome != "()" => format!("`{outcome}` or `()`"),
            _ => "`()`".into(),
        };
        format!(
            "A handler has `#[pi::on(\"{name}\")]`, and takes {takes}.\n\
             It returns {returns}, alone or in a `Result`."
        )
    }

    /// The traits that the type derives or implements.
    fn traits(&self) -> String {
        let mut lines = Vec::new();
        let derived = docs::arguments(&self.definition.attributes, "derive");
        if !derived.is_empty() {
            lines.push(format!("Derives {}.", derived.join(", ")));
        }
        for one in self.impls.traits_of(&self.target) {
            let head = declaration::impl_head(one.block);
            let mut body = String::new();
            for member in members::of_impl(one.block) {
                if !self.is_hidden_in_trait(one, &member.name) {
                    body += &layout::member(&member, "");
                }
            }
            if body.is_empty() {
                lines.push(head);
            } else {
                lines.push(layout::block(&head, &body));
            }
        }
        lines.join("\n")
    }

    fn is_hidden_in_trait(&self, one: &Resolved, name: &str) -> bool {
        let Some(Target::Definition(index)) = one.of_trait else {
            return false;
        };
        let shown = members::of_item(&self.source.definitions[index].item);
        !shown.iter().any(|member| member.name == name)
    }

    fn methods_through_deref(&self) -> String {
        let deref = self.impls.find(&self.target, "Deref");
        let Some(inner) = deref.and_then(|deref| self.deref_target(deref)) else {
            return String::new();
        };
        let mut names = Vec::new();
        for one in self.impls.inherent(&inner) {
            for member in members::of_impl(one.block) {
                if member.declaration.contains("&self") || member.declaration.contains("&mut self")
                {
                    names.push(member.name);
                }
            }
        }
        let path = self.api.path(&inner).unwrap_or_default();
        layout::list(
            &format!("Through `Deref` it has the methods of `{path}`:"),
            &names,
        )
    }

    fn deref_target(&self, deref: &Resolved) -> Option<Target> {
        resolve_type(self.source, deref.module, deref.associated_type("Target")?)
    }

    fn implementors(&self) -> String {
        let mut heads = Vec::new();
        for one in self.impls.implementors(&self.target) {
            // Only the head says what a generic block is for.
            if one.block.generics.params.is_empty() {
                heads.push(declaration::type_name(&one.block.self_ty));
            } else {
                let head = declaration::impl_head(one.block);
                heads.push(Vec::from_iter(head.split_whitespace()).join(" "));
            }
        }
        layout::list("Implemented for:", &heads)
    }

    /// The public paths of the types in a declaration. They say what to import, and which of two
    /// types with one name is meant.
    fn named_types(&self, module: usize, declaration: &str) -> String {
        let mut paths = Vec::new();
        for line in declaration.lines() {
            // A variant's name begins its line, and is not a type.
            let mut code = line.trim_start().trim_start_matches(char::is_alphanumeric);
            if code.starts_with("///") {
                code = "";
            }
            for word in code.split(|c: char| !c.is_alphanumeric() && c != '_') {
                if word.starts_with(char::is_uppercase)
                    && let Some(target) = resolve_name(self.source, module, word)
                    && target != self.target
                    && let Some(path) = self.api.path(&target)
                {
                    paths.push(path.to_string());
                }
            }
        }
        paths.sort();
        paths.dedup();
        layout::list("Types named here:", &paths)
    }
}
