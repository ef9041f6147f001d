//! Packs the framework's own source files into the binary. With them, an installed `pi` builds
//! extensions against exactly its own version, wherever it came from. Also makes the index for
//! `pi ext doc`, and has the linker make the stock binary quicker to load.

#[cfg(feature = "pack")]
mod api_index;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "pack")]
    sources::pack()?;
    #[cfg(all(feature = "builder", not(feature = "pack")))]
    take_packed()?;
    if can_pack_relocations() {
        // The loader reads the whole table at each start. Packed, it is 0.8 MB smaller.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if let Some(script) = linker_script() {
        // With the functions of an ordinary run side by side, 4 MB less of the binary is mapped.
        println!("cargo::rerun-if-changed={}", script.display());
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// The stock binary has put what it packed beside this copy of the source.
#[cfg(all(feature = "builder", not(feature = "pack")))]
fn take_packed() -> std::io::Result<()> {
    let out_dir = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for name in ["sources", "api"] {
        std::fs::write(
            out_dir.join(name),
            std::fs::read(format!("../packed/{name}"))?,
        )?;
    }
    println!(
        "cargo::rustc-env=PI_FRAMEWORK_ID={}",
        std::fs::read_to_string("../ID")?
    );
    Ok(())
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

/// Whether the build is for this machine and has the usual linker. Only then can we ask what they support.
fn is_usual_build() -> bool {
    variable("TARGET") == variable("HOST")
        && variable("TARGET").ends_with("-linux-gnu")
        && variable("RUSTC_LINKER").is_empty()
        && variable("CARGO_ENCODED_RUSTFLAGS").is_empty()
}

fn can_pack_relocations() -> bool {
    is_usual_build() && glibc_minor_version().is_some_and(|minor| minor >= 36)
}

/// Rust's own lld and GNU ld can add a script to their own. gold and mold cannot, and may stand in for `ld`.
fn linker_script() -> Option<std::path::PathBuf> {
    if !is_usual_build() || variable("PROFILE") != "release" {
        return None;
    }
    let version = std::process::Command::new("ld")
        .arg("--version")
        .output()
        .ok()?
        .stdout;
    let script = std::fs::canonicalize("hot-functions.ld").ok()?;
    version.starts_with(b"GNU ld").then_some(script)
}

fn glibc_minor_version() -> Option<u32> {
    let mut getconf = std::process::Command::new("getconf");
    let output = getconf.arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.trim().strip_prefix("glibc 2.")?.parse().ok()
}

#[cfg(feature = "pack")]
mod sources {
    use std::hash::Hasher;
    use std::io::Result;
    use std::path::{Path, PathBuf};

    const SHARED: [&str; 5] = [
        "Cargo.toml",
        "Cargo.lock",
        "LICENSE",
        "docs",
        "examples/gallery/src",
    ];
    const CRATES: [&str; 4] = ["pi-macros", "pi-core", "pi-extensions", "pi-cli"];

    /// Writes the archive that `builder/framework.rs` reads: each file's name and text, each
    /// followed by a NUL, all deflated. The index of the API goes beside it, and not in it, because
    /// the archive is unpacked into users' folders.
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

        write_deflated("sources", &archive)?;
        write_deflated("api", &crate::api_index::make(&root))
    }

    fn write_deflated(name: &str, text: &str) -> Result<()> {
        let compressed = miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 6);
        let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
        std::fs::write(out_dir.join(name), compressed)
    }

    /// Lists the files to pack, sorted so that the hash does not depend on the file system.
    fn list_files(root: &Path) -> Result<Vec<String>> {
        let mut paths = Vec::from(SHARED.map(String::from));
        for name in CRATES {
            for part in ["Cargo.toml", "build.rs", "api_index", "src"] {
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
            if !name.starts_with('.') && !name.ends_with(".png") {
                collect(root, format!("{path}/{name}"), files)?;
            }
        }
        Ok(())
    }
}
