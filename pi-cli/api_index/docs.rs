//! Reads attributes, and turns doc comments into plain text.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Token};

/// Whether there is an attribute of this name.
pub fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|one| one.path().is_ident(name))
}

/// Whether there is a `#[name(flag)]`.
pub fn has_flag(attributes: &[Attribute], name: &str, flag: &str) -> bool {
    arguments(attributes, name).iter().any(|one| one == flag)
}

pub fn is_hidden(attributes: &[Attribute]) -> bool {
    has_flag(attributes, "doc", "hidden")
}

/// The arguments of each `#[name(a, b)]`.
pub fn arguments(attributes: &[Attribute], name: &str) -> Vec<String> {
    let mut found = Vec::new();
    for attribute in attributes {
        if let Meta::List(list) = &attribute.meta
            && list.path.is_ident(name)
        {
            let text = list.tokens.to_string().replace(' ', "");
            found.extend(text.split_terminator(',').map(String::from));
        }
    }
    found
}

/// The docs as a reader should see them: without the hidden lines of examples, and with only the
/// text of each link to an item.
pub fn text(attributes: &[Attribute]) -> String {
    let mut text = String::new();
    let mut prose = String::new();
    let mut in_example = false;
    for line in raw_text(attributes).lines() {
        let line = line.strip_prefix(' ').unwrap_or(line);
        let trimmed = line.trim_start();
        if trimmed.starts_with("```") {
            text += &unlink(&std::mem::take(&mut prose));
            // What follows the backticks is for rustdoc, such as `no_run`.
            text += "```\n";
            in_example = !in_example;
        } else if !in_example {
            prose += &format!("{line}\n");
        } else if trimmed != "#" && !trimmed.starts_with("# ") {
            text += &format!("{line}\n");
        }
    }
    text += &unlink(&prose);
    text.trim().into()
}

/// The first sentence of `docs`, on one line.
pub fn first_sentence(docs: &str) -> String {
    let paragraph = docs.split("\n\n").next().unwrap_or_default();
    let mut words = Vec::new();
    for word in paragraph.split_whitespace() {
        words.push(word);
        if word.ends_with('.') && !word.ends_with("..") {
            break;
        }
    }
    words.join(" ")
}

fn raw_text(attributes: &[Attribute]) -> String {
    let mut text = String::new();
    for attribute in attributes {
        if let Meta::NameValue(pair) = &attribute.meta
            && pair.path.is_ident("doc")
        {
            text += &evaluate(&pair.value);
            text.push('\n');
        }
    }
    text
}

/// The value of a string literal, or of the `concat!` or `stringify!` that a macro writes for one.
pub fn evaluate(expression: &Expr) -> String {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => text.value(),
            other => quote::quote!(#other).to_string(),
        },
        Expr::Macro(call) if call.mac.path.is_ident("concat") => {
            let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
            let parts = call.mac.parse_body_with(parser).unwrap_or_default();
            parts.iter().map(evaluate).collect()
        }
        Expr::Macro(call) if call.mac.path.is_ident("stringify") => call.mac.tokens.to_string(),
        _ => String::new(),
    }
}

fn unlink(prose: &str) -> String {
    let mut plain = String::new();
    let mut rest = prose;
    let mut in_code = false;
    while let Some(next) = rest.chars().next() {
        if !in_code && let Some((label, after)) = split_link(rest) {
            plain += label;
            rest = after;
            continue;
        }
        if next == '`' {
            in_code = !in_code;
        }
        plain.push(next);
        rest = &rest[next.len_utf8()..];
    }
    plain
}

/// If `text` begins with a link to an item, returns its label and what follows the link.
fn split_link(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('[')?;
    // A label that is code may have brackets of its own, as `#[pi::tool]` does.
    let is_code = inner.starts_with('`');
    let end = if is_code {
        inner.find("`]")? + 1
    } else {
        inner.find(']')?
    };
    let label = &inner[..end];
    let after = &inner[end + 1..];
    match after.strip_prefix('(') {
        Some(address) if address.starts_with("http") => None,
        Some(address) => Some((label, address.split_once(')')?.1)),
        None if is_code => Some((label, after)),
        None => None,
    }
}
