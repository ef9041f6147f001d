//! Gathers the Rust code of each page of the docs into a module, which the tests then compile and
//! run.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../docs");
    println!("cargo::rerun-if-changed=../README.md");
    let mut pages = Vec::new();
    for entry in Path::new("../docs").read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages.push("../README.md".into());

    let mut modules = String::new();
    for page in pages {
        let stem = page.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.to_lowercase().replace('-', "_");
        let code = rust_code(&std::fs::read_to_string(&page)?);
        writeln!(modules, "mod {name} {{\n{code}}}")?;
    }
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out_dir.join("docs.rs"), modules)?;
    Ok(())
}

/// Joins the page's blocks of Rust code.
fn rust_code(page: &str) -> String {
    let mut code = String::new();
    for rest in page.split("```rust\n").skip(1) {
        let (block, _) = rest.split_once("```").unwrap_or((rest, ""));
        code += block;
    }
    code
}
