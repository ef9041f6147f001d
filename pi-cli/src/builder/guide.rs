//! `pi ext guide`: the manual and the gallery, which are packed with the framework's source.

use anyhow::{Result, bail};

use super::framework;

/// The pages that every author of an extension needs.
const MAIN_PAGES: [&str; 3] = ["extensions", "events", "drawing"];
const MANUAL: (&str, &str) = ("docs/", ".md");
const GALLERY: (&str, &str) = ("examples/gallery/src/", ".rs");

/// Returns the name and the text of each file that has this folder and suffix.
fn pages((folder, suffix): (&'static str, &'static str)) -> Vec<(&'static str, &'static str)> {
    let mut pages = Vec::new();
    for (path, text) in framework::files() {
        let name = path
            .strip_prefix(folder)
            .and_then(|file| file.strip_suffix(suffix));
        if let Some(name) = name
            && name != "main"
        {
            pages.push((name, text));
        }
    }
    pages
}

fn contents() -> String {
    let names = |part| {
        let names: Vec<_> = pages(part).iter().map(|(name, _)| *name).collect();
        names.join(", ")
    };
    format!(
        "Pages of the manual: {}.\nExtensions of the gallery: {}.",
        names(MANUAL),
        names(GALLERY)
    )
}

/// Returns one page of the manual or file of the gallery, or else the main pages.
pub fn look_up(wanted: Option<&str>) -> Result<String> {
    let Some(wanted) = wanted else {
        let main = MAIN_PAGES.map(|page| framework::file(&format!("docs/{page}.md")));
        return Ok(format!(
            "{}\n`pi ext guide NAME` prints one of these.\n{}",
            main.join("\n"),
            contents()
        ));
    };
    let wanted = wanted
        .trim_end_matches(".md")
        .trim_end_matches(".rs")
        .replace('-', "_");
    for (name, text) in [pages(MANUAL), pages(GALLERY)].concat() {
        if name == wanted {
            return Ok(text.into());
        }
    }
    bail!("the guide has no `{wanted}`.\n{}", contents())
}
