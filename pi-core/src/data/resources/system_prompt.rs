//! The system prompt. It holds no date or other changing fact, because prompt caches need an
//! unchanged prefix.

use std::path::Path;

use super::Resources;
use crate::plain::text::escape_markup;

const INTRODUCTION: &str = "You are a software engineer's agent, working in their terminal. \
    Use your tools to look before you answer, and to carry out what is asked.";

const HABITS: [&str; 2] = [
    "Keep replies short, and name files by their paths.",
    "Say so when something failed or was not checked.",
];

/// What the system prompt says about one tool.
pub(crate) struct ToolNotes<'a> {
    pub name: &'a str,
    pub snippet: Option<&'a str>,
    pub guidelines: &'a [String],
}

impl Resources {
    pub(crate) fn system_prompt(&self, tools: &[ToolNotes], cwd: &Path) -> String {
        let mut sections = match &self.custom_prompt {
            Some(custom) => vec![custom.trim().to_owned()],
            None => default_sections(tools),
        };
        sections.extend(
            self.appended_prompt
                .iter()
                .map(|text| text.trim().to_owned()),
        );
        sections.extend(self.instructions.iter().map(|(path, text)| {
            format!(
                "<instructions from=\"{}\">\n{}\n</instructions>",
                escape_markup(&path.to_string_lossy()),
                text.trim()
            )
        }));
        // Without a tool the model could not read a skill's file.
        let skills = self
            .skills
            .iter()
            .filter(|skill| !skill.is_hidden_from_model && !tools.is_empty());
        let skills = skills.map(|skill| {
            format!(
                "<skill {}>{}</skill>",
                skill.attributes(),
                escape_markup(&skill.description)
            )
        });
        let intro = "When a task fits one of these skills, read its file first. Paths in a skill start from its folder.";
        sections.extend(list(intro, skills));
        sections.push(format!("Working folder: {}", cwd.display()));
        sections.retain(|section| !section.is_empty());
        sections.join("\n\n")
    }
}

fn default_sections(tools: &[ToolNotes]) -> Vec<String> {
    let snippets = tools
        .iter()
        .filter_map(|tool| Some(format!("- {}: {}", tool.name, tool.snippet?)));
    let mut rules: Vec<&str> = Vec::new();
    for rule in tools
        .iter()
        .flat_map(|tool| tool.guidelines)
        .map(String::as_str)
        .chain(HABITS)
    {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let rules = rules.into_iter().map(|rule| format!("- {rule}"));
    [
        Some(INTRODUCTION.into()),
        list("Tools:", snippets),
        list("Guidelines:", rules),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn list(heading: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}
