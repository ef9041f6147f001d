//! Seeded random conversations over every wire API. The server may refuse none of their requests.
//!
//! `PI_TEST_SEED=N` runs one seed alone.

mod streams;
mod tools;

use fastrand::Rng;
use pi::agent::Prompt;
use pi_tests::strict::Api;

use self::streams::Reply;
use crate::prelude::*;

pi::extension!("instructions");

#[pi::on("before_agent_start")]
fn add_instructions(event: &mut BeforeAgentStart) {
    if event.prompt.text().contains("rhyme") {
        event.system_prompt += "\nRhyme.";
    }
}

const SEEDS: u64 = 25;
const STEPS: usize = 30;

const APIS: [(Api, &str); 5] = [
    (Api::Anthropic, "anthropic-messages"),
    (Api::Completions, "openai-completions"),
    (Api::Responses, "openai-responses"),
    (Api::Google, "google-generative-ai"),
    (Api::Bedrock, "bedrock-converse-stream"),
];

#[derive(Debug, Clone, Copy)]
enum Step {
    Chat,
    Image,
    Instructions,
    Calls,
    ChangeApi,
    ChangeModel,
    ChangeThinking,
    ChangeTools,
    Compact,
    AbortStream,
    AbortCall,
    ProviderError,
    OnlyThinking,
}

/// A step that is listed twice is twice as likely.
const CHOICES: [Step; 16] = [
    Step::Chat,
    Step::Image,
    Step::Instructions,
    Step::Calls,
    Step::Calls,
    Step::Calls,
    Step::ChangeApi,
    Step::ChangeModel,
    Step::ChangeThinking,
    Step::ChangeTools,
    Step::ChangeTools,
    Step::Compact,
    Step::AbortStream,
    Step::AbortCall,
    Step::ProviderError,
    Step::OnlyThinking,
];

struct Conversation {
    test: Test,
    server: Server,
    rng: Rng,
    api: Api,
    provider: &'static str,
}

impl Conversation {
    async fn start(seed: u64) -> Result<Self> {
        let server = Server::start();
        server.handle(|request| {
            let api = Api::at(&request.path).expect("the path of a wire API");
            Reply::new(0).text("Done.").response(api)
        });
        // The seeds take turns by API, and then by whether the Claude models are recent ones.
        let binds_thinking = (seed as usize / APIS.len()).is_multiple_of(2);
        if !binds_thinking {
            server.waive(
                pi_tests::strict::Rule::ThinkingBinding,
                "older Claude models do not bind thinking",
            );
        }
        let mut providers = json!({});
        for (api, name) in APIS {
            let mut provider = server.provider(name);
            let reading = provider["models"][0].take();
            let small = json!({ "id": "small", "reasoning": true, "maxTokens": 1500 });
            provider["models"] = json!([reading, small, { "id": "gemini-2-plain" }]);
            if api == Api::Bedrock {
                // On Bedrock, a model's name tells its family.
                let claude = if binds_thinking {
                    "Claude Opus 5"
                } else {
                    "Claude Sonnet 4.5"
                };
                provider["models"][0]["name"] = json!(claude);
                provider["models"][1]["name"] = json!("Claude Haiku 4.5");
            }
            provider["compat"] =
                json!({ "maxTools": 128, "supportsMidConvoEffort": binds_thinking });
            providers[name] = provider;
        }
        let extensions = pi::extensions![
            pi_extensions::openai_completions,
            pi_extensions::anthropic_messages,
            pi_extensions::openai_responses,
            pi_extensions::google_generative_ai,
            pi_extensions::bedrock,
            probe,
            self
        ];
        let (api, provider) = APIS[seed as usize % APIS.len()];
        let test = Test::setup(extensions)
            .file(
                "../agent/models.json",
                json!({ "providers": providers }).to_string(),
            )
            .settings(json!({ "compaction": { "keepRecentTokens": 40 } }))
            .configure(|options| options.model = Some(format!("{provider}/m")))
            .start()
            .await?;
        for tool in tools::all() {
            test.context().add_tool(tool)?;
        }
        test.context().set_active_tools(tools::CALLED)?;
        let rng = Rng::with_seed(seed);
        Ok(Self {
            test,
            server,
            rng,
            api,
            provider,
        })
    }

    async fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Chat => self.chat("Say something.".into()).await?,
            Step::Instructions => self.chat("Say a rhyme.".into()).await?,
            Step::Image => {
                let mut prompt = Prompt::from(self.pick(&["Look.", "", " "]));
                prompt.images.push(Content::image(&pictures::dot())?);
                self.chat(prompt).await?;
            }
            Step::Calls => {
                let replies = [self.calls(), self.calls()];
                self.server
                    .play(replies.map(|reply| reply.response(self.api)));
                self.test.prompt("Use the tools.").await?;
            }
            Step::ChangeApi => {
                (self.api, self.provider) = self.pick(&APIS);
                self.select("m").await?;
            }
            Step::ChangeModel => {
                let id = self.pick(&["m", "m", "small", "gemini-2-plain"]);
                self.select(id).await?;
            }
            Step::ChangeThinking => {
                use ThinkingLevel::{High, Max, Minimal, Off};
                let level = self.pick(&[Off, Minimal, High, Max]);
                self.test.context().set_thinking_level(level).await?;
            }
            Step::ChangeTools => {
                let names = tools::choose(&mut self.rng);
                self.test.context().set_active_tools(names)?;
            }
            Step::Compact => {
                self.chat("Say something before the summary.".into())
                    .await?;
                // A short conversation has nothing to compact.
                let _ = self.test.context().compact(None).await;
            }
            Step::AbortStream => {
                // Blank text would give no event to abort at.
                let reply = self.reply().text("Calling.").call("echo", text("words"));
                let stream = reply.unfinished(self.api, &mut self.rng);
                self.abort_at(stream.ending(Ending::Stall), "message_update")
                    .await?;
            }
            Step::AbortCall => {
                self.test.context().set_active_tools(tools::CALLED)?;
                let reply = self
                    .reply()
                    .call("hang", json!({}))
                    .call("echo", text("late"));
                self.abort_at(reply.response(self.api), "tool_execution_update")
                    .await?;
            }
            Step::ProviderError => {
                let failure = match self.rng.u8(..4) {
                    0 => Response::failure(500, "overloaded"),
                    1 => Response::failure(403, "forbidden"),
                    2 => Response::failure(400, "prompt is too long"),
                    _ => self
                        .calls()
                        .unfinished(self.api, &mut self.rng)
                        .ending(Ending::Cut),
                };
                self.prompt_that_may_fail(failure).await;
            }
            Step::OnlyThinking => {
                let reply = Reply::new(self.rng.u32(..)).thinking();
                self.prompt_that_may_fail(reply.response(self.api)).await;
            }
        }
        Ok(())
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn reply(&mut self) -> Reply {
        let reply = Reply::new(self.rng.u32(..));
        if self.rng.bool() {
            reply.thinking()
        } else {
            reply
        }
    }

    fn calls(&mut self) -> Reply {
        let mut reply = self.reply().text(self.pick(&["Calling.", "\n\n", ""]));
        for _ in 0..self.rng.u8(1..4) {
            let name = self.pick(&["echo", "picture", "broken_picture", "silent", "missing"]);
            reply = reply.call(name, text(self.pick(&["words", "", "\r\n"])));
        }
        reply
    }

    async fn chat(&mut self, prompt: Prompt) -> Result<()> {
        let reply = self.reply().text("Something.");
        self.server.play([reply.response(self.api)]);
        assert_eq!(self.test.prompt(prompt).await?, "Something.");
        Ok(())
    }

    async fn prompt_that_may_fail(&self, response: Response) {
        self.server.play([response]);
        let _ = self.test.prompt("Try.").await;
    }

    async fn select(&self, id: &str) -> Result<()> {
        let context = self.test.context();
        let model = context
            .models()
            .find(self.provider, id)
            .expect("a listed model");
        context.set_model(model).await
    }

    /// Aborts a run at its first event of this type, or once the run has ended without one.
    async fn abort_at(&self, response: Response, kind: &str) -> Result<()> {
        self.server.play([response]);
        let before = self.test.events().len();
        self.test.agent().submit("Start.".into()).await?;
        let is_due = |event: &Value| event["type"] == kind || event["type"] == "agent_end";
        self.test
            .until(|test| test.events()[before..].iter().any(is_due))
            .await;
        self.test.agent().abort();
        self.test.agent().idle().await;
        Ok(())
    }
}

#[pi::test]
async fn no_request_of_a_random_conversation_is_refused() -> Result<()> {
    let seeds = match std::env::var("PI_TEST_SEED") {
        Ok(seed) => vec![seed.parse()?],
        Err(_) => Vec::from_iter(0..SEEDS),
    };
    // Only the first breach of each rule on each API is shown.
    let mut breached = Vec::new();
    let mut failures = Vec::new();
    for seed in seeds {
        let mut conversation = Conversation::start(seed).await?;
        for number in 0..STEPS {
            let step = conversation.pick(&CHOICES);
            let outcome = conversation.take(step).await;
            conversation.server.play([]);
            let api = conversation.api;
            let place = format!("seed {seed}, step {number} ({step:?}), {api:?}");
            let refusals = conversation.server.take_refusals();
            if refusals.is_empty()
                && let Err(error) = outcome
            {
                failures.push(format!("{place}: {error:#}"));
            }
            for refusal in refusals {
                if !breached.contains(&(api, refusal.rule)) {
                    breached.push((api, refusal.rule));
                    failures.push(format!("{place}: {refusal}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    Ok(())
}
