//! Turns a shell script into the acts that the guard judges.

use super::losses::Losses;
use super::places::Places;
use super::{Act, Harm, files, git, removals, system};
use crate::shell::{Invocation, Script, UNKNOWN};

pub async fn acts(script: Script, places: &Places, losses: &mut Losses<'_>) -> Vec<Act> {
    let mut acts = Vec::new();
    let mut previous: Option<&Invocation> = None;
    for command in &script.commands {
        if let Some(download) = previous
            && download.is_any(&["curl", "wget"])
            && runs_its_input(command)
        {
            acts.push(Act::Run(
                format!("{download} | {command}"),
                Some("runs a script from the network unseen".into()),
            ));
        } else {
            let harm = match harm(command, &script, places).await {
                Some(harm) => Some(harm.into()),
                None => losses.harm(command, &script).await,
            };
            acts.push(Act::Run(subject(command), harm));
        }
        for spelling in other_spellings(command) {
            acts.push(Act::Run(spelling, None));
        }
        acts.extend(files::acts(command, &script));
        previous = Some(command);
    }
    acts.extend(script.writes.into_iter().map(Act::Write));
    for path in &script.overwrites {
        acts.extend(files::discards(places.files(), path));
    }
    acts.extend(script.reads.into_iter().map(Act::Read));
    acts
}

/// The files that `xargs` hands to `rm` or git are marked as unknown, so that one "always" does not
/// cover every list.
fn subject(command: &Invocation) -> String {
    if command.is_run_by_xargs()
        && (command.is_any(&removals::REMOVERS) || git::takes_paths(command))
    {
        return format!("{command} {UNKNOWN}");
    }
    command.to_string()
}

/// A rule for `sudo *` or `git push*` is to hold however the command is put.
fn other_spellings(command: &Invocation) -> Vec<String> {
    let mut spellings = Vec::new();
    if let Some((_, wrappers)) = command.starters.split_last() {
        for wrapper in wrappers {
            spellings.push(format!("{wrapper} {command}"));
        }
    }
    if command.is_run_by_xargs() {
        spellings.push(command.to_string());
    }
    if let Some(git) = command.git_subcommand() {
        spellings.push(format!("git {git}"));
    }
    spellings
}

/// Whether it runs text from another command, as in `… | sh`, `bash <(…)` and `sh -c "$(…)"`.
fn runs_its_input(command: &Invocation) -> bool {
    if command.program.starts_with(UNKNOWN) {
        return true;
    }
    if !command.is_shell() {
        return false;
    }
    match command.operands().first() {
        Some(script) if script.starts_with(UNKNOWN) => true,
        Some(_) => command.input.is_some() && command.has(&["-s"]),
        None => command.input.is_some(),
    }
}

async fn harm(command: &Invocation, script: &Script, places: &Places) -> Option<Harm> {
    if let Some(git) = command.git_subcommand() {
        return git::harm(&git, script);
    }
    if command.has(&["--help", "--dry-run", "--dryrun"]) {
        return None;
    }
    if command.program == "patch" && git::undoes_a_diff(command, script) {
        return Some(git::DISCARDS);
    }
    if let Some(harm) = removals::harm(command, script, places) {
        return Some(harm);
    }
    for listing in files::removed_listings(command, script) {
        if git::lists_tracked_files(&listing, &command.environment).await {
            return Some("removes files that git tracks, with any changes that are not committed");
        }
    }
    system::harm(command)
}
