//! Extensions that need others, or run before or after them.

use pi::registry::Registry;

use crate::prelude::*;

mod base {
    pi::extension!("base");
}
mod other {
    pi::extension!("other");
}
mod user {
    pi::extension!("user", needs = ["base"]);
}
mod early {
    pi::extension!("early", needs = ["base"], before = ["base", "absent"]);
}
mod late {
    pi::extension!("late", after = ["user"], before = ["base"]);
}
mod slip {
    pi::extension!("slip", after = ["othre"]);
}

fn order(bundle: pi::Bundle) -> Result<String> {
    let registry = Registry::new(bundle)?;
    let names: Vec<_> = registry
        .extensions()
        .iter()
        .map(|extension| extension.name())
        .collect();
    Ok(names.join(" "))
}

#[test]
fn the_list_is_reordered_as_little_as_it_must_be() -> Result<()> {
    assert_eq!(
        order(pi::extensions![user, other, base])?,
        "base user other"
    );
    assert_eq!(
        order(pi::extensions![other, base, user, early])?,
        "other early base user"
    );
    Ok(())
}

#[test]
fn a_list_that_cannot_be_satisfied_is_refused() -> Result<()> {
    let missing = error_of(order(pi::extensions![user]));
    assert_has!(missing, "`user` (tests/tests/suite/dependencies.rs:");
    assert_has!(missing, "needs `base`, which is not in the list");
    assert_has!(
        error_of(order(pi::extensions![base, user, late])),
        "`base` must run after `late` must run after `user` must run after `base`"
    );
    assert_has!(
        Registry::new(pi::extensions![slip, other])?.clashes()[0],
        "did you mean `other`?"
    );
    Ok(())
}
