//! Starts the user's browser.

use std::env;
use std::process::Stdio;

use pi::tokio::process::Command;
use reqwest::Url;

/// Opens `page` with the first browser that starts. If none does, the user still has the address.
pub fn open(page: &Url) {
    for mut command in commands(page.as_str()) {
        // The terminal belongs to the agent, and a Ctrl+C in it must not close the browser.
        command.stdin(Stdio::null());
        command.stdout(Stdio::null());
        command.stderr(Stdio::null());
        #[cfg(unix)]
        command.process_group(0);
        // A browser that was not running yet lasts beyond the login, so nothing waits for it.
        if command.spawn().is_ok() {
            return;
        }
    }
}

/// The commands in `$BROWSER`, which is a list like `$PATH`, or else the system's.
fn commands(page: &str) -> Vec<Command> {
    let browsers = env::var_os("BROWSER").unwrap_or_default();
    if browsers.is_empty() {
        return Vec::from_iter(system_command(page));
    }
    let mut commands = Vec::new();
    for browser in env::split_paths(&browsers) {
        // The path of a program may have spaces, so it is not split into words.
        if browser.is_absolute() && browser.is_file() {
            let mut command = Command::new(browser);
            command.arg(page);
            commands.push(command);
        } else {
            commands.extend(parse_command(&browser.to_string_lossy(), page));
        }
    }
    commands
}

/// A program and its arguments. The address takes the place of `%s`, or comes last.
fn parse_command(line: &str, page: &str) -> Option<Command> {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next()?);
    for word in words {
        command.arg(word.replace("%s", page));
    }
    if !line.contains("%s") {
        command.arg(page);
    }
    Some(command)
}

fn system_command(page: &str) -> Option<Command> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let line = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "rundll32 url.dll,FileProtocolHandler"
    } else if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") {
        "xdg-open"
    } else {
        // Without a display, `xdg-open` would start a text browser that nobody can see.
        return None;
    };
    parse_command(line, page)
}
