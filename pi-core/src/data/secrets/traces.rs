//! Finds what programs make of a secret: a part of it, as from `head -c` or a wrapped line, and its
//! encodings, as in the `Authorization` header that `curl -v` prints.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;

/// A shorter part gives little away, and may be in a text by chance.
const MIN_PART_BYTES: usize = 12;
/// The length of the pieces by which forms are looked up.
const WINDOW_BYTES: usize = 8;
/// With windows this far apart in a text, one lies within each part that is long enough.
const STRIDE: usize = MIN_PART_BYTES - WINDOW_BYTES + 1;
/// All but the unreserved characters of RFC 3986.
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

type Window = [u8; WINDOW_BYTES];

/// The forms of all secrets.
#[derive(Default)]
pub struct Traces {
    forms: Vec<Form>,
    /// Where each window first occurs.
    windows: FxHashMap<Window, Position>,
    /// The forms that are looked for only as a whole.
    whole_forms: Vec<Form>,
}

/// One way of writing a secret.
pub struct Form {
    /// The position of the secret in the list of all.
    pub secret: usize,
    /// What its mask says after the secret's name.
    pub label: &'static str,
    text: String,
}

#[derive(Clone, Copy)]
struct Position {
    form: u32,
    offset: u32,
}

const PART: &str = "part";

impl Traces {
    /// Adds the forms of the secret at position `secret`.
    pub fn add(&mut self, secret: usize, value: &str) {
        let value = signature_of_jwt(value).unwrap_or(value);
        let form = |label, text| Form {
            secret,
            label,
            text,
        };
        self.index(form(PART, value.into()));
        self.index(form("hex", hex::encode(value)));
        for text in base64_forms(value) {
            self.index(form("base64", text));
        }

        // These have long parts in common with the value, which the index finds already.
        let in_url = utf8_percent_encode(value, URL_ESCAPED).to_string();
        let quoted = serde_json::Value::from(value).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        for text in [in_url, in_json] {
            if text != value {
                self.whole_forms.push(form("escaped", text));
            }
        }
    }

    fn index(&mut self, form: Form) {
        if form.text.len() < MIN_PART_BYTES {
            if form.label != PART && form.text.len() >= WINDOW_BYTES {
                self.whole_forms.push(form);
            }
            return;
        }
        for (offset, window) in form.text.as_bytes().array_windows().enumerate() {
            self.windows.entry(*window).or_insert(Position {
                form: self.forms.len() as u32,
                offset: offset as u32,
            });
        }
        self.forms.push(form);
    }

    /// Where the traces in `text` are. They may overlap.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, &Form)> {
        let mut found = Vec::new();
        for form in &self.whole_forms {
            for start in memchr::memmem::find_iter(text.as_bytes(), &form.text) {
                found.push((start..start + form.text.len(), form));
            }
        }
        if self.windows.is_empty() {
            return found;
        }

        let mut covered = 0;
        let windows = text.as_bytes().array_windows().enumerate();
        for (at, window) in windows.step_by(STRIDE) {
            if at + WINDOW_BYTES <= covered {
                continue;
            }
            let Some(position) = self.windows.get::<Window>(window) else {
                continue;
            };
            let form = &self.forms[position.form as usize];
            let place = common_range(text, at, &form.text, position.offset as usize);
            covered = place.end;
            if form.is_given_away_by(&text[place.clone()]) {
                found.push((place, form));
            }
        }
        found
    }
}

impl Form {
    fn is_given_away_by(&self, part: &str) -> bool {
        if part.len() < MIN_PART_BYTES {
            return false;
        }
        // Words within a secret, such as the project's name or a vendor's prefix, are also words of
        // the project.
        let is_nearly_all = part.len() * 4 >= self.text.len() * 3;
        self.label != PART || is_nearly_all || is_unlike_words(part)
    }
}

/// The rest of a JSON Web Token is no secret, and is nearly the same in all of an issuer's tokens.
fn signature_of_jwt(value: &str) -> Option<&str> {
    let (_, signature) = value.strip_prefix("eyJ")?.rsplit_once('.')?;
    // An unsigned token ends in its dot, and is looked for as any other value is.
    if signature.is_empty() {
        return None;
    }
    Some(signature)
}

/// Base64 encodes three bytes at a time, so a value within a longer text has one of three forms.
/// Each lacks the characters that also depend on the bytes around the value.
fn base64_forms(value: &str) -> [String; 3] {
    const BITS_PER_CHARACTER: usize = 6;
    [0, 1, 2].map(|bytes_before: usize| {
        let shifted = " ".repeat(bytes_before) + value;
        let start = (bytes_before * 8).div_ceil(BITS_PER_CHARACTER);
        let end = shifted.len() * 8 / BITS_PER_CHARACTER;
        BASE64_STANDARD_NO_PAD.encode(shifted)[start..end].to_owned()
    })
}

/// The longest range around `at` in which `text` is the same as `form` is around `offset`.
fn common_range(text: &str, at: usize, form: &str, offset: usize) -> Range<usize> {
    let (text_before, text_after) = text.as_bytes().split_at(at);
    let (form_before, form_after) = form.as_bytes().split_at(offset);
    let backward = text_before.iter().rev().zip(form_before.iter().rev());
    let forward = text_after.iter().zip(form_after);
    let start = at - backward.take_while(|(a, b)| a == b).count();
    let end = at + forward.take_while(|(a, b)| a == b).count();
    text.ceil_char_boundary(start)..text.floor_char_boundary(end)
}

/// Whether digits, small letters and capitals alternate more often than in names such as
/// `sk-ant-api03` and `myProject2`.
fn is_unlike_words(part: &str) -> bool {
    const MIN_CHANGES: usize = 3;
    const MAX_BYTES_PER_CHANGE: usize = 8;
    let mut changes = 0;
    for [first, second] in part.as_bytes().array_windows() {
        let is_alphanumeric = first.is_ascii_alphanumeric() && second.is_ascii_alphanumeric();
        let is_number_edge = first.is_ascii_digit() != second.is_ascii_digit();
        let is_inner_capital = first.is_ascii_lowercase() && second.is_ascii_uppercase();
        if is_alphanumeric && (is_number_edge || is_inner_capital) {
            changes += 1;
        }
    }
    changes >= MIN_CHANGES && changes * MAX_BYTES_PER_CHANGE >= part.len()
}
