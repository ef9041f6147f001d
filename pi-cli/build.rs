//! Packs the framework's own source files into the binary. With them, an installed `pi` builds
//! extensions against exactly its own version, wherever it came from.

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

    /// Writes the archive that `builder/framework.rs` reads: each file's name and text, each
    /// followed by a NUL, all deflated.
    pub fn pack() -> Result<()> {
        let root = std::path::absolute("..")?;
        let mut archive = String::new();
        for name in list_files(&root)? {
            let text = std::fs::read_to_string(root.join(&name))?;
            archive += &format!("{name}\0{text}\0");
        }

        let mut hasher = fnv::FnvHasher::default();
        hasher.write(archive.as_bytes());
        println!("cargo::rustc-env=PI_FRAMEWORK_ID={:016x}", hasher.finish());

        let compressed = miniz_oxide::deflate::compress_to_vec(archive.as_bytes(), 6);
        let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
        std::fs::write(out_dir.join("sources"), compressed)
    }

    /// Lists the files to pack, sorted so that the hash does not depend on the file system.
    fn list_files(root: &Path) -> Result<Vec<String>> {
        let mut paths = Vec::from(SHARED.map(String::from));
        for name in CRATES {
            for part in ["Cargo.toml", "build.rs", "src"] {
                paths.push(format!("{name}/{part}"));
            }
        }

        let mut files = Vec::new();
        for path in paths {
            if root.join(&path).exists() {
                println!("cargo::rerun-if-changed=../{path}");
                collect(root, path, &mut files)?;
            }
        }
        files.sort();
        Ok(files)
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
