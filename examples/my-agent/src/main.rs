//! A distribution: the standard extensions and the examples, in one binary.

// A dependency that the list below does not name would be left out without a word.
#![deny(unused_crate_dependencies)]

pi_cli::main! {
    name: "my-agent",
    extensions: [
        pi_extensions::standard,
        code_stats,
        tool_timer,
        context_command,
        local_provider,
        http_search,
        changed_files,
        status_card,
        questionnaire,
    ],
}
