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

const SKILLS_HEADING: &str = "When a task fits one of these skills, read its file first. \
    Paths in a skill start from its folder.";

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
        for text in &self.appended_prompt {
            sections.push(text.trim().to_owned());
        }
        for (path, text) in &self.instructions {
            let path = escape_markup(&path.to_string_lossy());
            let text = text.trim();
            sections.push(format!(
                "<instructions from=\"{path}\">\n{text}\n</instructions>"
            ));
        }
        // Without a tool the model could not read a skill's file.
        if !tools.is_empty() {
            push_list(&mut sections, SKILLS_HEADING, &self.skill_lines());
        }
        sections.push(format!("Working folder: {}", cwd.display()));
        sections.retain(|section| !section.is_empty());
        sections.join("\n\n")
    }

    fn skill_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for skill in &self.skills {
            if !skill.is_hidden_from_model {
                let attributes = skill.attributes();
                let description = escape_markup(&skill.description);
                lines.push(format!("<skill {attributes}>{description}</skill>"));
            }
        }
        lines
    }
}

fn default_sections(tools: &[ToolNotes]) -> Vec<String> {
    let mut snippets = Vec::new();
    for tool in tools {
        if let Some(snippet) = tool.snippet {
            snippets.push(format!("- {}: {snippet}", tool.name));
        }
    }
    let guidelines = tools.iter().flat_map(|tool| tool.guidelines);
    let mut rules = Vec::new();
    for rule in guidelines.map(String::as_str).chain(HABITS) {
        let line = format!("- {rule}");
        if !rules.contains(&line) {
            rules.push(line);
        }
    }
    let mut sections = vec![INTRODUCTION.to_owned()];
    push_list(&mut sections, "Tools:", &snippets);
    push_list(&mut sections, "Guidelines:", &rules);
    sections
}

/// Adds a section of `lines` under `heading`, unless there are none.
fn push_list(sections: &mut Vec<String>, heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        sections.push(format!("{heading}\n{}", lines.join("\n")));
    }
}
