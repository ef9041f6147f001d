//! Arranges the text of a page.

use super::members::Member;

const WIDTH: usize = 100;
const INDENT: &str = "    ";

/// Joins the parts that are not empty, with blank lines between them.
pub fn paragraphs(parts: &[String]) -> String {
    let mut filled = parts.to_vec();
    filled.retain(|part| !part.is_empty());
    filled.join("\n\n")
}

/// `head { body }`, with the body indented.
pub fn block(head: &str, body: &str) -> String {
    format!("{head} {{\n{}}}", prefix_lines(INDENT, body))
}

/// A member as it stands in a block, below `docs` as its comment.
pub fn member(member: &Member, docs: &str) -> String {
    let comment = prefix_lines("/// ", docs);
    format!("{comment}{}{}\n", member.declaration, member.ending)
}

/// A label, and below it the names on as few lines as they need. Without names it is empty.
pub fn list(label: &str, names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let mut text = format!("{label}\n{INDENT}");
    let mut column = INDENT.len();
    for (index, name) in names.iter().enumerate() {
        if index > 0 && column + name.len() + ", ,".len() > WIDTH {
            text += &format!(",\n{INDENT}");
            column = INDENT.len();
        } else if index > 0 {
            text += ", ";
            column += ", ".len();
        }
        text += name;
        column += name.len();
    }
    text
}

fn prefix_lines(prefix: &str, text: &str) -> String {
    let mut prefixed = String::new();
    for line in text.lines() {
        prefixed += format!("{prefix}{line}").trim_end();
        prefixed.push('\n');
    }
    prefixed
}
