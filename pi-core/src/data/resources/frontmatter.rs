//! Markdown files that start with a block of YAML.

use std::path::Path;

use anyhow::{Context as _, Result};
use yaml_rust2::{Yaml, YamlLoader};

use crate::plain::fs::read_text;

pub struct Document {
    pub fields: Yaml,
    pub body: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?.context("the file is gone")?;
        let text = text.replace("\r\n", "\n");
        let mut lines = text.trim_start().split_inclusive('\n');
        let is_fence = |line: &str| line.trim_end() == "---";
        let has_front_matter = lines.next().is_some_and(is_fence) && lines.clone().any(is_fence);
        if !has_front_matter {
            return Ok(Self {
                fields: Yaml::Null,
                body: text.trim().into(),
            });
        }
        // The empty line stands for the fence, so that errors have the file's line numbers.
        let mut yaml = String::from("\n");
        for line in lines.by_ref() {
            if is_fence(line) {
                break;
            }
            yaml.push_str(line);
        }
        let fields = YamlLoader::load_from_str(&yaml)
            .or_else(|error| YamlLoader::load_from_str(&with_text_values(&yaml)).map_err(|_| error))
            .context("its front matter is not valid YAML")?
            .pop();
        Ok(Self {
            fields: fields.unwrap_or(Yaml::Null),
            body: lines.collect::<String>().trim().into(),
        })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let text = self.fields[key].as_str()?.trim();
        if text.is_empty() {
            return None;
        }
        Some(text.to_owned())
    }
}

/// People write `description: Use when: asked`, which YAML refuses. Each such line becomes a block of
/// text, with the indented lines that continue it.
fn with_text_values(yaml: &str) -> String {
    let mut mended = String::new();
    for line in yaml.lines() {
        match line.split_once(": ") {
            Some((key, value))
                if !line.starts_with(' ')
                    && is_unquoted_text(value)
                    && YamlLoader::load_from_str(line).is_err() =>
            {
                mended += &format!("{key}: >-\n {}\n", value.trim());
            }
            _ => mended += &format!("{line}\n"),
        }
    }
    mended
}

/// An open quote or bracket is a mistake, or goes on in the next line.
fn is_unquoted_text(value: &str) -> bool {
    let value = value.trim();
    !value.starts_with(['"', '\'', '{']) && (!value.starts_with('[') || value.contains(']'))
}
