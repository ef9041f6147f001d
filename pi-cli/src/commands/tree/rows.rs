//! A session's entries as the rows of a tree.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pi::prelude::*;
use pi::session::{Entry, EntryData, Session};

use crate::commands::one_line;

#[derive(Clone)]
pub struct Row {
    pub entry: Arc<Entry>,
    pub description: String,
    /// The label, and when it was set.
    pub label: Option<(String, String)>,
    pub is_on_current_branch: bool,
    /// How many times the tree branches above it.
    pub depth: usize,
    /// The place of the row with which its stretch of the tree begins, at the last branching.
    pub segment: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    User,
    Answer,
    Tool,
    /// A change of model, an extension's data, or a reply that calls tools.
    Internal,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filter {
    #[default]
    Default,
    NoTools,
    UserOnly,
    LabeledOnly,
    All,
}

impl Filter {
    pub const NAMES: [(Self, &str); 5] = [
        (Self::Default, "messages"),
        (Self::NoTools, "no tools"),
        (Self::UserOnly, "yours"),
        (Self::LabeledOnly, "labelled"),
        (Self::All, "all entries"),
    ];

    pub fn shows(self, row: &Row) -> bool {
        match self {
            Self::Default => row.kind != Kind::Internal,
            Self::NoTools => matches!(row.kind, Kind::User | Kind::Answer),
            Self::UserOnly => row.kind == Kind::User,
            Self::LabeledOnly => row.label.is_some(),
            Self::All => true,
        }
    }
}

/// Lists the entries depth first, with the oldest branch first.
pub fn read(session: &Session) -> Vec<Row> {
    let entries = session.entries();
    let mut labels = HashMap::new();
    let mut children: HashMap<Option<&str>, Vec<&Arc<Entry>>> = HashMap::new();
    for entry in &entries {
        children
            .entry(entry.parent_id.as_deref())
            .or_default()
            .push(entry);
        if let EntryData::Label { target_id, label } = &entry.data {
            labels.insert(
                target_id,
                label.clone().map(|label| (label, entry.timestamp.clone())),
            );
        }
    }
    let branch = session.branch();
    let branch_ids: HashSet<_> = branch.iter().map(|entry| &entry.id).collect();

    // The tree is as deep as the conversation is long, so it is walked without recursion. An entry
    // without a segment begins one.
    let mut stack = Vec::new();
    let mut push_children = |stack: &mut Vec<_>, parent, depth: usize, segment: usize| {
        let below = children.remove(&parent).unwrap_or_default();
        let is_branching = below.len() > 1;
        for child in below.into_iter().rev() {
            stack.push((
                child,
                depth + usize::from(is_branching),
                (!is_branching).then_some(segment),
            ));
        }
    };
    push_children(&mut stack, None, 0, 0);
    let mut rows = Vec::new();
    while let Some((entry, depth, segment)) = stack.pop() {
        let segment = segment.unwrap_or(rows.len());
        let (kind, description) = describe(entry);
        rows.push(Row {
            entry: entry.clone(),
            description,
            label: labels.get(&entry.id).cloned().flatten(),
            is_on_current_branch: branch_ids.contains(&entry.id),
            depth,
            segment,
            kind,
        });
        push_children(&mut stack, Some(entry.id.as_str()), depth, segment);
    }
    rows
}

fn describe(entry: &Entry) -> (Kind, String) {
    let Some(message) = entry.message() else {
        let text = match &entry.data {
            EntryData::ModelChange { provider, model_id } => {
                format!("model: {provider}/{model_id}")
            }
            EntryData::ThinkingLevelChange { thinking_level } => {
                format!("thinking: {thinking_level}")
            }
            EntryData::Custom { custom_type, .. } => format!("data: {custom_type}"),
            EntryData::Label { .. } => "a label".into(),
            EntryData::SessionInfo { .. } => "the session's name".into(),
            _ => "bookkeeping".into(),
        };
        return (Kind::Internal, text);
    };
    let (kind, speaker) = match &*message {
        Message::User(_) | Message::BashExecution(_) => (Kind::User, "you"),
        Message::Assistant(reply) if reply.tool_uses().next().is_none() => (Kind::Answer, "agent"),
        Message::Assistant(_) => (Kind::Internal, "agent, with calls"),
        Message::ToolResult(result) => (Kind::Tool, result.tool_name.as_str()),
        Message::Custom(custom) if custom.display => (Kind::Answer, custom.custom_type.as_str()),
        Message::BranchSummary(_) | Message::CompactionSummary(_) => (Kind::Answer, "summary"),
        _ => (Kind::Internal, "hidden"),
    };
    (kind, format!("{speaker}: {}", one_line(&message.text())))
}
