//! Keys, and their names as `keybindings.json` has them.

use std::fmt;
use std::str::FromStr;

/// A key press. An ASCII capital is its small letter with `shift`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the modifiers are named after their keys")]
pub struct Key {
    /// The key itself.
    pub code: KeyCode,
    pub ctrl: bool,
    pub alt: bool,
    pub shift: bool,
    /// The key that is called Command, Super or Windows.
    pub logo: bool,
}

/// A key without its modifiers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are named after their keys")]
pub enum KeyCode {
    Char(char),
    F(u8),
    Escape,
    Enter,
    Tab,
    Backspace,
    Delete,
    Insert,
    Clear,
    Home,
    End,
    PageUp,
    PageDown,
    Up,
    Down,
    Left,
    Right,
}

/// Of two names for a key, the first is the one that is shown.
const NAMES: [(&str, KeyCode); 18] = [
    ("esc", KeyCode::Escape),
    ("escape", KeyCode::Escape),
    ("enter", KeyCode::Enter),
    ("return", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("clear", KeyCode::Clear),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageUp", KeyCode::PageUp),
    ("pageDown", KeyCode::PageDown),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
];

const SYNTAX: &str = "a key is any of `ctrl+`, `alt+`, `shift+` and `super+`, then a character, \
    `f1` to `f12`, or a name such as `enter` or `pageUp`";

impl Key {
    /// The key without modifiers.
    pub const fn plain(code: KeyCode) -> Self {
        Self {
            code,
            ctrl: false,
            alt: false,
            shift: false,
            logo: false,
        }
    }

    /// Reads a name such as `ctrl+shift+x`.
    pub const fn parse(name: &str) -> Option<Self> {
        // This collects the modifiers. Its code is a placeholder, which is replaced at the end.
        let mut key = Self::plain(KeyCode::Escape);
        let mut rest = name.as_bytes();
        loop {
            if let Some(after) = strip_prefix(rest, "ctrl+") {
                key.ctrl = true;
                rest = after;
            } else if let Some(after) = strip_prefix(rest, "alt+") {
                key.alt = true;
                rest = after;
            } else if let Some(after) = strip_prefix(rest, "shift+") {
                key.shift = true;
                rest = after;
            } else if let Some(after) = strip_prefix(rest, "super+") {
                key.logo = true;
                rest = after;
            } else {
                break;
            }
        }
        match parse_code(rest) {
            Some(code) => Some(Self { code, ..key }),
            None => None,
        }
    }

    /// The key of a `#[pi::shortcut]`. It runs at compile time, where a panic is an error message.
    #[doc(hidden)]
    #[track_caller]
    pub const fn of_shortcut(name: &str) -> Self {
        let key = Self::parse(name).expect(SYNTAX);
        assert!(
            key.typed().is_none(),
            "this key types a character: add `ctrl+` or `alt+`"
        );
        key
    }

    /// Whether this is the key with that name.
    pub fn is(self, name: &str) -> bool {
        Self::parse(name) == Some(self)
    }

    /// The character that it types, if any.
    pub const fn typed(self) -> Option<char> {
        match self.code {
            KeyCode::Char(_) if self.ctrl || self.alt || self.logo => None,
            KeyCode::Char(character) if self.shift => Some(character.to_ascii_uppercase()),
            KeyCode::Char(character) => Some(character),
            _ => None,
        }
    }
}

const fn parse_code(text: &[u8]) -> Option<KeyCode> {
    // A `const fn` cannot use iterators.
    let mut index = 0;
    while index < NAMES.len() {
        let (name, code) = NAMES[index];
        if text.eq_ignore_ascii_case(name.as_bytes()) {
            return Some(code);
        }
        index += 1;
    }
    match text {
        [symbol] if symbol.is_ascii_graphic() => {
            Some(KeyCode::Char(symbol.to_ascii_lowercase() as char))
        }
        [b'f' | b'F', digit @ b'1'..=b'9'] => Some(KeyCode::F(*digit - b'0')),
        [b'f' | b'F', b'1', digit @ b'0'..=b'2'] => Some(KeyCode::F(10 + *digit - b'0')),
        _ => None,
    }
}

/// What follows `prefix`, which may be in any case.
const fn strip_prefix<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    match text.split_at_checked(prefix.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix.as_bytes()) => Some(rest),
        _ => None,
    }
}

impl FromStr for Key {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        Self::parse(name.trim()).ok_or_else(|| anyhow::anyhow!("`{name}` is no key: {SYNTAX}"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modifiers = [
            (self.ctrl, "ctrl+"),
            (self.alt, "alt+"),
            (self.shift, "shift+"),
            (self.logo, "super+"),
        ];
        for (is_held, name) in modifiers {
            if is_held {
                f.write_str(name)?;
            }
        }
        if let Some((name, _)) = NAMES.iter().find(|(_, code)| *code == self.code) {
            return f.write_str(name);
        }
        match self.code {
            KeyCode::F(number) => write!(f, "f{number}"),
            KeyCode::Char(character) => write!(f, "{character}"),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_order_and_case() {
        for (name, shown) in [
            ("Shift+CTRL+P", "ctrl+shift+p"),
            ("ctrl++", "ctrl++"),
            ("alt+Escape", "alt+esc"),
            ("F12", "f12"),
        ] {
            assert_eq!(name.parse::<Key>().unwrap().to_string(), shown);
        }
        assert!(
            ["", "ctrl+", "cmd+x", "f13", "é"]
                .iter()
                .all(|name| Key::parse(name).is_none())
        );
    }
}
