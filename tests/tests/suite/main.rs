//! One test binary, because linking is most of what a second would cost.

mod acp;
mod agent;
mod arguments;
mod builder;
mod children;
mod cli;
mod cloud;
mod commands;
mod compaction;
mod config;
mod context;
mod conversations;
mod credentials;
mod deadlocks;
mod dependencies;
mod effects;
mod environment;
mod errors;
mod events;
mod export;
mod exposure;
mod ext_doc;
mod extensions;
mod faults;
mod floors;
mod frontends;
mod https;
mod images;
mod local_servers;
mod logging;
mod logins;
mod mcp_server;
mod moving;
mod order;
mod providers;
mod recovery;
mod refusals;
mod released;
mod renderers;
mod routing;
mod rpc;
mod runner;
mod schemas;
mod secrets;
mod sessions;
mod shared;
mod tls;
mod tools;
mod tui;
mod unknown_arguments;
mod wire;
mod wrappers;

/// The code in the README and the docs, as `build.rs` gathers it.
#[forbid(unsafe_code)]
mod docs {
    include!(concat!(env!("OUT_DIR"), "/docs.rs"));
}

/// What nearly every test uses.
mod prelude {
    pub use pi::prelude::*;
    pub use pi::testing::{Test, call, fail, say};
    pub use pi_tests::server::{Ending, Response, Server};
    pub use pi_tests::world::{World, json_lines};
    pub use pi_tests::{assert_has, assert_lacks, error_of, eventually, pictures, probe, replies};

    pub const TRANSIENT: pi::provider::ErrorKind =
        pi::provider::ErrorKind::Transient { retry_after: None };

    /// A world for the binary in `src/agent`.
    pub fn world() -> World {
        World::new(env!("CARGO_BIN_EXE_test-agent"))
    }

    /// A world for the stock binary, which builds the extensions that it finds.
    pub fn stock() -> World {
        World::new(env!("CARGO_BIN_EXE_test-stock"))
    }

    /// The arguments of `echo`.
    pub fn text(text: &str) -> Value {
        json!({ "text": text })
    }

    pub trait Shorthands {
        /// Has one exchange, in which the model gives this answer.
        async fn chat(&self, prompt: &str, answer: &str) -> Result<()>;
        /// The text of each message that the model would get now.
        fn history(&self) -> Vec<String>;
        /// The id of the entry whose message has this text.
        fn entry_id(&self, text: &str) -> String;
        /// Whether the front end has got an event of this type.
        fn has_seen(&self, kind: &str) -> bool;
    }

    impl Shorthands for Test {
        async fn chat(&self, prompt: &str, answer: &str) -> Result<()> {
            self.replies([say(answer)]).prompt(prompt).await.map(drop)
        }

        fn history(&self) -> Vec<String> {
            self.context()
                .session()
                .unwrap()
                .messages()
                .iter()
                .map(|message| message.text())
                .collect()
        }

        fn entry_id(&self, text: &str) -> String {
            let entries = self.context().session().unwrap().entries();
            entries
                .iter()
                .find(|entry| entry.message().is_some_and(|one| one.text() == text))
                .unwrap()
                .id
                .clone()
        }

        fn has_seen(&self, kind: &str) -> bool {
            self.events().iter().any(|event| event["type"] == kind)
        }
    }
}
