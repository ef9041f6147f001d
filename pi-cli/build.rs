//! Packs the framework's own source files for the builder, which carries them in the binary. That
//! is how an installed `pi` builds extensions against exactly its own version, wherever it came
//! from.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "builder")]
    sources::pack()?;
    Ok(())
}

#[cfg(feature = "builder")]
mod sources {
    use std::hash::Hasher;
    use std::io::Result;
    use std::path::{Path, PathBuf};

    const SHARED: [&str; 6] = [
        "Cargo.toml",
        "Cargo.lock",
        "LICENSE",
        "docs/extensions.md",
        "docs/events.md",
        "docs/drawing.md",
    ];
    const CRATES: [&str; 4] = ["pi-macros", "pi-core", "pi-extensions", "pi-cli"];

    /// Writes each name and each text with a NUL after it, all deflated.
    pub fn pack() -> Result<()> {
        let root = std::path::absolute("..")?;
        let of_crates = CRATES.iter().flat_map(|name| {
            ["Cargo.toml", "build.rs", "src"].map(|part| format!("{name}/{part}"))
        });
        let mut files = Vec::new();
        for path in SHARED
            .map(String::from)
            .into_iter()
            .chain(of_crates)
            .filter(|path| root.join(path).exists())
        {
            println!("cargo::rerun-if-changed=../{path}");
            collect(&root, path, &mut files)?;
        }
        files.sort();

        let mut all = String::new();
        for name in files {
            all += &format!("{name}\0{}\0", std::fs::read_to_string(root.join(&name))?);
        }
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(all.as_bytes());
        println!("cargo::rustc-env=PI_FRAMEWORK_ID={:016x}", hasher.finish());
        let packed = miniz_oxide::deflate::compress_to_vec(all.as_bytes(), 6);
        std::fs::write(
            PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default()).join("sources"),
            packed,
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
