# shellcheck shell=bash
# Sourced by the scripts that install other programs. Those go outside the repository, and are kept between runs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=${PI_SCRATCH:-${XDG_CACHE_HOME:-$HOME/.cache}/pi-rust-dev}
target=${CARGO_TARGET_DIR:-$root/target}
mkdir -p "$scratch"

# conda_install FOLDER ARGUMENT...: installs conda-forge packages in $scratch/FOLDER, and puts them on the PATH.
conda_install() {
    local prefix=$scratch/$1
    shift
    if [ ! -e "$prefix/.installed" ]; then
        command -v micromamba >/dev/null || { echo "error: this script needs micromamba" >&2; exit 1; }
        micromamba create --yes --prefix "$prefix" --channel conda-forge "$@" >/dev/null
        touch "$prefix/.installed"
    fi
    PATH=$prefix/bin:$PATH
}

# debian_install FOLDER PACKAGE...: unpacks Debian packages in $scratch/FOLDER, with those of their dependencies that
# the machine lacks. apt gets package lists of its own, because the machine's may be empty, and need root to update.
debian_install() {
    local prefix=$scratch/$1
    shift
    if [ ! -e "$prefix/.installed" ]; then
        local apt=$prefix/apt
        local options=(-qq -o "Dir::State::lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=true)
        mkdir -p "$apt/lists/partial" "$apt/archives/partial"
        # A source that cannot be reached fails the update, but matters only if it has one of the packages.
        apt-get "${options[@]}" update >&2 || true
        apt-get "${options[@]}" install --download-only --reinstall --no-install-recommends "$@" >&2
        for deb in "$apt"/archives/*.deb; do dpkg -x "$deb" "$prefix"; done
        rm -r "$apt"
        touch "$prefix/.installed"
    fi
}

# npm_install FOLDER PACKAGE...: installs npm packages in $scratch/FOLDER/node_modules, with a Node.js that runs them.
npm_install() {
    local prefix=$scratch/$1
    shift
    conda_install node 'nodejs>=22.19'
    if [ ! -e "$prefix/.installed" ]; then
        npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error "$@" >&2
        touch "$prefix/.installed"
    fi
}

# Installs upstream Pi, and sets $upstream to its node_modules.
install_upstream() {
    npm_install upstream @earendil-works/pi-coding-agent@1.11.0
    upstream=$scratch/upstream/node_modules
    export PI_OFFLINE=1 PI_TELEMETRY=0
}

# python_install FOLDER PACKAGE...: makes a virtual environment, and puts it on the PATH.
python_install() {
    local prefix=$scratch/$1
    shift
    if [ ! -e "$prefix/.installed" ]; then
        python3 -m venv "$prefix"
        "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
        touch "$prefix/.installed"
    fi
    PATH=$prefix/bin:$PATH
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}
