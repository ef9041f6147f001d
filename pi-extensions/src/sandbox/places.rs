//! Where well-known programs keep their caches, credentials and sockets.

use std::path::{Path, PathBuf};

use pi::environment::Environment;

/// A program, and the folders that it writes in ordinary work. A path starts from `~` or from a
/// variable, and `$CACHE` stands for the system's folder of caches.
///
/// Only a tool's caches are listed. Its settings and installed programs are in force outside the
/// sandbox, so `~/.cargo` and `~/.gradle` are not writable as a whole.
const CACHES: &[(&str, &[&str])] = &[
    (
        "cargo",
        &[
            "$CARGO_HOME/registry",
            "$CARGO_HOME/git",
            "$CARGO_TARGET_DIR",
        ],
    ),
    (
        "npm",
        &[
            "~/.npm",
            "$npm_config_cache",
            "$NPM_CONFIG_CACHE",
            "$CACHE/node-gyp",
        ],
    ),
    ("corepack", &["$CACHE/node"]),
    (
        "pnpm",
        &[
            "$CACHE/pnpm",
            "$DATA/pnpm/store",
            "$PNPM_HOME/store",
            "~/.local/state/pnpm",
        ],
    ),
    (
        "yarn",
        &["$CACHE/yarn", "~/.yarn/berry", "$YARN_CACHE_FOLDER"],
    ),
    ("bun", &["~/.bun/install/cache"]),
    ("deno", &["$CACHE/deno", "$DENO_DIR"]),
    ("pip3", &["$CACHE/pip", "$PIP_CACHE_DIR"]),
    (
        "uv",
        &["~/.cache/uv", "$XDG_CACHE_HOME/uv", "$UV_CACHE_DIR"],
    ),
    ("poetry", &["$CACHE/pypoetry"]),
    (
        "pre-commit",
        &["~/.cache/pre-commit", "$XDG_CACHE_HOME/pre-commit"],
    ),
    (
        "go",
        &["$CACHE/go-build", "$GOCACHE", "$GOPATH/pkg", "$GOMODCACHE"],
    ),
    ("golangci-lint", &["$CACHE/golangci-lint"]),
    ("mvn", &["~/.m2/repository", "~/.m2/wrapper"]),
    (
        "gradle",
        &[
            "$GRADLE_USER_HOME/.tmp",
            "$GRADLE_USER_HOME/caches",
            "$GRADLE_USER_HOME/daemon",
            "$GRADLE_USER_HOME/jdks",
            "$GRADLE_USER_HOME/native",
            "$GRADLE_USER_HOME/notifications",
            "$GRADLE_USER_HOME/workers",
            "$GRADLE_USER_HOME/wrapper",
        ],
    ),
    ("sbt", &["$CACHE/coursier", "~/.ivy2", "~/.sbt/boot"]),
    ("dotnet", &["~/.nuget/packages", "~/.local/share/NuGet"]),
    ("bundle", &["~/.bundle/cache"]),
    ("composer", &["$CACHE/composer"]),
    ("mix", &["~/.hex/packages"]),
    // It renames folders from one of its parts to another, which must be on one mount.
    ("dart", &["~/.pub-cache"]),
    ("zig", &["~/.cache/zig"]),
    ("bazel", &["$CACHE/bazel", "$CACHE/bazelisk"]),
    ("ccache", &["$CACHE/ccache", "$CCACHE_DIR"]),
    ("sccache", &["$CACHE/sccache", "$SCCACHE_DIR"]),
];

/// These are writable where they exist, and never made.
const OTHER_WRITABLE: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "$TMPDIR",
    "$CARGO_HOME/.global-cache",
    "$CARGO_HOME/.package-cache",
    "$CARGO_HOME/.package-cache-mutate",
    "$CACHE/Cypress",
    "$CACHE/electron",
    "$CACHE/fontconfig",
    "$CACHE/matplotlib",
    "$CACHE/ms-playwright",
    "$CACHE/prisma",
    "$CACHE/typescript",
    "~/.cache/huggingface/hub",
    "~/.cache/puppeteer",
    "~/.ccache",
];

/// A file is listed beside its folder if it is often a link to another place.
const CREDENTIALS: &[&str] = &[
    "~/.aws",
    "~/.aws/credentials",
    "~/.azure",
    "~/.cache/huggingface/token",
    "~/.claude/.credentials.json",
    "~/.codex/auth.json",
    "~/.config/chromium",
    "~/.config/dart/pub-credentials.json",
    "~/.config/gcloud",
    "~/.config/gh/hosts.yml",
    "~/.config/git/credentials",
    "~/.config/glab-cli",
    "~/.config/google-chrome",
    "~/.config/op",
    "~/.config/rclone",
    "~/.docker/config.json",
    "~/.gem/credentials",
    "~/.git-credentials",
    "~/.gnupg",
    "~/.kube/config",
    "~/.local/share/keyrings",
    "~/.mozilla",
    "~/.netrc",
    "~/.password-store",
    "~/.pgpass",
    "~/.pi/agent/auth.json",
    "~/.pub-cache/credentials.json",
    "~/.pypirc",
    "~/.ssh",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/Library/Keychains",
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "/etc/shadow",
];

/// The files of `~/.ssh` that hold no secret. With them, `git fetch` works through ssh's agent.
const PUBLIC_SSH_FILES: [&str; 4] = ["*.pub", "allowed_signers", "config*", "known_hosts*"];

/// The sockets of daemons that run any command that they are sent, outside the sandbox, or that
/// hand out passwords.
const DAEMONS: &[&str] = &[
    "/run/containerd",
    "/run/dbus/system_bus_socket",
    "/run/docker.sock",
    "/run/podman",
    "/run/screen",
    "/run/systemd/private",
    "/var/run/docker.sock",
    "~/.cache/git/credential",
    "~/.docker/desktop",
    "~/.docker/run",
    "$XDG_RUNTIME_DIR/bus",
    "$XDG_RUNTIME_DIR/docker.sock",
    "$XDG_RUNTIME_DIR/gnupg",
    "$XDG_RUNTIME_DIR/podman",
    "$XDG_RUNTIME_DIR/systemd",
];

/// What the user's next shell or login runs, which matters when the project holds it,
/// and the programs that are installed within a cache.
const RUN_OUTSIDE: &[&str] = &[
    "~/.bash_profile",
    "~/.bashrc",
    "~/.config/autostart",
    "~/.config/fish",
    "~/.config/fish/config.fish",
    "~/.config/git",
    "~/.config/git/config",
    "~/.config/systemd",
    "~/.gitconfig",
    "~/.profile",
    "~/.pub-cache/bin",
    "~/.pub-cache/global_packages",
    "~/.ssh/config",
    "~/.zprofile",
    "~/.zshenv",
    "~/.zshrc",
];

/// pnpm reads the first from version 11, and the second before.
pub const PNPM_STORE_VARIABLES: [&str; 2] = ["pnpm_config_store_dir", "npm_config_store_dir"];

/// Looks the lists up for one user.
pub struct Places<'a>(pub &'a Environment);

impl Places<'_> {
    pub fn writable(&self) -> Vec<PathBuf> {
        let mut paths = self.locate_all(OTHER_WRITABLE);
        for (_, caches) in CACHES {
            paths.extend(self.locate_all(caches));
        }
        paths
    }

    /// A command cannot make its own cache, because the folder above that is not writable.
    pub fn make_missing_caches(&self, project: &Path) {
        let program_folders = self.program_folders();
        for (program, caches) in CACHES {
            let mut missing = self.locate_all(caches);
            missing.retain(|cache| !cache.exists());
            if missing.is_empty() {
                continue;
            }
            // Projects bring `gradlew` and `mvnw`, which download the program itself.
            let has_wrapper = project.join(format!("{program}w")).exists();
            if has_wrapper
                || program_folders
                    .iter()
                    .any(|folder| folder.join(program).exists())
            {
                for cache in missing {
                    // Where this fails, it would have failed for the program too.
                    let _ = std::fs::create_dir_all(cache);
                }
            }
        }
    }

    pub fn credentials(&self) -> Vec<PathBuf> {
        self.locate_all(CREDENTIALS)
    }

    pub fn ssh_folder(&self) -> Option<PathBuf> {
        self.locate("~/.ssh")
    }

    pub fn daemons(&self) -> Vec<PathBuf> {
        let mut sockets = self.locate_all(DAEMONS);
        // This names the socket of the tmux that we run in, before a comma.
        if let Some(tmux) = self.0.processes.variable("TMUX")
            && let Some((socket, _)) = tmux.to_string_lossy().split_once(',')
        {
            sockets.push(socket.into());
        }
        sockets
    }

    pub fn run_outside(&self) -> Vec<PathBuf> {
        self.locate_all(RUN_OUTSIDE)
    }

    /// The absolute folders on `PATH`.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        let path = self.0.processes.variable("PATH").unwrap_or_default();
        std::env::split_paths(&path)
            .filter(|folder| folder.is_absolute())
            .collect()
    }

    /// npm's settings, which may hold tokens beside the address of a registry.
    pub fn npm_settings(&self) -> Option<PathBuf> {
        self.variable("NPM_CONFIG_USERCONFIG")
            .or_else(|| self.locate("~/.npmrc"))
    }

    /// pnpm's usual store, if it exists and no setting names another.
    pub fn pnpm_store(&self, project: &Path) -> Option<PathBuf> {
        let store = self
            .locate("$PNPM_HOME/store")
            .or_else(|| self.locate("$DATA/pnpm/store"))?;
        if !store.is_dir()
            || PNPM_STORE_VARIABLES
                .iter()
                .any(|name| self.variable(name).is_some())
        {
            return None;
        }
        let mut files =
            self.locate_all(&["~/.npmrc", "$CONFIG/pnpm/rc", "$CONFIG/pnpm/config.yaml"]);
        files.extend([".npmrc", "pnpm-workspace.yaml"].map(|name| project.join(name)));
        for file in files {
            if let Ok(Some(settings)) = pi::fs::read_text(&file)
                && (settings.contains("store-dir") || settings.contains("storeDir"))
            {
                return None;
            }
        }
        Some(store)
    }

    fn locate_all(&self, patterns: &[&str]) -> Vec<PathBuf> {
        patterns
            .iter()
            .filter_map(|pattern| self.locate(pattern))
            .collect()
    }

    fn locate(&self, pattern: &str) -> Option<PathBuf> {
        let (start, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let folder = match start.strip_prefix('$') {
            Some(name) => self.folder(name)?,
            None if start == "~" => self.0.home.clone()?,
            None => return Some(pattern.into()),
        };
        Some(folder.join(rest))
    }

    fn folder(&self, name: &str) -> Option<PathBuf> {
        let is_macos = cfg!(target_os = "macos");
        let (variable, usual) = match name {
            "CACHE" if is_macos => return self.locate("~/Library/Caches"),
            "DATA" if is_macos => return self.locate("~/Library"),
            "CONFIG" if is_macos => return self.locate("~/Library/Preferences"),
            "CONFIG" => ("XDG_CONFIG_HOME", "~/.config"),
            "CACHE" => ("XDG_CACHE_HOME", "~/.cache"),
            "DATA" => ("XDG_DATA_HOME", "~/.local/share"),
            "CARGO_HOME" => (name, "~/.cargo"),
            "GOPATH" => (name, "~/go"),
            "GRADLE_USER_HOME" => (name, "~/.gradle"),
            _ => return self.variable(name),
        };
        self.variable(variable).or_else(|| self.locate(usual))
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        let path = PathBuf::from(self.0.processes.variable(name)?);
        path.is_absolute().then_some(path)
    }
}

/// Whether an entry of `~/.ssh` holds no secret.
pub fn is_public_ssh_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    PUBLIC_SSH_FILES
        .iter()
        .any(|pattern| pi::text::matches(pattern, &name))
}

/// npm's settings without the lines that hold credentials, or `None` if there is no such line.
pub fn public_npm_settings(file: &Path) -> Option<String> {
    let settings = pi::fs::read_text(file).ok()??;
    let is_secret = |line: &&str| {
        ["*_auth*=*", "*_password*=*", "*://*:*@*", "key*=*"]
            .iter()
            .any(|pattern| pi::text::matches(pattern, line))
    };
    let (secret, public): (Vec<_>, Vec<_>) = settings.lines().partition(is_secret);
    if secret.is_empty() {
        return None;
    }
    Some(public.join("\n"))
}
