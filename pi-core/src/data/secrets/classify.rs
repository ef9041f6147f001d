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
const ORDINARY_LAST_WORDS: [&str; 43] = [
    "ALGORITHM",
    "AUDIENCE",
    "BRANCH",
    "CLAIM",
    "COLUMN",
    "COMMIT",
    "DIR",
    "DOMAIN",
    "EMAIL",
    "ENABLED",
    "ENDPOINT",
    "ENV",
    "EXPIRY",
    "FIELD",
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
    "PARAM",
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
/// Before `KEY`, these say that it is for looking something up, as in `SORT_KEY`.
const LOOKUP_WORDS: [&str; 16] = [
    "CACHE",
    "CONTEXT",
    "FOREIGN",
    "GROUP",
    "INDEX",
    "LOOKUP",
    "OBJECT",
    "ORDER",
    "PARTITION",
    "PRIMARY",
    "QUEUE",
    "RANGE",
    "ROUTING",
    "SHARD",
    "SORT",
    "STORAGE",
];
/// A name that ends in one of these holds the name of an account, a server or a database.
const NAMING_WORDS: [&str; 9] = [
    "CATALOG", "DATABASE", "DB", "DBNAME", "HOST", "NAME", "UID", "USER", "USERNAME",
];

// The shortest text of each kind that is taken for a secret.
const MIN_MIXED_BYTES: usize = 6;
const MIN_PLAIN_BYTES: usize = 8;
const MIN_PREFIXED_KEY_BYTES: usize = 16;
const MIN_LINE_BYTES: usize = 16;
const MIN_BASE64_BYTES: usize = 20;
const MIN_RANDOM_RUN_BYTES: usize = 24;
/// For base64 in a variable whose name does not mark it as a secret.
const MIN_UNMARKED_BASE64_BYTES: usize = 32;

/// A longer run of letters is not taken for a word.
const MAX_WORD_BYTES: usize = 20;

/// Whether masking this would hide nothing, or too much.
pub fn is_ordinary(value: &str) -> bool {
    let has_letter = value.contains(|character: char| character.is_alphabetic());
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    let shortest = if has_letter && has_digit {
        MIN_MIXED_BYTES
    } else {
        MIN_PLAIN_BYTES
    };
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
    value.len() >= MIN_PREFIXED_KEY_BYTES
        && SECRET_PREFIXES
            .iter()
            .any(|prefix| value.starts_with(prefix))
}

/// Whether it is base64 of random bytes, in which `/` and `+` may stand anywhere. That has about as
/// many capitals as small letters, which a path has not.
fn is_random_base64(value: &str) -> bool {
    let digits = value.trim_end_matches('=');
    let capitals = digits.bytes().filter(u8::is_ascii_uppercase).count();
    let small = digits.bytes().filter(u8::is_ascii_lowercase).count();
    let rarer_case_is_a_quarter = capitals.min(small) * 4 >= capitals + small;
    digits.len() >= MIN_BASE64_BYTES
        && digits
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "+/".contains(character))
        && (digits.contains('+') || rarer_case_is_a_quarter)
}

/// Whether the variable names a field or an entry, as `SORT_KEY=created_at` does.
fn is_lookup_key(name: &str, value: &str) -> bool {
    let words = words(name);
    let [.., purpose, last] = words.as_slice() else {
        return false;
    };
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|character: char| character.is_ascii_digit());
        part.len() <= MAX_WORD_BYTES
            && letters
                .chars()
                .all(|character| character.is_ascii_alphabetic())
    };
    (last == "KEY" || last == "KEYS")
        && LOOKUP_WORDS.contains(&purpose.as_str())
        && value.split(['_', '-', '.', ':', ',', '/']).all(is_word)
        && !is_random_base64(value)
}

/// Whether it has a long run of letters and digits, which no name or word has.
fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= MIN_RANDOM_RUN_BYTES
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
    let is_encoded = looks_random(value) || is_random_base64(value) || value.ends_with('=');
    is_variable || (is_path && !is_encoded)
}

/// The fields of a connection string, such as `Server=x;Password=y` or `host=x password=y`.
fn fields(text: &str) -> Vec<(&str, &str)> {
    let separator = if text.contains(';') { ';' } else { ' ' };
    let mut fields = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('=') {
        let name = before.rsplit(separator).next().unwrap_or_default().trim();
        let after = after.trim_start();
        let (value, remainder) = split_value(after, separator);
        // Before the first `=` of a URL's query stands the whole address.
        if !name.contains(['/', '?']) {
            fields.push((name, value.trim()));
        }
        rest = remainder;
    }
    fields
}

/// The field's value that `text` starts with, without its quotes or braces, and what follows it.
fn split_value(text: &str, separator: char) -> (&str, &str) {
    let split = |text, end: char| str::split_once(text, end).unwrap_or((text, ""));
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => split(&text[1..], quote),
        Some('{') => split(&text[1..], '}'),
        _ => split(text, separator),
    }
}

/// The users, servers and databases that a variable names. A development set-up often has one of
/// them as its password, and that word is all over the project.
pub fn names_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (name, value) in fields(value).into_iter().chain([(name, value)]) {
        let words = words(name);
        let is_naming = words
            .last()
            .is_some_and(|last| NAMING_WORDS.contains(&last.as_str()));
        if is_naming || words == ["USER", "ID"] {
            names.push(value);
        }
    }
    if let Some((_, rest)) = value.split_once("://") {
        let address = rest.split(['?', ';']).next().unwrap_or_default();
        let (login, place) = address.rsplit_once('@').unwrap_or(("", address));
        if let Some((user, _password)) = login.split_once(':') {
            names.push(user);
        }
        names.extend(place.split([':', '/']));
    }
    names.retain(|name| !looks_random(name) && !has_secret_prefix(name));
    names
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
    for (field, content) in fields(value) {
        // Here `PWD` is ODBC's password, and not the shell's folder.
        if (name_marks_secret(field) || field == "PWD") && !is_lookup_key(field, content) {
            parts.push(content);
        }
    }
    let is_url = value.contains("://") && !value.contains(char::is_whitespace);
    let is_secret = if is_url {
        // The URL of a webhook is its key.
        parts.is_empty()
            && looks_random(value)
            && words(name).iter().any(|word| word.ends_with("HOOK"))
    } else {
        let is_long_base64 = value.len() >= MIN_UNMARKED_BASE64_BYTES
            && value.contains(|character: char| character.is_ascii_digit())
            && is_random_base64(value);
        (name_marks_secret(name) && !is_lookup_key(name, value))
            || has_secret_prefix(value)
            || ((looks_random(value) || is_long_base64) && !name_marks_ordinary(name))
    };
    if is_secret {
        parts.push(without_scheme(value));
    }
    let names = names_in(name, value);
    parts.retain(|part| !is_reference(part) && !names.contains(part));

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
            for line in unescaped.lines().map(str::trim) {
                let is_pem_label = line.starts_with("-----");
                if line.len() >= MIN_LINE_BYTES && !is_pem_label {
                    texts.push(line.into());
                }
            }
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
