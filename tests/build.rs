//! Gathers the Rust code of each page of the docs into a module, which the tests then compile and
//! run.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../docs\ncargo::rerun-if-changed=../README.md");
    let pages = Path::new("../docs")
        .read_dir()?
        .map(|entry| entry.map(|entry| entry.path()));
    let mut modules = String::new();
    for page in pages
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .chain([PathBuf::from("../README.md")])
    {
        if page.extension().is_some_and(|extension| extension == "md") {
            let (name, text) = (
                page.file_stem().unwrap_or_default().to_string_lossy(),
                std::fs::read_to_string(&page)?,
            );
            let code: String = text
                .split("```rust\n")
                .skip(1)
                .filter_map(|rest| rest.split("```").next())
                .collect();
            writeln!(
                modules,
                "mod {} {{\n{code}}}",
                name.to_lowercase().replace('-', "_")
            )?;
        }
    }
    Ok(std::fs::write(
        Path::new(&std::env::var("OUT_DIR")?).join("docs.rs"),
        modules,
    )?)
}
