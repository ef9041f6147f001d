//! crossterm's key events as the keys that extensions and `keybindings.json` name.

use crossterm::event::{KeyCode as Sent, KeyEvent, KeyEventKind, KeyModifiers};
use pi::ui::{Key, KeyCode};

/// `None` for a release, and for a key that has no name.
pub fn translate(event: KeyEvent) -> Option<Key> {
    let modifiers = [
        KeyModifiers::CONTROL,
        KeyModifiers::ALT,
        KeyModifiers::SHIFT,
        KeyModifiers::SUPER,
    ];
    let [mut ctrl, mut alt, mut shift, logo] =
        modifiers.map(|modifier| event.modifiers.contains(modifier));
    let code = match event.code {
        _ if event.kind == KeyEventKind::Release => return None,
        // Terminals without the kitty protocol send one byte for all of these.
        Sent::Char('7' | '_') if ctrl => KeyCode::Char('-'),
        Sent::Char(letter) if letter.is_ascii_alphabetic() => {
            shift |= letter.is_ascii_uppercase();
            KeyCode::Char(letter.to_ascii_lowercase())
        }
        Sent::Char(other) => {
            // Windows reports AltGr as both.
            if cfg!(windows) && ctrl && alt {
                (ctrl, alt) = (false, false);
            }
            shift &= ctrl || alt || logo;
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
