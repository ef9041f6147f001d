//! The standard extensions alone.

pi_cli::main! { name: "plain", extensions: [pi_cli::standard] }
