//! Colours as theme files write them.

use anyhow::{Context as _, Result, bail};
use okhsl::{Okhsl, Oklab};
use pi::ui::Color;
use serde_json::Value;

/// A longer chain of variables is taken for a circle.
const MAX_REFERENCES: usize = 64;

/// Reads `#0af`, `#00aaff`, `oklch(62% 0.1 200)`, `okhsl(250 60% 55%)`, an index, empty text, or a
/// name in `variables`.
pub fn resolve<'a>(mut value: &'a Value, variables: &'a Value) -> Result<Color> {
    for _ in 0..MAX_REFERENCES {
        let Some(text) = value.as_str().map(str::trim) else {
            return parse_index(value)
                .with_context(|| format!("{value} is no colour: an index is from 0 to 255"));
        };
        let Some(referenced) = variables.get(text) else {
            return parse(text)
                .with_context(|| format!("`{text}` is neither a colour nor in `vars`"));
        };
        value = referenced;
    }
    bail!("its variables refer to each other in a circle")
}

fn parse_index(value: &Value) -> Option<Color> {
    let index = u8::try_from(value.as_u64()?).ok()?;
    Some(Color::Indexed(index))
}

fn parse(text: &str) -> Option<Color> {
    if text.is_empty() {
        return Some(Color::Reset);
    }
    let rgb = if let Some([lightness, chroma, hue]) = parse_call("oklch", text) {
        let (sine, cosine) = hue.to_radians().sin_cos();
        Oklab {
            l: lightness,
            a: chroma * cosine,
            b: chroma * sine,
        }
        .to_srgb()
    } else if let Some([hue, saturation, lightness]) = parse_call("okhsl", text) {
        Okhsl {
            h: f64::from(hue) / 360.0,
            s: saturation.clamp(0.0, 1.0),
            l: lightness.clamp(0.0, 1.0),
        }
        .to_srgb()
    } else {
        return parse_hex(text.strip_prefix('#')?);
    };
    Some(Color::Rgb(rgb.r, rgb.g, rgb.b))
}

fn parse_hex(text: &str) -> Option<Color> {
    let mut digits = Vec::new();
    for character in text.chars() {
        digits.push(character.to_digit(16)? as u8);
    }
    let byte = |high: u8, low: u8| high * 16 + low;
    match digits[..] {
        [r, g, b] => Some(Color::Rgb(byte(r, r), byte(g, g), byte(b, b))),
        [r1, r2, g1, g2, b1, b2] => Some(Color::Rgb(byte(r1, r2), byte(g1, g2), byte(b1, b2))),
        _ => None,
    }
}

/// Parses `function(A B C)`, and returns the three numbers.
fn parse_call(function: &str, text: &str) -> Option<[f32; 3]> {
    let in_brackets = text.strip_prefix(function)?;
    let arguments = in_brackets.strip_prefix('(')?.strip_suffix(')')?;
    let mut numbers = Vec::new();
    for word in arguments.split_whitespace() {
        numbers.push(parse_number(word).filter(|number| number.is_finite())?);
    }
    numbers.try_into().ok()
}

/// Parses a plain number, a percentage or an angle in `deg`.
fn parse_number(word: &str) -> Option<f32> {
    if let Some(percent) = word.strip_suffix('%') {
        let percent: f32 = percent.parse().ok()?;
        return Some(percent / 100.0);
    }
    word.trim_end_matches("deg").parse().ok()
}

/// Returns the nearest of the 256 indexed colours, unless the terminal supports true colour.
pub fn for_terminal(colour: Color) -> Color {
    let declared = std::env::var("COLORTERM").unwrap_or_default();
    let has_true_colour = cfg!(windows) || declared == "truecolor" || declared == "24bit";
    match colour {
        Color::Rgb(red, green, blue) if !has_true_colour => {
            let nearest = anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(red, green, blue));
            Color::Indexed(nearest.0)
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
        for bad in [json!("loop"), json!("#aé"), json!(256), json!("okhsl(1 2)")] {
            assert_eq!(read(bad), None);
        }
    }
}
