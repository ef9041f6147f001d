//! The floors of `pi-core`: a module uses only its own floor and those below.

use std::fs;
use std::path::{Path, PathBuf};

const FLOORS: [&str; 5] = ["plain", "data", "models", "engine", "agent"];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in pi::fs::entries(folder) {
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// The lines that reach above `floor`. Every path from the crate's root must begin with a floor, so
/// that none gets round the rule by a re-export. `depth` is how many `super`s lead to that root.
fn forbidden_lines(source: &str, floor: usize, depth: usize) -> Vec<&str> {
    let way_to_root = "super::".repeat(depth);
    let mut forbidden = Vec::new();
    let mut is_in_tests = false;
    for line in source.lines() {
        // Comments link to the public paths, and macros expand in other crates.
        let code = line.split("//").next().unwrap_or_default();
        let code = code.replace("$crate::", "").replace("::pi::", "");
        // A module of tests is one level deeper than its file.
        is_in_tests |= code == "#[cfg(test)]";

        let mut is_allowed = is_in_tests || !code.contains(&way_to_root);
        is_allowed &= !code.contains(" pi::") && !code.contains("(pi::");
        for path in code.split("crate::").skip(1) {
            let mut allowed = FLOORS[..=floor].iter();
            is_allowed &= allowed.any(|name| path.starts_with(&format!("{name}::")));
        }
        if !is_allowed {
            forbidden.push(line.trim());
        }
    }
    forbidden
}

#[test]
fn no_module_imports_from_a_higher_floor() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pi-core/src");
    let mut violations = Vec::new();
    for (floor, name) in FLOORS.iter().enumerate() {
        let files = rust_files(&source.join(name));
        assert!(!files.is_empty(), "the floor `{name}` has no files");
        for file in files {
            let relative = file.strip_prefix(&source).unwrap();
            let depth = relative.iter().count() - usize::from(file.ends_with("mod.rs"));
            let text = fs::read_to_string(&file).unwrap();
            for line in forbidden_lines(&text, floor, depth) {
                violations.push(format!("{}: {line}", relative.display()));
            }
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));

    let outside_floors = FLOORS.len() + ["lib.rs", "prelude.rs"].len();
    assert_eq!(pi::fs::entries(&source).len(), outside_floors);
}

#[test]
fn each_way_to_a_higher_floor_is_noticed() {
    let data_floor = 1;
    for line in [
        "use crate::engine::Context;",
        "use crate::Context;",
        "use crate::{engine::Context, plain::text};",
        "use pi::Context;",
        "use super::super::engine::Context;",
    ] {
        assert_eq!(forbidden_lines(line, data_floor, 2), [line]);
    }
    let allowed = "use crate::plain::text;\nuse super::model;\n/// See [`crate::Context`].";
    assert!(forbidden_lines(allowed, data_floor, 2).is_empty());
}
