//! Brings a list of extensions into an order that satisfies their `needs`, `before` and `after`.

use anyhow::{Result, bail};

use super::Extension;
use crate::plain::text;

/// An extension that has to run before an earlier one moves up to just in front of it. All others
/// keep their order.
pub fn arrange(
    listed: &[&'static Extension],
    warnings: &mut Vec<String>,
) -> Result<Vec<&'static Extension>> {
    for extension in listed {
        check_names(extension, listed, warnings)?;
    }
    let mut arranged = Vec::with_capacity(listed.len());
    for extension in listed {
        place(extension, listed, &mut Vec::new(), &mut arranged)?;
    }
    Ok(arranged)
}

fn check_names(
    extension: &Extension,
    listed: &[&Extension],
    warnings: &mut Vec<String>,
) -> Result<()> {
    let names = || listed.iter().map(|other| other.name);
    let origin = || {
        format!(
            "the extension `{}` ({})",
            extension.name, extension.location
        )
    };
    let is_missing = |name: &&&str| !names().any(|listed| listed == **name);

    if let Some(needed) = extension.needs.iter().find(is_missing) {
        let advice = match text::closest(needed, names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "add it".into(),
        };
        bail!(
            "{} needs `{needed}`, which is not in the list: {advice}",
            origin()
        );
    }
    // The extension that an order names need not be there, so only a near miss is suspicious.
    for name in extension
        .before
        .iter()
        .chain(extension.after)
        .filter(is_missing)
    {
        if let Some(meant) = text::closest(name, names()) {
            warnings.push(format!(
                "{} is ordered by `{name}`, which is not in the list: did you mean `{meant}`?",
                origin()
            ));
        }
    }
    Ok(())
}

fn must_precede(first: &Extension, second: &Extension) -> bool {
    // An extension runs after those that it needs, unless it says otherwise.
    let is_needed_first =
        second.needs.contains(&first.name) && !second.before.contains(&first.name);
    is_needed_first || first.before.contains(&second.name) || second.after.contains(&first.name)
}

/// Adds `extension` after all that must precede it. `waiting` holds those that wait for it in turn.
fn place(
    extension: &'static Extension,
    listed: &[&'static Extension],
    waiting: &mut Vec<&'static str>,
    arranged: &mut Vec<&'static Extension>,
) -> Result<()> {
    if arranged.contains(&extension) {
        return Ok(());
    }
    if let Some(start) = waiting.iter().position(|name| *name == extension.name) {
        bail!(
            "the extensions cannot be put in order: `{}` must run after `{}`",
            waiting[start..].join("` must run after `"),
            extension.name
        );
    }

    waiting.push(extension.name);
    for other in listed {
        if must_precede(other, extension) {
            place(other, listed, waiting, arranged)?;
        }
    }
    waiting.pop();
    arranged.push(extension);
    Ok(())
}
