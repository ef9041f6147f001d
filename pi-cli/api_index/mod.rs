//! The part of the build script that makes the index for `pi ext doc`. It reads the source of the
//! library `pi`, and writes a finished page for each public item, so the binary needs no parser.

mod declaration;
mod docs;
mod expand;
mod impls;
mod items;
mod layout;
mod members;
mod modules;
mod paths;
mod source;

use std::path::Path;

use self::impls::Impls;
use self::items::ItemPages;
use self::paths::Api;
use self::source::{Source, Target};

/// One thing that can be looked up.
struct Entry {
    /// Such as `struct` or `method`.
    kind: &'static str,
    /// Each path that leads to it. The usual one is first.
    paths: Vec<String>,
    docs: String,
    /// What is printed below its path.
    page: String,
}

/// Returns the index that `builder/doc/index.rs` reads: the overview, and then each entry's kind,
/// paths, summary, docs and page, each followed by a NUL.
pub fn make(root: &Path) -> String {
    let source = Source::read(root);
    let api = Api::new(&source);

    let mut index = modules::overview(&source, &api);
    // These do not fail the build, because rustc explains a mistake in the source better. A test
    // looks for them in the overview.
    for problem in &source.problems {
        println!("cargo::warning=`pi ext doc` is incomplete: {problem}");
        index += &format!("\nThis index is incomplete: {problem}\n");
    }
    index.push('\0');

    for entry in entries(&source, &api) {
        let paths = entry.paths.join(" ");
        let summary = docs::first_sentence(&entry.docs);
        for field in [entry.kind, &paths, &summary, &entry.docs, &entry.page] {
            index += field;
            index.push('\0');
        }
    }
    index
}

fn entries(source: &Source, api: &Api) -> Vec<Entry> {
    let impls = Impls::new(source, api);
    let mut entries = Vec::new();
    for target in &api.targets {
        match target {
            Target::Module(index) => entries.push(modules::module_entry(source, api, *index)),
            Target::Foreign(path) => entries.push(modules::foreign_entry(api, path)),
            Target::Definition(index) => {
                let pages = ItemPages::new(source, api, &impls, *index);
                entries.extend(pages.entries());
            }
        }
    }
    entries
}
