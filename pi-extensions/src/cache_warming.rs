//! Keeps the provider's prompt cache from expiring during a long tool call or a pause, by repeating
//! the last request for one token. That costs money, so it is off unless `cacheWarming` is set.
//!
//! The figures are upstream Pi's.

use std::time::{Duration, Instant};

use pi::message::Usage;
use pi::prelude::*;
use pi::{CancellationToken, Extractor, Handler, Question};
use serde::Deserialize;

pi::extension!("cache-warming");

/// How long after the real request the cache is kept warm, in a run and after it.
const MAX_AGE_IN_RUN: Duration = Duration::from_secs(60 * 60);
const MAX_AGE_WHEN_IDLE: Duration = Duration::from_secs(30 * 60);
/// How likely an idle user is to go on before the cache would expire again.
const CHANCE_OF_USE_WHEN_IDLE: f64 = 0.15;
const MIN_SAVING_IN_DOLLARS: f64 = 0.05;
/// A request is repeated after this share of the cache's lifetime, and at least `MARGIN_SECONDS`
/// before it ends.
const SHARE_OF_LIFETIME: f64 = 0.9;
const MARGIN_SECONDS: f64 = 10.0;

#[pi::data]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Setting {
    Off,
    /// Only during a run.
    Streaming,
    /// Also between runs.
    Idle,
}

/// The model's `compat` options that matter here.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Compat {
    force_adaptive_thinking: bool,
}

/// Ends the warming for the last request.
#[derive(Default)]
struct Current(CancellationToken);

/// The handler is added only if it is wanted, because its event costs every request a little.
#[pi::on("session_start")]
fn start(_: &SessionStart, ctx: Context) -> Result<()> {
    let setting = ctx.config().get("cacheWarming")?.unwrap_or(Setting::Off);
    if setting != Setting::Off {
        ctx.add_handler(Handler::observe(move |request: &ContextWithSystem, ctx| {
            Box::pin(async move { follow(request, setting, ctx) })
        }))?;
    }
    Ok(())
}

// After each of these, the next request will not start as the last one did.

#[pi::on("session_compact")]
fn stop_after_compaction(_: &SessionCompact, current: State<Current>) {
    current.lock().0.cancel();
}

#[pi::on("session_tree")]
fn stop_after_move(_: &SessionTree, current: State<Current>) {
    current.lock().0.cancel();
}

#[pi::on("model_select")]
fn stop_for_other_model(_: &ModelSelect, current: State<Current>) {
    current.lock().0.cancel();
}

/// Begins to keep `request` warm, in place of the one before.
fn follow(request: &ContextWithSystem, setting: Setting, ctx: &Context) -> Result<()> {
    if ctx.parent().is_some() {
        return Ok(());
    }
    let cancel = CancellationToken::new();
    let current = State::<Current>::extract(ctx)?;
    let previous = std::mem::replace(&mut current.lock().0, cancel.clone());
    previous.cancel();

    let question = repetition(request, ctx)?;
    let context = ctx.clone();
    ctx.spawn(async move {
        let warming = keep_warm(question, setting, &context);
        if let Some(Err(error)) = cancel.run_until_cancelled(warming).await {
            context.ui().warn(format!(
                "the prompt cache could not be kept warm: {error:#}"
            ));
        }
        Ok(())
    })?;
    Ok(())
}

fn repetition(request: &ContextWithSystem, ctx: &Context) -> Result<Question> {
    let mut question = Question::from_messages(request.other_messages())
        .system_prompt(request.system_prompt())
        .tools(request.tools())
        .thinking(ctx.thinking_level())
        .cache_key(ctx.session()?.id())
        .max_tokens(1);
    question.model = ctx.model();
    if let Some(route) = ctx.route() {
        question = question.model(route.model).thinking(route.thinking);
    }
    Ok(question)
}

async fn keep_warm(question: Question, setting: Setting, ctx: &Context) -> Result<()> {
    let Some(model) = &question.model else {
        return Ok(());
    };
    let Some(interval) = interval(model, question.thinking) else {
        return Ok(());
    };
    let sent = Instant::now();
    loop {
        pi::tokio::time::sleep(interval).await;
        let Some(proposal) = propose(model, setting, sent.elapsed(), ctx) else {
            return Ok(());
        };
        if !ctx.decide_cache_warming(proposal).await? {
            return Ok(());
        }
        let reply = ctx.ask(question.clone()).await?;
        // Nothing was read from the cache, so either it has expired, or a later handler changes the
        // real requests and the repetition differs from them.
        if reply.usage.cache_read == 0 {
            return Ok(());
        }
    }
}

/// How often to repeat a request, or `None` if that would not keep it in the cache.
fn interval(model: &Model, thinking: ThinkingLevel) -> Option<Duration> {
    // Anthropic's cache is valid only for one thinking budget. A repetition cannot have that
    // budget, because a budget must be below the limit on the reply, which is one token.
    let compat = Compat::deserialize(&model.compat).unwrap_or_default();
    let has_budget = model.api == "anthropic-messages"
        && thinking != ThinkingLevel::Off
        && !compat.force_adaptive_thinking;
    let lifetime = *model.prompt_cache.get("short")?;
    if has_budget || lifetime <= MARGIN_SECONDS {
        return None;
    }
    let seconds = f64::min(lifetime * SHARE_OF_LIFETIME, lifetime - MARGIN_SECONDS);
    Duration::try_from_secs_f64(seconds).ok()
}

/// Weighs the cost of a repetition against its use. `None` if the setting or the request's age
/// rules one out.
fn propose(
    model: &Model,
    setting: Setting,
    age: Duration,
    ctx: &Context,
) -> Option<CacheWarmingDecision> {
    let mut chance_of_use = 1.0;
    if ctx.is_idle() {
        if setting != Setting::Idle || age > MAX_AGE_WHEN_IDLE {
            return None;
        }
        chance_of_use = CHANCE_OF_USE_WHEN_IDLE;
    }
    if age > MAX_AGE_IN_RUN {
        return None;
    }
    let usage = ctx.context_usage()?;
    // `Usage::new` takes the tokens of input, output, cache reads and cache writes, in that order.
    let price = |usage: Usage| model.cost.of(&usage).total;
    let hit = price(Usage::new(0, 0, usage.tokens, 0));
    let miss = if model.cost.cache_write > 0.0 {
        price(Usage::new(0, 0, 0, usage.tokens))
    } else {
        price(Usage::new(usage.tokens, 0, 0, 0))
    };
    let warming = price(Usage::new(0, 1, usage.tokens, 0));
    let saving = chance_of_use * (miss - hit) - warming;
    let should_warm = saving >= MIN_SAVING_IN_DOLLARS;
    Some(CacheWarmingDecision::new(
        warming,
        miss - hit,
        chance_of_use,
        should_warm,
    ))
}
