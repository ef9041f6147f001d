//! crossterm's key events as the keys that extensions and `keybindings.json` name.

use crossterm::event::{KeyCode as Sent, KeyEvent, KeyModifiers};
use pi::ui::{Key, KeyCode};

/// `None` for a key that has no name.
pub fn translate(event: KeyEvent) -> Option<Key> {
    let mut ctrl = event.modifiers.contains(KeyModifiers::CONTROL);
    let mut alt = event.modifiers.contains(KeyModifiers::ALT);
    let mut shift = event.modifiers.contains(KeyModifiers::SHIFT);
    let logo = event.modifiers.contains(KeyModifiers::SUPER);
    let sent = match event.code {
        Sent::Char(letter) if ctrl || alt || logo => Sent::Char(on_latin_layout(letter)),
        other => other,
    };
    let code = match sent {
        // Terminals without the kitty protocol send the same byte for ctrl+-, ctrl+7 and ctrl+_,
        // and another for both ctrl+] and ctrl+5.
        Sent::Char('7' | '_') if ctrl => KeyCode::Char('-'),
        Sent::Char('5') if ctrl => KeyCode::Char(']'),
        Sent::Char(letter) if letter.is_ascii_alphabetic() => {
            shift |= letter.is_ascii_uppercase();
            KeyCode::Char(letter.to_ascii_lowercase())
        }
        Sent::Char(other) => {
            // Windows reports AltGr, with which such characters are typed, as ctrl and alt.
            if cfg!(windows) && ctrl && alt {
                ctrl = false;
                alt = false;
            }
            // Shift alone has only chosen the character, as with `!` for `1`.
            if !ctrl && !alt && !logo {
                shift = false;
            }
            KeyCode::Char(other)
        }
        Sent::BackTab => {
            shift = true;
            KeyCode::Tab
        }
        Sent::F(number) => KeyCode::F(number),
        Sent::Esc => KeyCode::Escape,
        Sent::Enter => KeyCode::Enter,
        Sent::Tab => KeyCode::Tab,
        Sent::Backspace => KeyCode::Backspace,
        Sent::Delete => KeyCode::Delete,
        Sent::Insert => KeyCode::Insert,
        Sent::KeypadBegin => KeyCode::Clear,
        Sent::Home => KeyCode::Home,
        Sent::End => KeyCode::End,
        Sent::PageUp => KeyCode::PageUp,
        Sent::PageDown => KeyCode::PageDown,
        Sent::Up => KeyCode::Up,
        Sent::Down => KeyCode::Down,
        Sent::Left => KeyCode::Left,
        Sent::Right => KeyCode::Right,
        _ => return None,
    };
    Some(Key {
        code,
        ctrl,
        alt,
        shift,
        logo,
    })
}

/// The letters of the usual layouts of other scripts, and those of the same keys on a Latin one.
const LAYOUTS: [(&str, &str); 6] = [
    (
        "йцукенгшщзхъфывапролдячсмитьіїў",
        "qwertyuiop[]asdfghjklzxcvbnms]o",
    ),
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ("קראטוןםפשדגכעיחלךזסבהנמצ", "ertyuiopasdfghjklzxcvbnm"),
    ("ضصثقفغعهخحشسيبلاتنمئءؤرىة", "qwertyuiopasdfghjklzxcvnm"),
    (
        "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ",
        "qwertyuiopasdfghjklzxcvbnm",
    ),
    ("ๆไำพะัีรนยฟหกดเ้่าสผปแอิืท", "qwertyuiopasdfghjklzxcvbnm"),
];

/// Under the kitty protocol, ctrl+c arrives as the layout's own letter. The protocol can also name the
/// Latin key, but crossterm drops that.
fn on_latin_layout(letter: char) -> char {
    let small = letter.to_lowercase().next().unwrap_or(letter);
    for (own, latin) in LAYOUTS {
        if let Some((_, key)) = own
            .chars()
            .zip(latin.chars())
            .find(|(known, _)| *known == small)
        {
            return if small == letter {
                key
            } else {
                key.to_ascii_uppercase()
            };
        }
    }
    letter
}
