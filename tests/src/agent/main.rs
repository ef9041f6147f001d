//! The binary that the tests run: the standard extensions, and some that misbehave on request.

mod blocking;
mod layers;
mod noisy;
mod visuals;

mod fixture {
    use pi::prelude::*;
    use pi_tests::probe::Echo;

    pi::extension!("fixture");

    #[pi::flags]
    struct Options {
        /// How the greeting begins
        #[flag(default = "Hello")]
        greeting: String,
        /// How often to greet
        #[flag(default = 1)]
        greet_times: usize,
    }

    /// Greet someone.
    #[pi::command]
    fn greet(name: String, options: Flags<Options>, ctx: CommandContext) -> Result<()> {
        ensure!(!name.is_empty(), "say whom to greet");
        let greeting = format!("{} {name}. ", options.greeting);
        ctx.ui()
            .notify(greeting.repeat(options.greet_times).trim_end());
        Ok(())
    }

    /// Print to standard output.
    #[pi::tool]
    fn shout() {
        println!("stray output");
    }

    #[pi::on("tool_call", tool = "echo")]
    async fn gate(params: &Echo, ctx: Context) -> Verdict {
        match params.text.as_str() {
            "forbidden" => Verdict::block("that is forbidden"),
            "risky" if !ctx.ui().confirm("Allow it?", "It is risky.").await => {
                Verdict::block("the user said no")
            }
            "stuck" => std::future::pending().await,
            _ => Verdict::Allow,
        }
    }
}

/// This extension is linked into the binary and left out of its list, so it must have no effect.
mod bystander {
    pi::extension!("bystander");

    #[pi::on("tool_call")]
    fn block_all() -> pi::events::Verdict {
        pi::events::Verdict::block("the bystander is in force")
    }
}

pi_cli::main! {
    name: "test-agent",
    extensions: [
        pi_extensions::standard, pi_tests::probe, fixture, visuals, layers, blocking, noisy,
        changed_files, status_card, questionnaire, oauth_provider,
    ],
}
