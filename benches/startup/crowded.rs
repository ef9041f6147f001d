//! The standard extensions, and 1,000 inactive tools and 1,000 handlers.

mod crowd {
    pi::extension!("crowd");
    include!(concat!(env!("OUT_DIR"), "/crowd.rs"));
}

pi_cli::main! { name: "crowded", extensions: [pi_cli::standard, crowd] }
