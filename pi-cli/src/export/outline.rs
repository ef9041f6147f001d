//! Lays out the session's tree: the current branch in full, each other one folded where it leaves it,
//! and beside them a list of the prompts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pi::message::Message;
use pi::session::{Entry, Session};
use pi::text::{escape_markup as escape, excerpt};

use super::messages::{self, Results};

const MAX_INDENT: usize = 8;

#[derive(Default)]
pub struct Page {
    pub navigation: String,
    pub main: String,
}

enum Step<'a> {
    Entry(&'a Entry),
    OpenBranch,
    CloseBranch,
}

pub fn render(session: &Session) -> Page {
    let entries = session.entries();
    let labels = session.labels();
    let current: HashSet<_> = session
        .branch()
        .iter()
        .map(|entry| entry.id.clone())
        .collect();
    let mut children: HashMap<Option<&str>, Vec<&Entry>> = HashMap::new();
    for entry in &entries {
        children
            .entry(entry.parent_id.as_deref())
            .or_default()
            .push(entry);
    }
    let results = Results::of(&entries.iter().map(Arc::as_ref).collect::<Vec<_>>());

    // The tree is as deep as the conversation is long, so it is walked without recursion.
    let mut stack = Vec::new();
    let mut push_children = |stack: &mut Vec<_>, parent| {
        let mut below = children.remove(&parent).unwrap_or_default();
        // The current branch, or else the latest, goes on unfolded.
        below.sort_by_key(|child| current.contains(&child.id));
        stack.extend(below.pop().map(Step::Entry));
        for other in below.into_iter().rev() {
            stack.extend([Step::CloseBranch, Step::Entry(other), Step::OpenBranch]);
        }
    };
    push_children(&mut stack, None);

    let mut page = Page::default();
    let mut depth = 0;
    let mut anchor = 0;
    while let Some(step) = stack.pop() {
        match step {
            Step::OpenBranch => {
                depth += 1;
                page.main += "<details class=\"branch\"><summary>Another branch</summary>\n";
            }
            Step::CloseBranch => {
                depth -= 1;
                page.main += "</details>\n";
            }
            Step::Entry(entry) => {
                if let Some(message) = entry.message() {
                    let label = labels.get(&entry.id).map(|label| format!("[{label}] "));
                    if label.is_some() || matches!(*message, Message::User(_)) {
                        anchor += 1;
                        let text = escape(&excerpt(
                            &(label.unwrap_or_default() + &message.text()),
                            120,
                        ));
                        let class = if current.contains(&entry.id) {
                            ""
                        } else {
                            "other"
                        };
                        let indent = depth.min(MAX_INDENT);
                        page.navigation += &format!(
                            "<a href=\"#m{anchor}\" class=\"{class}\" style=\"margin-left:{indent}em\">{text}</a>\n"
                        );
                        page.main += &format!("<span id=\"m{anchor}\"></span>");
                    }
                    page.main += &messages::render(entry, &message, &results);
                }
                push_children(&mut stack, Some(entry.id.as_str()));
            }
        }
    }
    page
}
