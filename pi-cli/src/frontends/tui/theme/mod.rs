//! The built-in themes, and Pi's theme files.

mod colour;

use std::convert::Infallible;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, bail};
use pi::Context;
use pi::ui::{Color, Role, Style, Theme};
use serde_json::Value;

pub use self::colour::for_terminal;
use super::highlight::highlight;

const BUILT_IN: [&str; 3] = ["system", "dark", "light"];

/// Whether the user has asked for no colours: <https://no-color.org>.
pub fn is_colourless() -> bool {
    static IS_SET: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()));
    *IS_SET
}

/// The few colours that the built-in themes are made of.
#[derive(Clone, Copy)]
enum Swatch {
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

fn swatch(role: Role) -> Swatch {
    use Role::*;
    match role {
        Accent | Border | Code | ListBullet | SyntaxType => Swatch::Accent,
        Success | DiffAdded | SyntaxString | BashMode => Swatch::Green,
        Error | DiffRemoved => Swatch::Red,
        Warning | SyntaxNumber => Swatch::Yellow,
        Link | SyntaxFunction => Swatch::Blue,
        SyntaxKeyword | CustomMessageLabel => Swatch::Purple,
        Muted | ThinkingText | ToolOutput | DiffContext | Quote | SyntaxComment => Swatch::Muted,
        Dim | BorderMuted | LinkUrl => Swatch::Dim,
        SelectedBg | UserMessageBg => Swatch::Panel,
        _ => Swatch::Text,
    }
}

fn build_theme(style_of: impl Fn(Role) -> Style) -> Theme {
    let Ok(theme) = Theme::new::<Infallible>(|role| Ok(style_of(role)));
    theme.with_highlighter(highlight)
}

/// The terminal's own colours, which suit its background whatever that is.
pub fn system() -> Theme {
    build_theme(|role| match swatch(role) {
        Swatch::Text | Swatch::Panel => Style::new(),
        Swatch::Muted | Swatch::Dim => Style::new().dim(),
        _ if is_colourless() => Style::new(),
        Swatch::Accent => Style::new().cyan(),
        Swatch::Blue => Style::new().blue(),
        Swatch::Green => Style::new().green(),
        Swatch::Yellow => Style::new().yellow(),
        Swatch::Red => Style::new().red(),
        Swatch::Purple => Style::new().magenta(),
    })
}

/// The colour of each `Swatch`, in the order of its variants.
const DARK: [u32; 10] = [
    0xd8dee6, 0x9aa4b0, 0x737d8a, 0x6cc7c2, 0x7fb0f0, 0x8fcb86, 0xe3bd72, 0xef8783, 0xc4a0ee,
    0x2b323c,
];
const LIGHT: [u32; 10] = [
    0x23282f, 0x59626d, 0x7a838e, 0x0b7580, 0x205cc0, 0x2a7a30, 0x8f6200, 0xbe2d2d, 0x7a3fbf,
    0xe8ecf1,
];

fn from_palette(palette: [u32; 10]) -> Theme {
    build_theme(|role| {
        let rgb = palette[swatch(role) as usize];
        paint(role, Color::from_u32(rgb))
    })
}

/// Returns a style with `colour` as the background for a panel, and as the text's colour otherwise.
fn paint(role: Role, colour: Color) -> Style {
    let colour = colour::for_terminal(colour);
    match swatch(role) {
        Swatch::Panel => Style::new().bg(colour),
        _ => Style::new().fg(colour),
    }
}

struct ThemeFile {
    /// The name that the file gives itself, or else the file's own.
    name: String,
    /// An error here is reported only if the theme is used.
    content: Result<Value>,
}

fn read_files(context: &Context) -> Vec<ThemeFile> {
    let mut files = Vec::new();
    for path in &context.resources().theme_files {
        let content = pi::config::read_json(path).map(Option::unwrap_or_default);
        let name = if let Ok(json) = &content
            && let Some(name) = json["name"].as_str()
        {
            name.into()
        } else {
            let stem = path.file_stem().unwrap_or_default();
            stem.to_string_lossy().into()
        };
        files.push(ThemeFile { name, content });
    }
    files
}

pub fn names(context: &Context) -> Vec<String> {
    let mut names = Vec::from(BUILT_IN.map(String::from));
    for file in read_files(context) {
        names.push(file.name);
    }
    names
}

/// Some terminals give the index of their background colour as the last field of `COLORFGBG`.
fn has_light_background() -> bool {
    let colours = std::env::var("COLORFGBG").unwrap_or_default();
    let background = colours.rsplit(';').next();
    // These are the indices of white and bright white.
    matches!(background, Some("7" | "15"))
}

/// Loads a theme by its name. As in Pi, `LIGHT/DARK` names one theme for each background.
pub fn load(name: &str, context: &Context) -> Result<Theme> {
    let name = match name.split_once('/') {
        Some((light, _)) if has_light_background() => light,
        Some((_, dark)) => dark,
        None => name,
    };
    if name == "system" || is_colourless() {
        return Ok(system());
    }
    for file in read_files(context) {
        if file.name == name {
            return from_file(&file.content?).with_context(|| format!("the theme `{name}`"));
        }
    }
    match name.to_lowercase().as_str() {
        "system" => Ok(system()),
        "dark" => Ok(from_palette(DARK)),
        "light" => Ok(from_palette(LIGHT)),
        _ => bail!(
            "there is no theme `{name}`: the themes are {}",
            names(context).join(", ")
        ),
    }
}

/// Reads a theme file. A role that it leaves out has the terminal's own colour.
fn from_file(file: &Value) -> Result<Theme> {
    let colours = file["colors"].as_object().context("it has no `colors`")?;
    let system = system();
    let theme: Result<Theme> = Theme::new(|role| {
        let key = role.key();
        let Some(value) = colours.get(key) else {
            return Ok(system.style(role));
        };
        let colour =
            colour::resolve(value, &file["vars"]).with_context(|| format!("`colors.{key}`"))?;
        Ok(paint(role, colour))
    });
    Ok(theme?.with_highlighter(highlight))
}
