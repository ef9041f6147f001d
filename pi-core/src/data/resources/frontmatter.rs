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
