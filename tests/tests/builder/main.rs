//! The builder with the real cargo. The cache is kept with the scripts' programs, so only the first
//! run takes minutes.

mod reload;
mod sharing;
mod sources;
mod waiting;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use pi_tests::world::World;

/// The builder's cache. Cargo runs within it, and so finds the configuration that is put there.
fn cache() -> &'static Path {
    static CACHE: OnceLock<PathBuf> = OnceLock::new();
    CACHE.get_or_init(|| {
        let scratch = match std::env::var_os("PI_SCRATCH") {
            Some(folder) => folder.into(),
            None => std::env::home_dir().unwrap().join(".cache/pi-rust-dev"),
        };
        let cache = scratch.join("unoptimised");
        std::fs::create_dir_all(cache.join(".cargo")).unwrap();
        let config = include_str!("../../unoptimised.toml");
        std::fs::write(cache.join(".cargo/config.toml"), config).unwrap();
        cache
    })
}

/// A world for the stock binary in which cargo and git work as they do outside.
fn world() -> World {
    let mut world = World::new(env!("CARGO_BIN_EXE_test-stock"));
    let home = std::env::home_dir().unwrap();
    let places = [
        ("CARGO_HOME", home.join(".cargo")),
        ("RUSTUP_HOME", home.join(".rustup")),
    ];
    for (name, default) in places {
        let value = std::env::var_os(name).unwrap_or(default.into());
        world.variables.push((name.into(), value));
    }
    world
        .variables
        .push(("PI_CACHE_DIR".into(), cache().into()));
    // Cargo may need the certificates and the proxies for its downloads.
    for (name, value) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SSL_") || text.to_lowercase().ends_with("_proxy") {
            world.variables.push((name, value));
        }
    }
    world
}

/// An extension with a tool of the same name, which returns `expression`.
fn extension(name: &str, expression: &str) -> String {
    format!(
        "pi::extension!({name:?});\n/// A tool.\n#[pi::tool]\nfn {name}() -> String {{ {expression}.to_string() }}\n"
    )
}

fn write_crate(world: &World, folder: &str, dependencies: &str, code: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let manifest = format!(
        "[package]\nname = {name:?}\nversion = \"1.0.0\"\nedition = \"2024\"\n[dependencies]\n{dependencies}"
    );
    world.file(format!("{folder}/Cargo.toml"), manifest);
    world.file(format!("{folder}/src/lib.rs"), code);
}

fn call(world: &World, tool: &str) -> String {
    world.run(&["ext", "call", tool]).ok().trim().into()
}
