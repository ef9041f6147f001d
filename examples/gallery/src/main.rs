//! An agent with the whole gallery. Each module is also an extension by itself: copy its file to
//! `.pi/extensions/`.

mod catch;
mod command_variables;
mod compaction;
mod editor_frame;
mod fallback;
mod footer;
mod git_log;
mod handoff;
mod interactive_shell;
mod modal_editor;
mod notify;
mod presets;
mod quick_prompts;
mod quiet_tools;
mod router;
mod side_panel;
mod snippet;
mod summary;
mod thinking_label;
mod turn_status;

pi_cli::main! {
    name: "gallery",
    extensions: [
        pi_cli::standard,
        catch,
        command_variables,
        compaction,
        editor_frame,
        fallback,
        footer,
        git_log,
        handoff,
        interactive_shell,
        modal_editor,
        notify,
        presets,
        quick_prompts,
        quiet_tools,
        router,
        side_panel,
        snippet,
        summary,
        thinking_label,
        turn_status,
    ],
}
