//! `--list-models`.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::console::{self, Console};
use crate::launch::Launch;

pub async fn run(launch: Launch, search: &str, mut stdout: std::fs::File) -> Result<ExitCode> {
    let console = Arc::new(Console::new(pi::ui::Mode::Print));
    let agent = launch
        .start(|builder| {
            builder
                .configure(|options| options.no_session = true)
                .frontend(console)
        })
        .await?;
    let context = agent.context();
    let discovered = context
        .models()
        .discover(
            search.split(['/', ' ']).next().unwrap_or_default(),
            &context,
        )
        .await;
    let mut models = context.models().available();
    agent.shutdown().await;
    discovered?;
    let search = search.to_lowercase();
    models.retain(|model| {
        search.split_whitespace().all(|word| {
            format!("{} {}", model.full_id(), model.name)
                .to_lowercase()
                .contains(word)
        })
    });
    ensure!(
        !models.is_empty(),
        "no model that has credentials matches `{search}`"
    );
    let width = models
        .iter()
        .map(|model| model.full_id().chars().count())
        .max()
        .unwrap_or_default();
    let mut table = Vec::new();
    write!(
        table,
        "{:width$}  {:>9}  {:>7}  thinking  images",
        "model", "context", "output"
    )?;
    for model in models {
        let [thinks, sees] =
            [model.reasoning, model.reads_images()].map(|can| if can { "yes" } else { "no" });
        write!(
            table,
            "\n{:width$}  {:>9}  {:>7}  {thinks:8}  {sees}",
            model.full_id(),
            model.context_window,
            model.max_tokens
        )?;
    }
    console::print(&mut stdout, &String::from_utf8_lossy(&table)).map(|()| ExitCode::SUCCESS)
}
