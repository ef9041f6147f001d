//! A call that would wait for itself gives an error, or works.

use std::sync::Arc;
use std::time::Duration;

use pi::model::{Credential, OAuth, Tokens};
use pi::tokio::sync::Notify;

use crate::prelude::*;

mod selfish {
    use crate::prelude::*;

    pi::extension!("selfish");

    /// Compact and wait for it.
    #[pi::tool]
    async fn compact(_: (), ctx: Context) -> Result<()> {
        pi::tokio::task::yield_now().await;
        ctx.compact(None).await.map(drop)
    }

    /// The same on a thread of its own.
    #[pi::tool]
    fn compact_blocking(_: (), ctx: Context) -> Result<()> {
        pi::tokio::runtime::Handle::current()
            .block_on(ctx.compact(None))
            .map(drop)
    }

    /// Lock the state twice.
    #[pi::tool]
    async fn lock_twice(_: (), count: State<u8>) -> u8 {
        *count.lock() + *count.lock()
    }

    /// Update stored data within its own update.
    #[pi::tool]
    async fn update_twice(_: (), count: Stored<u8>) -> Result<()> {
        count.update(|_| count.update(|_| ()))?
    }

    #[pi::on("agent_settled")]
    async fn after_run(_: &pi::events::AgentSettled, ctx: Context) -> Result<()> {
        ctx.compact(None).await.map(drop)
    }
}

#[pi::test]
async fn waiting_for_ones_own_run_or_lock_is_an_error() -> Result<()> {
    let test = Test::start(pi::extensions![selfish]).await?;
    for (tool, complaint) in [
        ("compact", "cannot wait for this"),
        ("compact_blocking", "cannot wait for this"),
        ("lock_twice", "`State<u8>` was locked twice"),
        ("update_twice", "updated within its own update"),
    ] {
        assert_has!(test.call(tool, json!({})).await?.to_text(), complaint);
    }
    assert_has!(
        test.errors()[0],
        "agent_settled: a tool or a handler cannot wait"
    );
    Ok(())
}

/// A login whose renewal lasts until the test ends it.
#[derive(Clone, Default)]
struct SlowRenewal {
    has_begun: Arc<Notify>,
    may_end: Arc<Notify>,
}

impl OAuth for SlowRenewal {
    fn login(&self, _: Context) -> pi::BoxFuture<'_, Result<Tokens>> {
        Box::pin(async {
            Ok(Tokens::new(
                "from-the-login",
                "refresh",
                Duration::from_secs(3600),
            ))
        })
    }

    fn refresh(&self, _: Tokens) -> pi::BoxFuture<'_, Result<Tokens>> {
        Box::pin(async {
            self.has_begun.notify_one();
            self.may_end.notified().await;
            Ok(Tokens::new(
                "from-the-renewal",
                "refresh",
                Duration::from_secs(3600),
            ))
        })
    }
}

#[pi::test]
async fn a_login_during_a_renewal_waits_for_it_and_wins() -> Result<()> {
    let test = Test::start(pi::extensions![probe]).await?;
    let ctx = test.context();
    let renewal = SlowRenewal::default();
    ctx.add_provider(Provider::new("slow").oauth(renewal.clone()))?;
    ctx.models()
        .save_credential("slow", Some(Credential::Login(Tokens::default())))?;
    let log_in = async {
        renewal.has_begun.notified().await;
        assert_has!(
            error_of(ctx.models().save_credential("slow", None)),
            "being renewed"
        );
        let logging_in = ctx.models().log_in("slow", (*ctx).clone());
        let end_renewal = async { renewal.may_end.notify_one() };
        let (logged_in, ()) = pi::tokio::join!(biased; logging_in, end_renewal);
        logged_in
    };
    pi::tokio::try_join!(ctx.models().api_key("slow"), log_in)?;
    assert_eq!(
        ctx.models().api_key("slow").await?.as_deref(),
        Some("from-the-login")
    );
    assert_has!(
        std::fs::read_to_string(test.cwd().join("../agent/auth.json"))?,
        "from-the-login"
    );
    Ok(())
}
