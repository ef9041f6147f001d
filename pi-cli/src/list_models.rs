//! `--list-models`.

use std::fs::File;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pi::model::Model;
use pi::ui::Mode;

use crate::console::{self, Console};
use crate::launch::Launch;

pub async fn run(launch: Launch, search: &str, mut stdout: File) -> Result<ExitCode> {
    let console = Arc::new(Console::new(Mode::Print));
    let agent = launch
        .without_session()
        .start(|builder| builder.frontend(console))
        .await?;
    let context = agent.context();
    // The search may begin with the name of a local server, which must be asked for its models.
    let provider = search.split(['/', ' ']).next().unwrap_or_default();
    let discovered = context.models().discover(provider, &context).await;
    let mut models = context.models().available();
    agent.shutdown().await;
    discovered?;

    let search = search.to_lowercase();
    models.retain(|model| has_all_words(model, &search));
    ensure!(
        !models.is_empty(),
        "no model that has credentials matches `{search}`"
    );
    console::print(&mut stdout, &table(&models))?;
    Ok(ExitCode::SUCCESS)
}

fn has_all_words(model: &Model, search: &str) -> bool {
    let names = format!("{} {}", model.full_id(), model.name).to_lowercase();
    search.split_whitespace().all(|word| names.contains(word))
}

fn table(models: &[Arc<Model>]) -> String {
    let id_widths = models.iter().map(|model| model.full_id().chars().count());
    let width = id_widths.max().unwrap_or_default();
    let mut table = format!(
        "{:width$}  {:>9}  {:>7}  thinking  images",
        "model", "context", "output"
    );
    for model in models {
        table += &format!(
            "\n{:width$}  {:>9}  {:>7}  {:8}  {}",
            model.full_id(),
            model.context_window,
            model.max_tokens,
            yes_or_no(model.reasoning),
            yes_or_no(model.reads_images())
        );
    }
    table
}

fn yes_or_no(value: bool) -> &'static str {
    if value { "yes" } else { "no" }
}
