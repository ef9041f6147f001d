//! Markdown files that start with a block of YAML.

use std::path::Path;

use anyhow::{Context as _, Result};
use yaml_rust2::{Yaml, YamlLoader};

pub struct Document {
    pub fields: Yaml,
    pub body: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let text = crate::plain::fs::read_text(path)?
            .context("the file is gone")?
            .replace("\r\n", "\n");
        let mut lines = text.trim_start().split_inclusive('\n');
        let is_fence = |line: &str| line.trim_end() == "---";
        if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
            return Ok(Self {
                fields: Yaml::Null,
                body: text.trim().into(),
            });
        }
        // The empty line stands for the fence, so that errors have the file's line numbers.
        let yaml: String = ["\n"]
            .into_iter()
            .chain(lines.by_ref().take_while(|line| !is_fence(line)))
            .collect();
        let fields = YamlLoader::load_from_str(&yaml)
            .context("its front matter is not valid YAML")?
            .pop();
        Ok(Self {
            fields: fields.unwrap_or(Yaml::Null),
            body: lines.collect::<String>().trim().into(),
        })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.fields[key]
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(Into::into)
    }
}
