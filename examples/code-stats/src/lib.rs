//! A tool with typed params and a typed result.

#![forbid(unsafe_code)]

use std::io::{BufRead, BufReader};

use pi::prelude::*;

pi::extension!("code-stats");

#[pi::params]
struct File {
    /// The source file.
    path: String,
}

#[pi::data]
#[derive(Default)]
struct Stats {
    lines: usize,
    blank: usize,
    comments: usize,
    functions: usize,
    types: usize,
    imports: usize,
}

/// Count the lines, comments, functions, types and imports of a source file.
#[pi::tool(
    label = "Code stats",
    snippet = "Measure a source file",
    guideline = "Use code_stats to judge the size of a file before reading all of it."
)]
fn code_stats(file: File, ctx: Context) -> Result<Stats> {
    let source = pi::fs::open_regular(&ctx.cwd().join(&file.path))
        .with_context(|| format!("cannot read {}", file.path))?;
    let mut stats = Stats::default();
    for line in BufReader::new(source).split(b'\n') {
        stats.add(pi::text::decode(&line?).trim());
    }
    Ok(stats)
}

impl Stats {
    /// Judges a line by its first word that is no modifier, which serves for Rust, JavaScript,
    /// Python and Go.
    fn add(&mut self, line: &str) {
        const MODIFIERS: [&str; 7] = [
            "pub", "async", "export", "default", "unsafe", "const", "abstract",
        ];
        let keyword = line
            .split_whitespace()
            .find(|word| !MODIFIERS.contains(word) && !word.starts_with("pub("));
        self.lines += 1;
        match keyword.unwrap_or_default() {
            _ if line.is_empty() => self.blank += 1,
            word if starts_comment(word) => self.comments += 1,
            "fn" | "function" | "def" | "func" => self.functions += 1,
            "struct" | "enum" | "trait" | "class" | "interface" | "type" => self.types += 1,
            "use" | "import" | "from" => self.imports += 1,
            _ => {}
        }
    }
}

/// `#` and `*` count only as whole words, because `#[derive]` and `*pointer` are code.
fn starts_comment(word: &str) -> bool {
    word == "#" || word == "*" || ["//", "/*", "*/"].iter().any(|mark| word.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn counts_each_kind_of_line() -> Result<()> {
        let source =
            "use std::io;\r\n\r\n// Entry.\r\npub(crate) async fn run() {}\r\nstruct Point;";
        let test = Test::setup(pi::extensions![crate])
            .file("main.rs", source)
            .start()
            .await?;
        let stats = test
            .call("code_stats", json!({ "path": "main.rs" }))
            .await?
            .details;
        assert_eq!(
            stats,
            json!({ "lines": 5, "blank": 1, "comments": 1, "functions": 1, "types": 1, "imports": 1 })
        );
        assert!(
            test.call("code_stats", json!({ "path": "gone.rs" }))
                .await?
                .is_error
        );
        Ok(())
    }
}
