//! The stock `pi`.

pi_cli::main! {
    name: "pi",
    extensions: [pi_extensions::standard],
    discovery: pi_cli::Discovery::AtStart,
}
