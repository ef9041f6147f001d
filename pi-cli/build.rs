//! Lists the framework's own source files for the builder, which carries them in the binary. That is how an installed
//! `pi` builds extensions against exactly its own version, wherever it came from.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "builder")]
    sources::write_list()?;
    Ok(())
}

#[cfg(feature = "builder")]
mod sources {
    use std::hash::Hasher;
    use std::io::Result;
    use std::path::{Path, PathBuf};

    const SHARED: [&str; 6] =
        ["Cargo.toml", "Cargo.lock", "LICENSE", "docs/extensions.md", "docs/events.md", "docs/drawing.md"];
    const CRATES: [&str; 4] = ["pi-macros", "pi-core", "pi-extensions", "pi-cli"];

    pub fn write_list() -> Result<()> {
        let root = std::path::absolute("..")?;
        let of_crates =
            CRATES.iter().flat_map(|name| ["Cargo.toml", "build.rs", "src"].map(|part| format!("{name}/{part}")));
        let mut files = Vec::new();
        for path in SHARED.map(String::from).into_iter().chain(of_crates).filter(|path| root.join(path).exists()) {
            println!("cargo::rerun-if-changed=../{path}");
            collect(&root, path, &mut files)?;
        }
        files.sort();

        let (mut hasher, mut list) = (fnv::FnvHasher::default(), String::new());
        for name in files {
            hasher.write(name.as_bytes());
            hasher.write(&std::fs::read(root.join(&name))?);
            list += &format!("({name:?}, include_str!({:?})),\n", root.join(&name));
        }
        println!("cargo::rustc-env=PI_FRAMEWORK_ID={:016x}", hasher.finish());
        std::fs::write(
            PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default()).join("sources.rs"),
            format!("&[{list}]"),
        )
    }

    fn collect(root: &Path, path: String, files: &mut Vec<String>) -> Result<()> {
        if !root.join(&path).is_dir() {
            files.push(path);
            return Ok(());
        }
        for entry in root.join(&path).read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') {
                collect(root, format!("{path}/{name}"), files)?;
            }
        }
        Ok(())
    }
}
