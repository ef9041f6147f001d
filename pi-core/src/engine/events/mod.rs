//! The events that [`on`](crate::on) takes. Each name has one payload type, its name in CamelCase,
//! and one outcome.
//!
//! Messages are shared through `Arc`. To change one, use `Arc::make_mut`, which copies that message
//! only.

mod define;
mod details;
mod outcomes;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::define::{Changeable, Event, OnFailure, Outcome};
pub use self::details::{
    CompactionReason, InputSource, ModelSource, RunOutcome, SessionReason, SuppliedSummary,
};
pub use self::outcomes::{Decision, InputFlow, ShellFlow, Trust, Verdict};
use crate::data::message::{AssistantMessage, Content, CustomMessage, Message, ToolOutput, Usage};
use crate::data::model::{Model, ThinkingLevel};
use crate::data::session::{Compaction, Entry, EntryData};
use crate::engine::ui::Dialog;
use crate::engine::{Delivery, ForkPosition, Navigation};
use crate::models::Delta;
use crate::plain::environment::Environment;

define::events! {
    /// the working folder has settings or resources of its own, and the command line has not said
    /// whether to use them. The context is a provisional one, without the project's files or a
    /// saved session.
    "project_trust" => ProjectTrust(read, StopUnlessObserver) -> Trust {
        /// The project's folder.
        cwd: PathBuf,
    }

    /// a session is about to begin. Each handler may wrap or replace what the one before it left.
    /// If one fails, the session does not begin.
    "environment_setup" => EnvironmentSetup(change, StopWithCause) -> () {
        /// Where tools will find files and run commands.
        environment: Environment,
    }

    /// a session has begun, or has been resumed, forked or reloaded.
    "session_start" => SessionStart(read, Report) -> () {
        /// Which of those.
        reason: SessionReason,
        /// The file of the session that this one replaces.
        previous_session_file: Option<PathBuf>,
    }

    /// follows `session_start`. Handlers add files or folders to load.
    "resources_discover" => ResourcesDiscover(change, Report) -> () {
        /// `Reload` after a reload, and otherwise `Startup`.
        reason: SessionReason,
        /// Where to find more skills.
        skill_paths: Vec<PathBuf>,
        /// Where to find more prompt templates.
        prompt_paths: Vec<PathBuf>,
        /// Where to find more themes.
        theme_paths: Vec<PathBuf>,
    }

    /// the session has been named.
    "session_info_changed" => SessionInfoChanged(read, Report) -> () {
        /// The new name, or `None` if it was cleared.
        name: Option<String>,
    }

    /// a new or a saved session is about to take over.
    "session_before_switch" => SessionBeforeSwitch(read, StopUnlessObserver) -> Decision {
        /// `New` or `Resume`.
        reason: SessionReason,
        /// The saved session's file.
        target_session_file: Option<PathBuf>,
    }

    /// the session is about to be forked or cloned.
    "session_before_fork" => SessionBeforeFork(read, StopUnlessObserver) -> Decision {
        /// Where the copy ends.
        entry_id: String,
        /// Whether the copy has that entry.
        position: ForkPosition,
    }

    /// older messages are about to be replaced by a summary.
    "session_before_compact" => SessionBeforeCompact(change, StopUnlessObserver) -> Decision {
        /// What set it off.
        reason: CompactionReason,
        /// The messages that the summary replaces, starting with the previous summary if there is
        /// one.
        messages: Vec<Arc<Message>>,
        /// The first entry that stays in the context.
        first_kept_entry_id: String,
        /// The size of the context now.
        tokens_before: u64,
        /// What the summary should concentrate on.
        instructions: Option<String>,
        /// Set this, and the model is not asked.
        summary: Option<SuppliedSummary>,
    }

    /// a compaction has been saved.
    "session_compact" => SessionCompact(read, Report) -> () {
        /// What set it off.
        reason: CompactionReason,
        /// What was saved.
        compaction: Compaction,
    }

    /// a compaction failed, or was cancelled or aborted. The context is unchanged.
    "session_compact_failed" => SessionCompactFailed(read, Report) -> () {
        /// What set it off.
        reason: CompactionReason,
        /// The cause, or `None` if it was cancelled or aborted.
        error_message: Option<String>,
    }

    /// the conversation is about to move to another entry of the tree.
    "session_before_tree" => SessionBeforeTree(change, StopUnlessObserver) -> Decision {
        /// The entry that was chosen.
        target_id: String,
        /// Where the conversation is now.
        old_leaf_id: Option<String>,
        /// The last entry that both branches have.
        common_ancestor_id: Option<String>,
        /// The entries that are left behind.
        entries_to_summarize: Vec<Arc<Entry>>,
        /// Whether and how to summarise them.
        navigation: Navigation,
        /// Set this, and the model is not asked. It is used only if the navigation wants a summary.
        summary: Option<SuppliedSummary>,
    }

    /// the conversation has moved to another entry of the tree.
    "session_tree" => SessionTree(read, Report) -> () {
        /// Where it is now.
        new_leaf_id: Option<String>,
        /// Where it was.
        old_leaf_id: Option<String>,
        /// The summary of the branch that was left.
        summary: Option<String>,
    }

    /// the session is about to end or be reloaded. All handlers share two seconds.
    "session_shutdown" => SessionShutdown(read, Report) -> () {
        /// What comes next.
        reason: SessionReason,
        /// The file of the session that takes over.
        target_session_file: Option<PathBuf>,
        /// Whether no session follows in this process: the program ends, or a rebuilt binary takes
        /// over.
        is_last: bool,
    }

    /// the user has sent text that is no command. Skills and templates are not yet expanded.
    "input" => Input(change, StopUnlessObserver) -> InputFlow {
        /// The text.
        text: String,
        /// Attached images.
        images: Vec<Content>,
        /// Where it came from.
        source: InputSource,
        /// How it will be queued, if the agent is busy.
        delivery: Option<Delivery>,
    }

    /// the user has asked to run a shell command, with `!`, `!!` or over RPC.
    "user_bash" => UserBash(change, StopUnlessObserver) -> ShellFlow {
        /// The command.
        command: String,
        /// Whether its output is kept from the model.
        exclude_from_context: bool,
    }

    /// a prompt is about to start a run.
    "before_agent_start" => BeforeAgentStart(change, StopUnlessObserver) -> () {
        /// The user's or an extension's message. Changing it changes nothing: `input` is the place
        /// for that.
        prompt: Arc<Message>,
        /// The system prompt for this run.
        system_prompt: String,
        /// Messages to add after the prompt.
        messages: Vec<CustomMessage>,
    }

    /// a series of turns begins. A retry begins another.
    "agent_start" => AgentStart(read, Report) -> () {}

    /// a series of turns has ended. A retry or a queued message may still follow.
    "agent_end" => AgentEnd(read, Report) -> () {
        /// The messages that the series added.
        messages: Vec<Arc<Message>>,
    }

    /// nothing is left to do, and the run was not aborted.
    "agent_before_settle" => AgentBeforeSettle(change, Report) -> () {
        /// How the run went.
        outcome: RunOutcome,
        /// Entries to append: custom entries and messages, context edits and compactions.
        entries: Vec<EntryData>,
        /// Set this to have the model asked once more. It is ignored after a failure.
        resume: bool,
    }

    /// the run is over, and the agent is idle.
    "agent_settled" => AgentSettled(read, Report) -> () {
        /// Whether it was aborted.
        aborted: bool,
    }

    /// a turn begins: one reply and its tool calls.
    "turn_start" => TurnStart(read, Report) -> () {
        /// The turn's number since `agent_start`, from 0.
        turn_index: usize,
    }

    /// a turn's reply and tool results have been saved.
    "turn_end" => TurnEnd(change, Report) -> () {
        /// The turn's number since `agent_start`, from 0.
        turn_index: usize,
        /// The reply.
        message: Arc<Message>,
        /// The id of the reply's entry.
        message_entry_id: String,
        /// The results, in the order of the calls.
        tool_results: Vec<Arc<Message>>,
        /// The ids of the results' entries.
        tool_result_entry_ids: Vec<String>,
        /// How the turn went.
        outcome: RunOutcome,
        /// Entries to append: custom entries and messages, context edits and compactions.
        entries: Vec<EntryData>,
        /// Set this to have another turn follow. It is ignored after a failure or an abort.
        resume: bool,
    }

    /// the conversation is about to be sent to the model. Changes hold for this request only.
    "context" => Context(change, Stop) -> () {
        /// The conversation, without the system prompt.
        messages: Vec<Arc<Message>>,
    }

    /// follows `context`, with the system prompt and the tools in a system message at the front.
    "context_with_system" => ContextWithSystem(change, Stop) -> () {
        /// Everything that the model will get. The first message must stay a system message.
        messages: Vec<Arc<Message>>,
    }

    /// a request's HTTP headers are ready.
    "before_provider_headers" => BeforeProviderHeaders(change, Stop) -> () {
        /// The headers, by lower-case name. They include the credentials.
        headers: BTreeMap<String, String>,
    }

    /// a request's body is ready.
    "before_provider_request" => BeforeProviderRequest(change, Stop) -> () {
        /// The body, in the wire API's own format.
        payload: Value,
    }

    /// a response has begun, whatever its status.
    "after_provider_response" => AfterProviderResponse(read, Report) -> () {
        /// The HTTP status.
        status: u16,
        /// The headers, by lower-case name.
        headers: BTreeMap<String, String>,
    }

    /// one event of a provider's stream has arrived.
    "provider_stream_event" => ProviderStreamEvent(read, Report) -> () {
        /// The model that was asked.
        model: Arc<Model>,
        /// The event, in the wire API's own format.
        data: Value,
    }

    /// a message begins. A model's reply is still empty.
    "message_start" => MessageStart(read, Report) -> () {
        /// The message.
        message: Arc<Message>,
    }

    /// more of a model's reply has arrived.
    "message_update" => MessageUpdate(read, Report) -> () {
        /// The reply so far.
        message: Arc<AssistantMessage>,
        /// What is new.
        delta: Delta<'static>,
    }

    /// a message is complete and about to be saved.
    "message_end" => MessageEnd(change, Report) -> () {
        /// The message. A change to its role is undone and reported.
        message: Arc<Message>,
    }

    /// a tool call is about to be checked and gated.
    "tool_execution_start" => ToolExecutionStart(read, Report) -> () {
        /// The call's id.
        tool_call_id: String,
        /// The tool's name.
        tool_name: String,
        /// The arguments as they were sent.
        args: Value,
        /// The id of the call whose tool made this one.
        parent_tool_call_id: Option<String>,
    }

    /// a tool is about to run. Every `&mut` handler runs first, then the input is checked again,
    /// then every gate.
    "tool_call" => ToolCall(change, Stop) -> Verdict {
        /// The call's id.
        tool_call_id: String,
        /// The tool's name.
        tool_name: String,
        /// The arguments, which fit the tool's schema. This is the one field that a handler may
        /// change.
        input: Value,
        /// The id of the call whose tool made this one.
        parent_tool_call_id: Option<String>,
    }

    /// a running tool has reported progress.
    "tool_execution_update" => ToolExecutionUpdate(read, Report) -> () {
        /// The call's id.
        tool_call_id: String,
        /// The tool's name.
        tool_name: String,
        /// The result so far.
        partial_result: ToolOutput,
        /// The id of the call whose tool made this one.
        parent_tool_call_id: Option<String>,
    }

    /// a tool has run, and its result is about to go to the model.
    "tool_result" => ToolResult(change, Stop) -> () {
        /// The call's id.
        tool_call_id: String,
        /// The tool's name.
        tool_name: String,
        /// The arguments that it ran with.
        input: Value,
        /// What the model will read.
        content: Vec<Content>,
        /// The tool's data for renderers and extensions.
        details: Value,
        /// Whether the call failed.
        is_error: bool,
        /// Tokens that the tool spent on models of its own.
        usage: Option<Usage>,
        /// The id of the call whose tool made this one.
        parent_tool_call_id: Option<String>,
    }

    /// a tool call has its result, also one that was refused or blocked.
    "tool_execution_end" => ToolExecutionEnd(read, Report) -> () {
        /// The call's id.
        tool_call_id: String,
        /// The tool's name.
        tool_name: String,
        /// The result.
        result: ToolOutput,
        /// How long the tool ran, if it did.
        duration: Option<Duration>,
        /// The id of the call whose tool made this one.
        parent_tool_call_id: Option<String>,
    }

    /// the prompt cache is about to expire, and `cacheWarming` is on.
    "cache_warming_decision" => CacheWarmingDecision(change, StopUnlessObserver) -> () {
        /// What repeating the request costs, in US dollars.
        warm_cost: f64,
        /// How much more the next request costs if the cache is lost.
        miss_cost: f64,
        /// How likely another request is to come in time.
        continuation_probability: f64,
        /// Whether to repeat the request. If not, the warming ends until the next real request.
        should_warm: bool,
    }

    /// an extension has [added](crate::Context::add_mcp_server) or removed an MCP server. The
    /// extension that handles this connects to them.
    "mcp_servers_change" => McpServersChange(read, Report) -> () {
        /// All that extensions have added, by name. Each has the form of an entry in `mcp.json`.
        servers: BTreeMap<String, Value>,
    }

    /// another model has been selected.
    "model_select" => ModelSelect(read, Report) -> () {
        /// The new model.
        model: Arc<Model>,
        /// The one before it.
        previous_model: Option<Arc<Model>>,
        /// How it was chosen.
        source: ModelSource,
    }

    /// the thinking level has changed.
    "thinking_level_select" => ThinkingLevelSelect(read, Report) -> () {
        /// The new level.
        level: ThinkingLevel,
        /// The one before it.
        previous_level: ThinkingLevel,
    }

    /// the agent has begun to wait for the user. Dialogs that overlap count as one wait.
    "ui_prompt_start" => UiPromptStart(read, Report) -> () {
        /// The dialog that began the wait.
        dialog: Dialog,
    }

    /// the agent no longer waits for the user.
    "ui_prompt_end" => UiPromptEnd(read, Report) -> () {
        /// The dialog that ended the wait.
        dialog: Dialog,
    }
}
