//! `pi ext doc`, which prints the signatures and docs of the library `pi` without a build.

mod index;
mod query;

use anyhow::{Result, bail};

use self::index::Entry;
use self::query::{Query, is_alike};

/// If more entries than this fit equally well, they are listed and not printed.
const MAX_PAGES: usize = 3;
/// The most entries that a list of suggestions has.
const MAX_SUGGESTIONS: usize = 12;
/// An error repeats no more than this of what was asked for.
const MAX_QUOTED_BYTES: usize = 100;

const NEXT_STEPS: &str = "\
`pi ext doc ITEM` prints one item, such as ToolOutput, ctx.ask, '#[pi::tool]' or tool_call.
For a module, such as pi or pi::ui, it says what each item is for.
`pi ext guide` prints the guide to writing extensions.
`cargo doc -p pi-core --open`, in a crate from `pi ext new NAME`, opens all this in a browser.";

/// Returns the page of an item, or the overview. If there is no such item, the error has
/// suggestions.
pub fn look_up(item: Option<&str>) -> Result<String> {
    let item = item.unwrap_or_default().trim();
    if item.is_empty() {
        return Ok(format!("{}\n\n{NEXT_STEPS}", index::overview()));
    }
    let entries = index::entries();
    let query = Query::parse(item);
    let matches = query.find(&entries);
    if matches.best.is_empty() {
        bail!(
            "the library `pi` has no item `{}`. `pi ext doc` lists them all.{}",
            pi::text::excerpt(item, MAX_QUOTED_BYTES),
            suggest(query.name(), &entries)
        );
    }

    let mut text = if matches.best.len() > MAX_PAGES {
        format!(
            "Several items have this name. Ask for one by its path:{}",
            list(&matches.best)
        )
    } else {
        let pages: Vec<_> = matches.best.iter().map(|entry| page(entry)).collect();
        pages.join("\n\n---\n\n")
    };
    text += &section("Others of this name", &matches.others);
    Ok(text)
}

fn page(entry: &Entry) -> String {
    let name = entry.name();
    let is_in_prelude = entry.paths.contains(&vec!["pi", "prelude", name]);
    let note = if is_in_prelude {
        ", in the prelude"
    } else {
        ""
    };
    format!(
        "{} ({}{note})\n\n{}",
        entry.path,
        entry.kind,
        entry.page.trim_end()
    )
}

/// Lists the entries whose names are near to `name`, and those whose docs mention it.
fn suggest(name: &str, entries: &[Entry]) -> String {
    if name.is_empty() {
        return String::new();
    }
    let closest = pi::text::closest(name, entries.iter().map(|entry| entry.name()));
    let word = name.to_lowercase();
    let mut near = Vec::new();
    let mut longer = Vec::new();
    let mut mentions = Vec::new();
    for entry in entries {
        if closest.is_some_and(|closest| is_alike(closest, entry.name())) {
            near.push(entry);
        } else if entry.name().to_lowercase().contains(&word) {
            longer.push(entry);
        } else if entry.docs.to_lowercase().contains(&word) {
            mentions.push(entry);
        }
    }
    near.extend(longer);
    section("Near names", &near) + &section("Mentioned in the docs of", &mentions)
}

/// A heading with the first entries below it, or nothing if there are none.
fn section(heading: &str, entries: &[&Entry]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let (shown, rest) = entries.split_at(entries.len().min(MAX_SUGGESTIONS));
    let mut text = format!("\n\n{heading}:{}", list(shown));
    if !rest.is_empty() {
        text += &format!("\n    and {} more", rest.len());
    }
    text
}

fn list(entries: &[&Entry]) -> String {
    let mut text = String::new();
    for entry in entries {
        text += &format!("\n    {} ({}): {}", entry.path, entry.kind, entry.summary);
    }
    text
}
