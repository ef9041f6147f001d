//! `pi ext doctor`: whether this machine can build extensions.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use cargo_metadata::semver::Version;

use super::cache::Cache;
use super::environment;

const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

struct Check {
    name: &'static str,
    found: Result<String>,
    advice: &'static str,
    /// Whether no extension can be built without it.
    is_needed: bool,
}

/// Returns the report, which is the error if something that is needed is missing.
pub async fn examine() -> Result<String> {
    let cache = Cache::open()?;
    // A build runs in the cache too, and the folder decides which toolchain rustup picks.
    let scratch = tempfile::tempdir_in(cache.neutral_folder())
        .context("cannot write in the cache: set PI_CACHE_DIR")?;
    let folder = scratch.path();
    let needed = |name, found, advice| Check {
        name,
        found,
        advice,
        is_needed: true,
    };
    let useful = |name, found, advice| Check {
        name,
        found,
        advice,
        is_needed: false,
    };
    let compiler_advice =
        "install `build-essential` or `gcc`, or on macOS run `xcode-select --install`";
    let checks = [
        needed(
            "cargo",
            version_of("cargo", folder).await,
            "install Rust from https://rustup.rs",
        ),
        needed(
            "rustc",
            rust_version(folder).await,
            "run `rustup update stable`",
        ),
        needed("linker", link_a_program(folder).await, compiler_advice),
        #[cfg(unix)]
        needed("C compiler", compile_some_c(folder).await, compiler_advice),
        useful(
            "git",
            version_of("git", folder).await,
            "only extensions from git need it",
        ),
        useful(
            "rust-analyzer",
            version_of("rust-analyzer", folder).await,
            "your editor may bring its own",
        ),
        useful(
            "shared part",
            shared_part(&cache),
            "`pi ext prepare` builds it now, or else the first start does",
        ),
    ];

    let mut report = String::new();
    let mut can_build = true;
    for Check {
        name,
        found,
        advice,
        is_needed,
    } in checks
    {
        report += &match found {
            Ok(found) => format!("ok       {name}: {found}\n"),
            Err(error) if is_needed => {
                can_build = false;
                format!("missing  {name}: {error}; {advice}\n")
            }
            Err(error) => format!("note     {name}: {error}; {advice}\n"),
        };
    }
    if !can_build {
        bail!(
            "extensions cannot be built on this machine\n{}",
            report.trim_end()
        );
    }
    Ok(report + "Extensions can be built.")
}

/// Runs a program, and returns its first line.
async fn run(program: &str, arguments: &[&str], folder: &Path) -> Result<String> {
    let mut command = environment::command(program);
    command.args(arguments).current_dir(folder);
    let output = pi::process::output(command).await?;
    let first_line = |bytes| {
        pi::text::decode(bytes)
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    ensure!(output.status.success(), "{}", first_line(&output.stderr));
    Ok(first_line(&output.stdout))
}

async fn version_of(program: &str, folder: &Path) -> Result<String> {
    run(program, &["--version"], folder).await
}

async fn rust_version(folder: &Path) -> Result<String> {
    let line = version_of("rustc", folder).await?;
    let found = Version::parse(line.split(' ').nth(1).unwrap_or_default())?;
    let oldest = Version::parse(&format!("{OLDEST_RUST}.0"))?;
    ensure!(
        (found.major, found.minor) >= (oldest.major, oldest.minor),
        "{found} is older than {OLDEST_RUST}"
    );
    Ok(line)
}

async fn link_a_program(folder: &Path) -> Result<String> {
    std::fs::write(folder.join("main.rs"), "fn main() {}")?;
    run("rustc", &["main.rs"], folder).await?;
    Ok("it links a program".into())
}

/// TLS, the highlighter and the shell's parser have parts in C.
#[cfg(unix)]
async fn compile_some_c(folder: &Path) -> Result<String> {
    let chosen = std::env::var("CC").unwrap_or("cc".into());
    let mut words: Vec<_> = chosen.split_whitespace().collect();
    words.extend(["-c", "test.c"]);
    std::fs::write(folder.join("test.c"), "#include <stdlib.h>\n")?;
    run(words[0], &words[1..], folder).await?;
    Ok(chosen)
}

fn shared_part(cache: &Cache) -> Result<String> {
    ensure!(cache.prepared_mark().exists(), "it is not built");
    Ok(format!("built in {}", cache.neutral_folder().display()))
}
