//! Tells secrets from ordinary values, by their name and their form.
//!
//! A mistake either way has a cost: a missed secret leaks, and a masked `localhost` makes the
//! project unreadable.

/// A name with a word that ends in one of these marks a secret, as in `DB_PASSWORD` and `APIKEY`.
const SECRET_ENDINGS: [&str; 9] = [
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "SECRET",
    "TOKEN",
];
const SECRET_WORDS: [&str; 12] = [
    "AUTH",
    "AUTHORIZATION",
    "DSN",
    "KEYS",
    "PASS",
    "PAT",
    "PEPPER",
    "PW",
    "PWD",
    "SALT",
    "SECRETS",
    "WEBHOOK",
];
/// A name with one of these words is for a value that is meant to be seen.
const PUBLIC_WORDS: [&str; 2] = ["PUBLIC", "PUBLISHABLE"];
/// A name that ends in one of these is about a secret at most, as in `TOKEN_URL`.
const ORDINARY_LAST_WORDS: [&str; 39] = [
    "ALGORITHM",
    "AUDIENCE",
    "BRANCH",
    "COMMIT",
    "DIR",
    "DOMAIN",
    "EMAIL",
    "ENABLED",
    "ENDPOINT",
    "ENV",
    "EXPIRY",
    "FILE",
    "HEADER",
    "HOME",
    "HOST",
    "HOSTNAME",
    "ID",
    "ISSUER",
    "LANG",
    "METHOD",
    "MODE",
    "MODEL",
    "NAME",
    "ORG",
    "PATH",
    "PORT",
    "PREFIX",
    "PROJECT",
    "PROVIDER",
    "REGION",
    "SHA",
    "TITLE",
    "TTL",
    "TYPE",
    "URI",
    "URL",
    "USER",
    "USERNAME",
    "VERSION",
];
/// How the keys of well-known services begin, and how a JWT and a PEM block do.
const SECRET_PREFIXES: [&str; 16] = [
    "sk-",
    "sk_",
    "rk_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "hf_",
    "eyJ",
    "-----BEGIN",
];
/// What development set-ups and servers without a key use. These are also words of the project's
/// code.
const ORDINARY_VALUES: [&str; 19] = [
    "changeme",
    "database",
    "development",
    "disabled",
    "keyboard",
    "lm-studio",
    "localhost",
    "minioadmin",
    "not-needed",
    "optional",
    "password",
    "placeholder",
    "postgres",
    "postgresql",
    "production",
    "rabbitmq",
    "required",
    "undefined",
    "127.0.0.1",
];

/// Whether masking this would hide nothing, or too much.
pub fn is_ordinary(value: &str) -> bool {
    let has_letter = value.contains(|character: char| character.is_alphabetic());
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    let shortest = if has_letter && has_digit { 6 } else { 8 };
    value.len() < shortest
        || ORDINARY_VALUES
            .iter()
            .any(|ordinary| ordinary.eq_ignore_ascii_case(value))
}

/// The words of `DB_PASSWORD`, `x-api-key` or `clientSecret`, in capitals.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower_case = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphabetic() {
            character.to_ascii_uppercase()
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub fn name_marks_ordinary(name: &str) -> bool {
    let words = words(name);
    // The shell's own `PWD` is a folder, and no password.
    name == "PWD"
        || words
            .last()
            .is_some_and(|last| ORDINARY_LAST_WORDS.contains(&last.as_str()))
        || words
            .iter()
            .any(|word| PUBLIC_WORDS.contains(&word.as_str()))
}

pub fn name_marks_secret(name: &str) -> bool {
    let is_secret_word = |word: &String| {
        SECRET_WORDS.contains(&word.as_str())
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    words(name).iter().any(is_secret_word) && !name_marks_ordinary(name)
}

fn has_secret_prefix(value: &str) -> bool {
    value.len() >= 16
        && SECRET_PREFIXES
            .iter()
            .any(|prefix| value.starts_with(prefix))
}

/// Whether it has a long run of letters and digits, which no name or word has.
fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 24
            && run.contains(|character: char| character.is_ascii_digit())
            && run.contains(|character: char| character.is_ascii_alphabetic())
    };
    value
        .split(|character: char| !character.is_ascii_alphanumeric())
        .any(is_random)
}

/// A path, or a value that the shell or the dotenv library has yet to fill in.
fn is_reference(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name
                .chars()
                .all(|character| character.is_ascii_uppercase() || character == '_')
    });
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    is_variable || (is_path && !looks_random(value) && !value.ends_with('='))
}

/// The password in `scheme://user:password@host`, and the parameters such as `?token=…`.
fn secrets_in_url(url: &str) -> Vec<&str> {
    let Some((_, rest)) = url.split_once("://") else {
        return Vec::new();
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut found = Vec::new();
    if let Some((login, _)) = address.rsplit_once('@') {
        match login.split_once(':') {
            Some((_, password)) => found.push(password),
            None if looks_random(login) => found.push(login),
            None => {}
        }
    }
    for (name, value) in query
        .split('&')
        .filter_map(|parameter| parameter.split_once('='))
    {
        if name_marks_secret(name) {
            found.push(value);
        }
    }
    found
}

/// The texts to mask for a variable with this name and value. None, if it is no secret.
pub fn secret_parts(name: &str, value: &str) -> Vec<String> {
    let mut parts = secrets_in_url(value);
    let is_url = value.contains("://") && !value.contains(char::is_whitespace);
    let is_secret = if is_url {
        // The URL of a webhook is its key.
        parts.is_empty()
            && looks_random(value)
            && words(name).iter().any(|word| word.ends_with("HOOK"))
    } else {
        name_marks_secret(name)
            || has_secret_prefix(value)
            || (looks_random(value) && !name_marks_ordinary(name))
    };
    if is_secret {
        parts.push(without_scheme(value));
    }
    parts.retain(|part| !is_reference(part));

    let mut texts: Vec<String> = Vec::new();
    for part in parts {
        texts.push(part.into());
        // A program prints the value without the file's escapes, and a search shows single lines of
        // it.
        let unescaped = part
            .replace("\\n", "\n")
            .replace("\\\"", "\"")
            .replace("\\$", "$")
            .replace("\\\\", "\\");
        if unescaped.contains('\n') {
            let lines = unescaped.lines().map(str::trim);
            texts.extend(
                lines
                    .filter(|line| line.len() >= 16 && !line.starts_with("-----"))
                    .map(String::from),
            );
        } else if unescaped != part {
            texts.push(unescaped);
        }
    }
    texts
}

/// The token of `Bearer TOKEN`, which a server may quote alone.
pub fn without_scheme(value: &str) -> &str {
    match value.split_once(' ') {
        Some((scheme, token))
            if ["bearer", "basic", "token"].contains(&scheme.to_lowercase().as_str()) =>
        {
            token.trim()
        }
        _ => value,
    }
}
