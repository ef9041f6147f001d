//! `pi ext doc`, and the same through the tool `extend`.

use std::collections::BTreeSet;

use crate::prelude::*;

#[track_caller]
fn doc(world: &World, item: &str) -> String {
    world.run(&["ext", "doc", item]).ok()
}

#[test]
fn the_overview_is_complete_and_needs_no_build() {
    let mut world = stock();
    world.variables.push(("PATH".into(), "".into()));
    world.file("../agent/extensions/broken.rs", "fn (");
    let overview = world.run(&["ext", "doc"]).ok();
    // The build script says so of a file that it cannot read, or a macro that it cannot expand.
    assert_lacks!(overview, "This index is incomplete");
    for part in [
        "pi::ui: ",
        "pi::testing: ",
        "#[tool]",
        "extension!",
        "ToolCall",
        "pi ext guide",
        "cargo doc -p pi-core",
    ] {
        assert_has!(overview, part);
    }
    assert_has!(
        doc(&world, "ui"),
        "struct Theme: A style for each `Role`.\n"
    );
}

#[test]
fn an_item_is_found_as_authors_write_it() {
    let world = stock();
    for (item, path) in [
        ("ctx.ask", "pi::Context::ask"),
        ("Context::ask", "pi::Context::ask"),
        ("ToolContext::ask", "pi::Context::ask"),
        ("ask()", "pi::Context::ask"),
        (
            "ctx.change_files(..).await?",
            "pi::ToolContext::change_files",
        ),
        ("add_tool", "pi::Context::add_tool"),
        ("tooloutput", "pi::ToolOutput"),
        ("Editor", "pi::ui::Editor"),
        (".stream", "pi::provider::Provider::stream"),
        ("ctx.ui().confirm", "pi::ui::Ui::confirm"),
        ("ui.select", "pi::ui::Ui::select"),
        ("pi::ui::View", "pi::ui::View"),
        ("tool", "pi::tool"),
        ("#[pi::tool(name = \"x\")]", "pi::tool"),
        ("pi::extension!", "pi::extension"),
        ("tool_call", "pi::events::ToolCall"),
        ("&mut ToolCall", "pi::events::ToolCall"),
        ("Settings<T>", "pi::Settings"),
        ("Role::Accent", "pi::ui::Role::Accent"),
        ("Test", "pi::testing::Test"),
        ("Line::from", "pi::ui::Line"),
    ] {
        let page = doc(&world, item);
        assert!(page.starts_with(&format!("{path} (")), "{item}: {page}");
    }
}

#[test]
fn a_page_has_the_declaration_the_docs_and_the_traits() {
    let world = stock();
    for (item, part) in [
        ("State", "    /// Locks the value.\n    pub fn lock(&self)"),
        ("State::lock", "which would be a deadlock"),
        ("State", "impl<T> Clone for State<T>"),
        ("Flags", "pub fn new(value: T) -> Self;"),
        ("ToolContext", "it has the methods of `pi::Context`"),
        (
            "Extractor",
            "    fn extract(source: &Self::Source) -> Result<Self>;",
        ),
        (
            "pi::ui::Role",
            "/// What stands out: `accent` in a theme file.\n    Accent,",
        ),
        ("tool_call", "or `&mut ToolCall` to change it"),
        ("tool_call", "It returns `Verdict` or `()`"),
        ("session_start", "`&SessionStart`, and not `&mut`"),
        ("session_start", "pub reason: SessionReason,"),
        ("Processes::spawn", "pi::environment::Command"),
        ("Line", "From the crate `ratatui_core`"),
        ("Command", "pi::Command (struct)"),
        ("Command", "pi::environment::Command (struct)"),
        ("new", "\n    pi::State::new (method): A state of its own"),
    ] {
        assert_has!(doc(&world, item), part);
    }
    let root = doc(&world, "pi");
    assert_has!(root, "pi::extension!(\"greeter\");");
    for rustdoc_only in ["# fn main", "standalone_crate", "macro@", "[`"] {
        assert_lacks!(root, rustdoc_only);
    }
}

#[test]
fn what_is_not_public_is_left_out() {
    let world = stock();
    for item in [
        "__private",
        "__here",
        "pi::agent::testing",
        "Event::INDEX",
        "Services",
        "pi::engine",
        "unwrap_doc",
    ] {
        assert_has!(world.run(&["ext", "doc", item]).failed(), "has no item");
    }
    assert_lacks!(doc(&world, "tool_call"), "INDEX");
}

#[test]
fn a_miss_fails_with_suggestions() {
    let world = stock();
    for (item, suggestion) in [
        ("ToolOuptut", "pi::ToolOutput (struct)"),
        ("Context::confirm", "pi::ui::Ui::confirm (method)"),
        ("min_len", "pi::params (attribute)"),
        ("::", "`pi ext doc` lists them all"),
        (")é<", "`pi ext doc` lists them all"),
    ] {
        let run = world.run(&["ext", "doc", item]);
        assert_eq!(run.status, Some(1), "{run:?}");
        assert_has!(run.stderr, suggestion);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = stock();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = world
        .command(&["ext", "doc"])
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_model_gets_the_same_without_a_question() {
    let world = stock();
    world.server.play([
        replies::call("extend", json!({ "action": "doc", "item": "ctx.ask" })),
        replies::call("extend", json!({ "action": "doc" })),
        replies::call("extend", json!({ "action": "doc", "item": "ToolOuptut" })),
        replies::say("ok"),
    ]);
    world.run(&["-p", "hi"]).ok();
    let messages = &world.server.last().json()["messages"];
    assert_eq!(messages[3]["content"], doc(&world, "ctx.ask").trim());
    assert_eq!(messages[5]["content"], doc(&world, "").trim());
    assert_has!(messages[7]["content"], "pi::ToolOutput (struct)");
}

/// The code in the guide's tables that names a type, a macro, a path or a call. A bare word in
/// lower case may as well be an option or a tool, so it counts only in a table of calls.
fn names_in_tables(guide: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut is_table_of_calls = false;
    for line in guide.lines() {
        if !line.starts_with('|') {
            is_table_of_calls = false;
            continue;
        }
        is_table_of_calls |= line.starts_with("| Call |");
        for (column, cell) in line.split(" | ").enumerate() {
            for code in cell.split('`').skip(1).step_by(2) {
                let is_type =
                    code.starts_with(char::is_uppercase) && code.contains(char::is_lowercase);
                let has_prefix = ["pi::", "#[pi::", "ctx."]
                    .iter()
                    .any(|prefix| code.starts_with(prefix));
                if is_type || has_prefix || (is_table_of_calls && column == 0) {
                    names.insert(code);
                }
            }
        }
    }
    names
}

#[test]
fn each_name_in_the_tables_of_the_guide_is_found() {
    let world = stock();
    let guide = concat!(
        include_str!("../../../docs/extensions.md"),
        include_str!("../../../docs/drawing.md")
    );
    let mut names = names_in_tables(guide);
    assert!(names.len() > 20, "{names:?}");
    for from_std in ["Some", "None", "T::default()"] {
        names.remove(from_std);
    }
    names.retain(|name| world.run(&["ext", "doc", name]).status != Some(0));
    assert!(names.is_empty(), "not found: {names:?}");
}
