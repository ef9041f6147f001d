//! The commands of Pi's RPC protocol, and what each of them does.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, ensure};
use pi::agent::Prompt;
use pi::config::QueueMode;
use pi::events::InputSource;
use pi::message::Content;
use pi::model::ThinkingLevel;
use pi::{CommandContext, Delivery, ForkPosition};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Server, queries};

/// How much of an unknown command's name the error repeats.
const MAX_QUOTED_NAME_BYTES: usize = 80;

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Command {
    Prompt(Input),
    Steer(Input),
    FollowUp(Input),
    Abort,
    ClearQueue,
    NewSession {
        parent_session: Option<PathBuf>,
    },
    GetState,
    GetMessages,
    SetModel {
        provider: String,
        model_id: String,
    },
    CycleModel,
    GetAvailableModels,
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    CycleThinkingLevel,
    GetAvailableThinkingLevels,
    SetSteeringMode {
        mode: QueueMode,
    },
    SetFollowUpMode {
        mode: QueueMode,
    },
    Compact {
        custom_instructions: Option<String>,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    AbortRetry,
    Bash {
        command: String,
        exclude_from_context: Option<bool>,
    },
    AbortBash,
    GetSessionStats,
    ExportHtml {
        output_path: Option<PathBuf>,
    },
    SwitchSession {
        session_path: PathBuf,
    },
    Fork {
        entry_id: String,
    },
    Clone,
    GetForkMessages,
    GetEntries {
        since: Option<String>,
    },
    GetTree,
    GetLastAssistantText,
    SetSessionName {
        name: String,
    },
    GetCommands,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    message: String,
    images: Option<Vec<Content>>,
    streaming_behavior: Option<Delivery>,
}

impl Input {
    fn into_prompt(self, delivery: Option<Delivery>) -> Prompt {
        let mut prompt = Prompt::from(self.message);
        prompt.images = self.images.unwrap_or_default();
        prompt.source = InputSource::Rpc;
        prompt.delivery = delivery.or(self.streaming_behavior);
        prompt
    }
}

impl Command {
    pub fn parse(request: &Value) -> Result<Self> {
        let name = request["type"]
            .as_str()
            .context("a command is a JSON object with a `type`")?;
        let command = Self::deserialize(request)?;
        ensure!(
            !matches!(command, Self::Unknown),
            "Unknown command: {}",
            pi::text::excerpt(name, MAX_QUOTED_NAME_BYTES)
        );
        Ok(command)
    }

    pub fn replaces_session(&self) -> bool {
        matches!(
            self,
            Self::NewSession { .. } | Self::SwitchSession { .. } | Self::Fork { .. } | Self::Clone
        )
    }

    pub fn interrupts(&self) -> bool {
        matches!(self, Self::Abort | Self::AbortRetry | Self::AbortBash)
    }
}

/// The outcome of a command, with the `data` of its response if that has any.
pub type Outcome = Result<Option<Box<RawValue>>>;

fn data(value: impl Serialize) -> Outcome {
    Ok(Some(to_raw_value(&value)?))
}

impl Server {
    pub(super) async fn run(&self, command: Command, id: &Value) -> Outcome {
        let agent = &self.agent;
        let context = agent.context();
        match command {
            Command::Abort => {
                agent.abort();
                agent.idle().await;
            }
            Command::AbortRetry => agent.abort_retry(),
            Command::AbortBash => agent.abort_shell(),
            Command::SetSteeringMode { mode } => agent.tune(|tuning| tuning.steering_mode = mode),
            Command::SetFollowUpMode { mode } => agent.tune(|tuning| tuning.follow_up_mode = mode),
            Command::SetAutoCompaction { enabled } => {
                agent.tune(|tuning| tuning.auto_compaction = enabled);
            }
            Command::SetAutoRetry { enabled } => agent.tune(|tuning| tuning.auto_retry = enabled),
            Command::SetThinkingLevel { level } => context.set_thinking_level(level).await?,
            Command::SetSessionName { name } => {
                ensure!(!name.trim().is_empty(), "a session's name cannot be empty");
                context.set_session_name(&name).await?;
            }
            other => return self.run_with_data(other, id).await,
        }
        Ok(None)
    }

    /// Runs a command whose response has data.
    async fn run_with_data(&self, command: Command, id: &Value) -> Outcome {
        let agent = &self.agent;
        let context = agent.context();
        let session = context.session()?;
        match command {
            Command::Prompt(input) => {
                let disposition = agent.submit(input.into_prompt(None)).await?;
                data(json!({ "disposition": disposition }))
            }
            Command::Steer(input) => self.enqueue(input, Delivery::Steer).await,
            Command::FollowUp(input) => self.enqueue(input, Delivery::FollowUp).await,
            Command::ClearQueue => data(agent.take_queued()),

            Command::SetModel { provider, model_id } => {
                let model = context
                    .models()
                    .find(&provider, &model_id)
                    .ok_or_else(|| anyhow!("Model not found: {provider}/{model_id}"))?;
                context.set_model(model.clone()).await?;
                data(model)
            }
            Command::CycleModel => self.cycle_model().await,
            Command::GetAvailableModels => data(json!({ "models": context.models().available() })),
            Command::CycleThinkingLevel => match agent.cycle_thinking_level().await? {
                Some(level) => data(json!({ "level": level })),
                None => data(Value::Null),
            },
            Command::GetAvailableThinkingLevels => data(queries::thinking_levels(&context)),

            Command::Compact {
                custom_instructions,
            } => {
                if agent.is_running() {
                    context.abort()?;
                }
                data(context.compact(custom_instructions).await?)
            }
            Command::Bash {
                command,
                exclude_from_context,
            } => {
                let is_private = exclude_from_context.unwrap_or_default();
                let on_output = |delta: &str| self.records.write(&ShellUpdate { id, delta });
                data(agent.run_shell(command, is_private, on_output).await?)
            }

            Command::NewSession { parent_session } => {
                session_change(context.new_session(parent_session).await?)
            }
            Command::SwitchSession { session_path } => {
                session_change(context.switch_session(&session_path).await?)
            }
            Command::Clone => {
                let leaf = session
                    .leaf_id()
                    .context("the session is empty, so there is nothing to clone")?;
                session_change(context.fork(&leaf, ForkPosition::At).await?)
            }
            Command::Fork { entry_id } => fork(&context, &entry_id).await,
            Command::ExportHtml { output_path } => {
                let page = crate::export_html(session, context.cwd(), output_path.as_deref())?;
                data(json!({ "path": page.to_string_lossy() }))
            }

            Command::GetState => data(queries::state(agent, &context, session)),
            Command::GetMessages => data(json!({ "messages": session.messages() })),
            Command::GetSessionStats => data(queries::stats(&context, session)),
            Command::GetForkMessages => data(queries::fork_messages(session)),
            Command::GetEntries { since } => {
                let entries = session.stored_entries(since.as_deref())?;
                data(json!({ "entries": entries, "leafId": session.leaf_id() }))
            }
            Command::GetTree => Ok(Some(queries::tree(session)?)),
            Command::GetLastAssistantText => data(json!({ "text": session.last_answer() })),
            Command::GetCommands => data(queries::commands(&context)),
            // `run` has handled the others.
            _ => Ok(None),
        }
    }

    async fn enqueue(&self, input: Input, delivery: Delivery) -> Outcome {
        let prompt = input.into_prompt(Some(delivery));
        let disposition = self.agent.enqueue(prompt).await?;
        data(json!({ "disposition": disposition }))
    }

    async fn cycle_model(&self) -> Outcome {
        let context = self.agent.context();
        let forward = true;
        let Some(model) = self.agent.cycle_model(forward).await? else {
            return data(Value::Null);
        };
        data(json!({
            "model": model,
            "thinkingLevel": context.thinking_level(),
            "isScoped": !context.scoped_models().is_empty(),
        }))
    }
}

async fn fork(context: &CommandContext, entry_id: &str) -> Outcome {
    let entry = context.session()?.entry(entry_id);
    let message = entry.and_then(|entry| entry.message());
    let text = message.map(|message| message.text());
    match context.fork(entry_id, ForkPosition::Before).await? {
        Some(_) => data(json!({ "text": text, "cancelled": false })),
        None => data(json!({ "cancelled": true })),
    }
}

/// Answers a command that replaces the session. There is no `new_context` if an extension has
/// cancelled the change.
fn session_change(new_context: Option<CommandContext>) -> Outcome {
    data(json!({ "cancelled": new_context.is_none() }))
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "bash_execution_update")]
struct ShellUpdate<'a> {
    #[serde(skip_serializing_if = "Value::is_null")]
    id: &'a Value,
    delta: &'a str,
}
