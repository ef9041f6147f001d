//! The pages of modules and of other crates' items, and the overview.

use super::paths::{Api, Export};
use super::source::{Source, Target};
use super::{Entry, declaration, docs, layout};

/// Each module with its first sentence and the names in it.
pub fn overview(source: &Source, api: &Api) -> String {
    let mut sections = Vec::new();
    for target in &api.targets {
        let Target::Module(module) = target else {
            continue;
        };
        let mut names = Vec::new();
        for export in sorted_exports(source, api, *module) {
            if !matches!(export.target, Target::Module(_)) {
                names.push(written_name(source, export));
            }
        }
        let label = format!("{}: {}", api.paths[target][0], summary(source, target));
        sections.push(layout::list(&label, &names));
    }
    layout::paragraphs(&sections)
}

pub fn module_entry(source: &Source, api: &Api, module: usize) -> Entry {
    let target = Target::Module(module);
    let mut listing = String::new();
    for export in sorted_exports(source, api, module) {
        let kind = kind(source, &export.target);
        let name = written_name(source, export);
        listing += &format!("{kind} {name}: {}\n", summary(source, &export.target));
    }
    let docs = docs::text(source.attributes(&target));
    Entry {
        kind: "mod",
        paths: api.paths[&target].clone(),
        page: layout::paragraphs(&[docs.clone(), listing]),
        docs,
    }
}

pub fn foreign_entry(api: &Api, path: &str) -> Entry {
    let docs = describe_foreign(path);
    let package = crate_name(path).replace('_', "-");
    let address = match package.as_str() {
        "std" | "core" => "https://doc.rust-lang.org/std".into(),
        _ => format!("https://docs.rs/{package}"),
    };
    Entry {
        kind: "re-export",
        paths: api.paths[&Target::Foreign(path.into())].clone(),
        page: format!("pub use {path};\n\n{docs} Its docs are at {address}"),
        docs,
    }
}

fn describe_foreign(path: &str) -> String {
    if path.contains("::") {
        format!("From the crate `{}`.", crate_name(path))
    } else {
        format!("The crate `{path}`.")
    }
}

fn crate_name(path: &str) -> &str {
    path.split("::").next().unwrap_or(path)
}

fn sorted_exports<'a>(source: &Source, api: &'a Api, module: usize) -> Vec<&'a Export> {
    let mut exports = Vec::from_iter(&api.exports[&module]);
    exports.sort_by_key(|export| (kind(source, &export.target), &export.name));
    exports
}

fn kind(source: &Source, target: &Target) -> &'static str {
    match target {
        Target::Module(_) => "mod",
        Target::Definition(index) => declaration::kind(&source.definitions[*index].item),
        Target::Foreign(_) => "re-export",
    }
}

fn summary(source: &Source, target: &Target) -> String {
    match target {
        Target::Foreign(path) => describe_foreign(path),
        _ => docs::first_sentence(&docs::text(source.attributes(target))),
    }
}

fn written_name(source: &Source, export: &Export) -> String {
    let name = &export.name;
    match kind(source, &export.target) {
        "attribute" => format!("#[{name}]"),
        "macro" => format!("{name}!"),
        _ => name.clone(),
    }
}
