//! Colours as theme files write them.

use anyhow::{Context as _, Result, bail};
use palette::{FromColor, Okhsl, Oklch, Srgb};
use pi::ui::Color;
use serde_json::Value;

/// Reads `#0af`, `#00aaff`, `oklch(62% 0.1 200)`, `okhsl(250 60% 55%)`, an index, empty text, or a
/// name in `variables`.
pub fn resolve<'a>(mut value: &'a Value, variables: &'a Value) -> Result<Color> {
    for _ in 0..64 {
        let Some(text) = value.as_str().map(str::trim) else {
            let index = value.as_u64().and_then(|index| index.try_into().ok());
            return index
                .map(Color::Indexed)
                .with_context(|| format!("{value} is no colour: an index is from 0 to 255"));
        };
        match variables.get(text) {
            Some(meant) => value = meant,
            None => {
                return parse(text)
                    .with_context(|| format!("`{text}` is neither a colour nor in `vars`"));
            }
        }
    }
    bail!("its variables refer to each other in a circle")
}

fn parse(text: &str) -> Option<Color> {
    let number = |word: &str| match word.strip_suffix('%') {
        Some(percent) => percent.parse::<f32>().ok().map(|percent| percent / 100.0),
        None => word.trim_end_matches("deg").parse().ok(),
    };
    let arguments = |function: &str| -> Option<[f32; 3]> {
        let words = text
            .strip_prefix(function)?
            .strip_suffix(')')?
            .split_whitespace();
        words
            .map(number)
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    };
    let rgb: Srgb<u8> = match (arguments("oklch("), arguments("okhsl(")) {
        _ if text.is_empty() => return Some(Color::Reset),
        (Some([lightness, chroma, hue]), _) => {
            Srgb::from_color(Oklch::new(lightness, chroma, hue)).into_format()
        }
        (_, Some([hue, saturation, lightness])) => {
            Srgb::from_color(Okhsl::new(hue, saturation, lightness)).into_format()
        }
        _ => text
            .strip_prefix('#')
            .filter(|digits| digits.is_ascii())?
            .parse()
            .ok()?,
    };
    Some(Color::Rgb(rgb.red, rgb.green, rgb.blue))
}

/// The nearest of 256 colours, unless the terminal says that it has all.
pub fn for_terminal(colour: Color) -> Color {
    let has_all = std::env::var("COLORTERM")
        .is_ok_and(|kind| kind == "truecolor" || kind == "24bit")
        || cfg!(windows);
    match colour {
        Color::Rgb(red, green, blue) if !has_all => {
            Color::Indexed(anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(red, green, blue)).0)
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_is_read() {
        let variables = json!({ "main": "sky", "sky": "#0af", "loop": "loop" });
        let read = |value| resolve(&value, &variables).ok();
        assert_eq!(read(json!("main")), Some(Color::Rgb(0, 0xaa, 0xff)));
        assert_eq!(
            read(json!("oklch(62.8% 0.2577 29.23)")),
            Some(Color::Rgb(255, 0, 0))
        );
        assert_eq!(
            read(json!("okhsl(0 0% 100%)")),
            Some(Color::Rgb(255, 255, 255))
        );
        assert_eq!(
            [read(json!(39)), read(json!(""))],
            [Some(Color::Indexed(39)), Some(Color::Reset)]
        );
        assert!(
            [json!("loop"), json!("#aé"), json!(256), json!("okhsl(1 2)")]
                .into_iter()
                .all(|bad| read(bad).is_none())
        );
    }
}
