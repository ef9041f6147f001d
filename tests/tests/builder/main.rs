//! The builder with the real cargo. The cache is kept with the scripts' programs, so only the first
//! run takes minutes.

mod reload;
mod sources;

use pi_tests::world::World;

/// A world for the stock binary in which cargo and git work as they do outside.
fn world() -> World {
    let mut world = World::new(env!("CARGO_BIN_EXE_test-stock"));
    let home = std::env::home_dir().unwrap();
    let cache = std::env::var_os("PI_SCRATCH").map_or(home.join(".cache/pi-rust-dev"), Into::into);
    let places = [
        ("CARGO_HOME", home.join(".cargo")),
        ("RUSTUP_HOME", home.join(".rustup")),
        ("PI_CACHE_DIR", cache),
    ];
    world.variables = places
        .map(|(name, place)| (name.into(), std::env::var_os(name).unwrap_or(place.into())))
        .into();
    let is_for_downloads =
        |name: &str| name.starts_with("SSL_") || name.to_lowercase().ends_with("_proxy");
    world
        .variables
        .extend(std::env::vars_os().filter(|(name, _)| is_for_downloads(&name.to_string_lossy())));
    world
}

/// An extension with a tool of the same name, which returns `expression`.
fn extension(name: &str, expression: &str) -> String {
    format!(
        "pi::extension!({name:?});\n/// A tool.\n#[pi::tool]\nfn {name}() -> String {{ {expression}.to_string() }}\n"
    )
}
