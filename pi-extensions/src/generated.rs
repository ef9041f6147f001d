//! Which files and folders a build, an install or a run makes again, so that removing them loses
//! nothing.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use pi::environment::Files;

/// Globs, with spaces between them.
const FOLDERS: &str = "\
    .angular .build .cache .dart_tool .docusaurus .eggs .expo .gradle .hypothesis .ipynb_checkpoints \
    .next .nox .nuxt .nyc_output .output .parcel-cache .pnpm-store .stack-work .svelte-kit .temp \
    .terraform .tmp .tox .turbo .venv .vite .zig-cache .*_cache *.egg-info __pycache__ _build _site \
    autom4te.cache bower_components build cmake-build-* CMakeFiles coverage DerivedData dist \
    dist-newstyle generated htmlcov logs node_modules out playwright-report Pods \
    staticfiles storybook-static target temp test-results tmp venv zig-out";

const AMBIGUOUS_FOLDERS: [&str; 12] = [
    "bin", "cache", "Debug", "deps", "gen", "lib", "log", "obj", "pkg", "Release", "site", "vendor",
];

const FILES: &str = "\
    .coverage .coverage.* .DS_Store .eslintcache CMakeCache.txt compile_commands.json coverage.* \
    lcov.info next-env.d.ts nohup.out package-lock.json pnpm-lock.yaml tags Thumbs.db *.mo *.snap.new \
    *.so.* *~ *.a *.aux *.beam *.cache *.class *.d *.dll *.dylib \
    *.exe *.gcda *.gcno *.hi *.lo *.lock *.log *.log.* *.css.map *.js.map *.min.css *.min.js *.o \
    *.orig *.out *.pid *.profraw *.pyc *.pyo *.rej *.so *.swp *.tmp *.toc *.tsbuildinfo *.wasm *.whl";

/// Files by which a cache and a virtual environment are known under any name.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// How a compiled program starts, as ELF and as Mach-O.
const PROGRAM_HEADERS: [[u8; 4]; 2] = [*b"\x7fELF", [0xcf, 0xfa, 0xed, 0xfe]];

static FOLDER_NAMES: LazyLock<GlobSet> = LazyLock::new(|| compile(FOLDERS));
static FILE_NAMES: LazyLock<GlobSet> = LazyLock::new(|| compile(FILES));

fn compile(globs: &str) -> GlobSet {
    let globs = globs.split(' ').flat_map(Glob::new);
    GlobSet::new(globs).unwrap_or_default()
}

pub fn is_folder(path: &Path, files: &dyn Files) -> bool {
    let name = path.file_name().unwrap_or_default();
    let has = |entry: &str| files.exists(&path.join(entry));
    // CMake can also build among the sources.
    let is_cmake_build = || has("CMakeCache.txt") && !has("CMakeLists.txt");
    let is_generated =
        FOLDER_NAMES.is_match(name) || MARKERS.into_iter().any(has) || is_cmake_build();
    is_generated && !has(".git")
}

/// Such a folder may also be written by hand, as `lib` often is. Git does not ignore it then.
pub fn is_output_if_ignored(folder: &Path) -> bool {
    AMBIGUOUS_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// `path` must be a regular file.
pub fn is_file(path: &Path, files: &dyn Files) -> bool {
    let name = path.file_name().unwrap_or_default();
    FILE_NAMES.is_match(name) || (path.extension().is_none() && is_program(path, files))
}

/// Whether all that has this name, or that matches this glob, is generated.
#[cfg(feature = "guard")]
pub fn is_name(name: &str) -> bool {
    FILE_NAMES.is_match(name) || FOLDER_NAMES.is_match(name)
}

fn is_program(path: &Path, files: &dyn Files) -> bool {
    let Ok(mut file) = files.open(path) else {
        return false;
    };
    let mut header = [0; 4];
    file.read_exact(&mut header).is_ok() && PROGRAM_HEADERS.contains(&header)
}
