//! Desktop notifications, in the form that the terminal takes.

/// A terminal drops a longer sequence, or shows the rest of it as text.
const MAX_BYTES: usize = 200;
const BELL: &str = "\x07";

/// Returns what to write to the terminal. `variable` reads the environment.
pub fn sequence(title: &str, body: &str, variable: impl Fn(&str) -> Option<String>) -> String {
    let clean = |text| pi::text::excerpt(text, MAX_BYTES).replace(char::is_control, " ");
    let title = clean(title);
    let body = clean(body);
    let program = variable("TERM_PROGRAM").unwrap_or_default();
    let term = variable("TERM").unwrap_or_default();

    // A multiplexer inherits the variables of the terminal around it, and passes only the bell on.
    if variable("TMUX").is_some() || variable("STY").is_some() {
        return BELL.into();
    }
    if variable("KITTY_WINDOW_ID").is_some() || term == "xterm-kitty" {
        return format!("\x1b]99;i=pi:d=0;{title}\x1b\\\x1b]99;i=pi:p=body;{body}\x1b\\");
    }
    if program == "iTerm.app" {
        // The space keeps a title such as `4;1` from being read as a progress report.
        return format!("\x1b]9; {title}: {body}\x1b\\");
    }
    if program == "ghostty"
        || program == "WezTerm"
        || term.starts_with("foot")
        || term == "xterm-ghostty"
    {
        // A semicolon would end the field.
        let title = title.replace(';', ",");
        let body = body.replace(';', ",");
        return format!("\x1b]777;notify;{title};{body}\x1b\\");
    }
    BELL.into()
}
