//! Which files and folders a build, an install or a run makes again, so that removing them loses
//! nothing.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use pi::environment::Files;
use pi::text::matches;

/// Globs, with spaces between them.
const FOLDERS: &str = "\
    .angular .build .cache .dart_tool .docusaurus .eggs .expo .gradle .hypothesis .ipynb_checkpoints \
    .next .nox .nuxt .nyc_output .output .parcel-cache .pnpm-store .stack-work .svelte-kit .temp \
    .terraform .tmp .tox .turbo .venv .vite .zig-cache .*_cache *.egg-info __pycache__ _build _site \
    bower_components build build-* cache cmake-build-* CMakeFiles coverage DerivedData dist \
    dist-newstyle generated htmlcov log logs node_modules obj out playwright-report Pods \
    storybook-static target temp test-results tmp venv zig-out";

/// These are output where git ignores them. Elsewhere they may be written by hand, as `~/bin` is.
const IGNORED_FOLDERS: &str = "bin Debug deps gen lib pkg Release vendor";

const FILES: &str = "\
    .coverage .coverage.* .DS_Store .eslintcache CMakeCache.txt coverage.* lcov.info nohup.out \
    package-lock.json pnpm-lock.yaml Thumbs.db *~ *.a *.aux *.beam *.cache *.class *.d *.dll *.dylib \
    *.exe *.gcda *.gcno *.hi *.lo *.lock *.log *.log.* *.css.map *.js.map *.min.css *.min.js *.o \
    *.orig *.out *.pid *.profraw *.pyc *.pyo *.rej *.so *.swp *.tmp *.toc *.tsbuildinfo *.wasm *.whl";

/// Files by which a cache and a virtual environment are known under any name.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// How a compiled program starts, as ELF and as Mach-O.
const PROGRAM_HEADERS: [[u8; 4]; 2] = [*b"\x7fELF", [0xcf, 0xfa, 0xed, 0xfe]];

pub fn is_folder(path: &Path, is_in_repository: bool, files: &dyn Files) -> bool {
    let name = path.file_name().unwrap_or_default();
    is_listed(name, FOLDERS)
        || (is_in_repository && is_listed(name, IGNORED_FOLDERS))
        || MARKERS.iter().any(|name| files.exists(&path.join(name)))
}

pub fn is_file(path: &Path, files: &dyn Files) -> bool {
    let name = path.file_name().unwrap_or_default();
    is_listed(name, FILES) || (path.extension().is_none() && is_program(path, files))
}

/// Whether all that has this name, or that matches this glob, is generated.
pub fn is_name(name: &str) -> bool {
    is_listed(name.as_ref(), FILES) || is_listed(name.as_ref(), FOLDERS)
}

fn is_listed(name: &OsStr, globs: &str) -> bool {
    let name = name.to_string_lossy();
    globs.split(' ').any(|glob| matches(glob, &name))
}

fn is_program(path: &Path, files: &dyn Files) -> bool {
    let Ok(mut file) = files.open(path) else {
        return false;
    };
    let mut header = [0; 4];
    file.read_exact(&mut header).is_ok() && PROGRAM_HEADERS.contains(&header)
}
