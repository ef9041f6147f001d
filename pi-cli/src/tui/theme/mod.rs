//! The built-in themes, and Pi's theme files.

mod colour;

use std::convert::Infallible;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, bail};
use pi::Context;
use pi::ui::{Color, Role, Style, Theme};
use serde_json::Value;

const BUILT_IN: [&str; 3] = ["system", "dark", "light"];

/// Whether the user has asked for no colours: <https://no-color.org>.
pub fn is_colourless() -> bool {
    static IS_SET: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()));
    *IS_SET
}

/// The few colours that the built-in themes are made of.
#[derive(Clone, Copy)]
enum Ink {
    Text,
    Muted,
    Dim,
    Accent,
    Blue,
    Green,
    Yellow,
    Red,
    Purple,
    Panel,
}

fn ink(role: Role) -> Ink {
    use Role::*;
    match role {
        Accent | Border | Code | ListBullet | SyntaxType => Ink::Accent,
        Success | DiffAdded | SyntaxString | BashMode => Ink::Green,
        Error | DiffRemoved => Ink::Red,
        Warning | SyntaxNumber => Ink::Yellow,
        Link | SyntaxFunction => Ink::Blue,
        SyntaxKeyword | CustomMessageLabel => Ink::Purple,
        Muted | ThinkingText | ToolOutput | DiffContext | Quote | SyntaxComment => Ink::Muted,
        Dim | BorderMuted | LinkUrl => Ink::Dim,
        SelectedBg | UserMessageBg => Ink::Panel,
        _ => Ink::Text,
    }
}

fn built(style_of: impl Fn(Role) -> Style) -> Theme {
    let Ok(theme) = Theme::new::<Infallible>(|role| Ok(style_of(role)));
    theme
}

/// The terminal's own colours, which suit its background whatever that is.
pub fn system() -> Theme {
    built(|role| match ink(role) {
        Ink::Text | Ink::Panel => Style::new(),
        Ink::Muted | Ink::Dim => Style::new().dim(),
        _ if is_colourless() => Style::new(),
        Ink::Accent => Style::new().cyan(),
        Ink::Blue => Style::new().blue(),
        Ink::Green => Style::new().green(),
        Ink::Yellow => Style::new().yellow(),
        Ink::Red => Style::new().red(),
        Ink::Purple => Style::new().magenta(),
    })
}

/// In the order of `Ink`.
const DARK: [u32; 10] = [
    0xd8dee6, 0x9aa4b0, 0x737d8a, 0x6cc7c2, 0x7fb0f0, 0x8fcb86, 0xe3bd72, 0xef8783, 0xc4a0ee,
    0x2b323c,
];
const LIGHT: [u32; 10] = [
    0x23282f, 0x59626d, 0x7a838e, 0x0b7580, 0x205cc0, 0x2a7a30, 0x8f6200, 0xbe2d2d, 0x7a3fbf,
    0xe8ecf1,
];

fn paint(role: Role, colour: Color) -> Style {
    let colour = colour::for_terminal(colour);
    if matches!(ink(role), Ink::Panel) {
        Style::new().bg(colour)
    } else {
        Style::new().fg(colour)
    }
}

/// Each theme file with its content. One that is broken goes by the file's name.
fn files(context: &Context) -> Vec<(String, Result<Value>)> {
    let read = |path: &std::path::PathBuf| {
        let file = pi::config::read_json(path).map(Option::unwrap_or_default);
        let name = file
            .as_ref()
            .ok()
            .and_then(|file| file["name"].as_str())
            .map(String::from);
        (
            name.unwrap_or_else(|| {
                path.file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into()
            }),
            file,
        )
    };
    context.resources().theme_files.iter().map(read).collect()
}

pub fn names(context: &Context) -> Vec<String> {
    BUILT_IN
        .map(String::from)
        .into_iter()
        .chain(files(context).into_iter().map(|(name, _)| name))
        .collect()
}

pub fn load(name: &str, context: &Context) -> Result<Theme> {
    // Pi's `light/dark` names one for each background. Some terminals give theirs as the last field
    // of COLORFGBG.
    let is_light = std::env::var("COLORFGBG")
        .is_ok_and(|colours| matches!(colours.rsplit(';').next(), Some("7" | "15")));
    let name = name
        .split_once('/')
        .map_or(name, |(light, dark)| if is_light { light } else { dark });
    if name == "system" || is_colourless() {
        return Ok(system());
    }
    let inked =
        |inks: [u32; 10]| built(|role| paint(role, Color::from_u32(inks[ink(role) as usize])));
    match (
        files(context).into_iter().find(|(known, _)| known == name),
        name,
    ) {
        (Some((_, file)), _) => from_file(&file?).with_context(|| format!("the theme `{name}`")),
        (None, "dark") => Ok(inked(DARK)),
        (None, "light") => Ok(inked(LIGHT)),
        (None, _) => bail!(
            "there is no theme `{name}`: the themes are {}",
            names(context).join(", ")
        ),
    }
}

/// A role that the file leaves out has the terminal's own colour.
fn from_file(file: &Value) -> Result<Theme> {
    let (colours, system) = (
        file["colors"].as_object().context("it has no `colors`")?,
        system(),
    );
    Theme::new(|role| match colours.get(role.key()) {
        Some(value) => Ok(paint(
            role,
            colour::resolve(value, &file["vars"])
                .with_context(|| format!("`colors.{}`", role.key()))?,
        )),
        None => Ok(system.style(role)),
    })
}
