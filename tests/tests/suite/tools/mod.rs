//! The base set of tools.

mod bash;
mod changes;
mod edit;
mod files;

use crate::prelude::*;

const TOOLS: pi::Bundle = pi::extensions![
    pi_extensions::read,
    pi_extensions::bash,
    pi_extensions::edit,
    pi_extensions::write,
    pi_extensions::grep,
    pi_extensions::find,
    pi_extensions::ls
];

/// An agent with every tool on, in a project with these files.
async fn with_files(files: &[(&str, &[u8])]) -> Result<Test> {
    files
        .iter()
        .fold(Test::setup(TOOLS).tools(["*"]), |setup, (path, content)| {
            setup.file(path, *content)
        })
        .start()
        .await
}

async fn run(test: &Test, tool: &str, arguments: Value) -> Result<String> {
    Ok(test.context().call_tool(tool, arguments).await?.to_text())
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[pi::test]
async fn the_search_tools_are_off_by_default() -> Result<()> {
    assert_eq!(
        Test::start(TOOLS).await?.context().active_tools(),
        ["read", "bash", "edit", "write"]
    );
    Ok(())
}
