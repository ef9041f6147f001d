//! The stock `pi`, where the tests can find it.

pi_cli::main! { name: "pi", extensions: [pi_extensions::standard], discovery: pi_cli::Discovery::AtStart }
