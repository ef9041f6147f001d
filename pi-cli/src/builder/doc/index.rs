//! The index of the library's public items, which `build.rs` makes with `api_index/`.

use std::sync::LazyLock;

use crate::builder::framework::API_INDEX;

/// The overview, and then the fields of each entry, each followed by a NUL.
static TEXT: LazyLock<String> = LazyLock::new(|| {
    let bytes = miniz_oxide::inflate::decompress_to_vec(API_INDEX)
        .expect("the build script deflates the index");
    String::from_utf8(bytes).expect("the build script writes text")
});

/// One thing that can be looked up.
pub struct Entry {
    /// Such as `struct` or `method`.
    pub kind: &'static str,
    /// The usual path.
    pub path: &'static str,
    /// Each path that leads to it, split at `::`.
    pub paths: Vec<Vec<&'static str>>,
    /// The first sentence of the docs.
    pub summary: &'static str,
    pub docs: &'static str,
    /// The declaration, the docs and all else that is printed.
    pub page: &'static str,
}

/// What sort of thing an entry is. Of those with one name, the earlier is more likely meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Item,
    Method,
    OtherMember,
}

impl Entry {
    pub fn name(&self) -> &'static str {
        self.path.rsplit("::").next().unwrap_or(self.path)
    }

    pub fn level(&self) -> Level {
        match self.kind {
            "method" => Level::Method,
            "field" | "variant" | "associated const" | "associated type" => Level::OtherMember,
            _ => Level::Item,
        }
    }
}

/// Each module, with the names in it.
pub fn overview() -> &'static str {
    TEXT.split('\0').next().unwrap_or_default()
}

pub fn entries() -> Vec<Entry> {
    let fields: Vec<_> = TEXT.split('\0').skip(1).collect();
    let (records, _rest) = fields.as_chunks();
    let mut entries = Vec::new();
    for &[kind, paths, summary, docs, page] in records {
        let split_paths = paths.split(' ').map(|path| path.split("::").collect());
        entries.push(Entry {
            kind,
            path: paths.split(' ').next().unwrap_or_default(),
            paths: split_paths.collect(),
            summary,
            docs,
            page,
        });
    }
    entries
}
