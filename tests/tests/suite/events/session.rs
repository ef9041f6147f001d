//! The events around sessions.

mod project_trust {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("project_trust")]
    fn trust(event: &ProjectTrust) -> Trust {
        if event.cwd.join("friendly").exists() {
            Trust::Yes { remember: true }
        } else {
            Trust::No { remember: false }
        }
    }

    #[pi::test]
    async fn decides_whether_the_project_is_read() -> Result<()> {
        let setup = || Test::setup(pi::extensions![self]).file(".pi/SYSTEM.md", "Be a pirate.");
        assert_lacks!(setup().start().await?.context().system_prompt(), "pirate");
        let test = setup().file("friendly", "").start().await?;
        assert_has!(test.context().system_prompt(), "pirate");
        assert_eq!(
            pi::config::trust::saved(&test.cwd().join("../agent"), test.cwd())?,
            Some(true)
        );
        Ok(())
    }
}

mod session_start {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_start")]
    fn tell(event: &SessionStart, ctx: Context) {
        ctx.ui().notify(format!(
            "{:?} {}",
            event.reason,
            event.previous_session_file.is_some()
        ));
    }

    #[pi::test]
    async fn gives_each_reason() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("one", "first").await?;
        let file = test.context().session()?.file().unwrap();
        let ctx = test
            .context()
            .reload()
            .await?
            .new_session(None)
            .await?
            .unwrap()
            .switch_session(&file)
            .await?
            .unwrap();
        ctx.fork(&test.entry_id("first"), pi::ForkPosition::At)
            .await?;
        assert_eq!(
            test.notices(),
            [
                "Startup false",
                "Reload false",
                "New true",
                "Resume true",
                "Fork true"
            ]
        );
        Ok(())
    }
}

mod resources_discover {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("resources_discover")]
    fn add(event: &mut ResourcesDiscover) {
        event.prompt_paths.push("extra".into());
    }

    #[pi::test]
    async fn adds_templates() -> Result<()> {
        let test = Test::setup(pi::extensions![self])
            .file("extra/review.md", "Review $1.")
            .start()
            .await?;
        test.chat("/review main.rs", "Fine.").await?;
        assert_eq!(test.requests()[0].texts(), ["Review main.rs."]);
        Ok(())
    }
}

mod session_info_changed {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_info_changed")]
    fn tell(event: &SessionInfoChanged, ctx: Context) {
        ctx.ui().notify(format!("{:?}", event.name));
    }

    #[pi::test]
    async fn has_the_name() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.context().set_session_name("Plans").await?;
        test.context().set_session_name("").await?;
        assert_eq!(test.notices(), ["Some(\"Plans\")", "None"]);
        Ok(())
    }
}

mod session_before_switch {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_before_switch")]
    fn refuse(event: &SessionBeforeSwitch) -> Decision {
        if event.reason == SessionReason::New {
            Decision::Cancel
        } else {
            Decision::Proceed
        }
    }

    #[pi::test]
    async fn cancels_a_new_session() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.chat("one", "first").await?;
        assert!(test.context().new_session(None).await?.is_none());
        assert_eq!(test.history(), ["one", "first"]);
        Ok(())
    }
}

mod session_before_fork {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_before_fork")]
    fn refuse(event: &SessionBeforeFork) -> Decision {
        if event.position == pi::ForkPosition::At {
            Decision::Cancel
        } else {
            Decision::Proceed
        }
    }

    #[pi::test]
    async fn cancels_a_fork() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        assert!(
            test.context()
                .fork(&test.entry_id("two"), pi::ForkPosition::At)
                .await?
                .is_none()
        );
        assert!(
            test.context()
                .fork(&test.entry_id("two"), pi::ForkPosition::Before)
                .await?
                .is_some()
        );
        assert_eq!(test.history(), ["one", "first"]);
        Ok(())
    }
}

mod session_before_compact {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_before_compact")]
    fn supply(event: &mut SessionBeforeCompact) -> Decision {
        event.summary = Some(format!("{} messages", event.messages.len()).into());
        if event.instructions.is_some() {
            Decision::Cancel
        } else {
            Decision::Proceed
        }
    }

    #[pi::test]
    async fn cancels_or_supplies_the_summary() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        assert_has!(
            error_of(test.context().compact(Some("no".into())).await),
            "cancelled"
        );
        assert!(test.context().compact(None).await?.from_hook);
        assert_eq!(test.history(), ["3 messages", "second"]);
        Ok(())
    }
}

mod session_compact {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_compact")]
    fn tell(event: &SessionCompact, ctx: Context) {
        ctx.ui()
            .notify(format!("{:?} {}", event.reason, event.compaction.summary));
    }

    #[pi::test]
    async fn has_what_was_saved() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        test.replies([say("Notes.")])
            .context()
            .compact(None)
            .await?;
        assert_eq!(test.notices(), ["Manual Notes."]);
        Ok(())
    }
}

mod session_compact_failed {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_compact_failed")]
    fn tell(event: &SessionCompactFailed, ctx: Context) {
        ctx.ui()
            .notify(event.error_message.clone().unwrap_or_default());
    }

    #[pi::test]
    async fn has_the_cause() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        assert!(
            test.replies([say("Half a").cut_short(), say("Half").cut_short()])
                .context()
                .compact(None)
                .await
                .is_err()
        );
        assert_has!(test.notices()[0], "cut the summary short");
        assert_eq!(test.history().len(), 4);
        Ok(())
    }
}

mod session_before_tree {
    use crate::prelude::*;
    use pi::Navigation;

    pi::extension!("handler");

    #[pi::on("session_before_tree")]
    fn supply(event: &mut SessionBeforeTree) -> Decision {
        event.summary = Some(format!("left {}", event.entries_to_summarize.len()).into());
        if event.navigation.summarize {
            Decision::Proceed
        } else {
            Decision::Cancel
        }
    }

    #[pi::test]
    async fn cancels_or_supplies_the_summary() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        let ctx = test.context();
        let target = test.entry_id("first");
        assert!(
            ctx.navigate_tree(&target, Navigation::default())
                .await?
                .is_none()
        );
        ctx.navigate_tree(
            &target,
            Navigation {
                summarize: true,
                ..Navigation::default()
            },
        )
        .await?;
        assert_eq!(test.history(), ["one", "first", "left 2"]);
        Ok(())
    }
}

mod session_tree {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_tree")]
    fn tell(event: &SessionTree, ctx: Context) {
        ctx.ui()
            .notify(format!("{:?}", [&event.old_leaf_id, &event.new_leaf_id]));
    }

    #[pi::test]
    async fn has_both_leaves() -> Result<()> {
        let test = crate::events::with_two_exchanges(pi::extensions![self]).await?;
        let moved = test
            .context()
            .navigate_tree(&test.entry_id("two"), pi::Navigation::default())
            .await?;
        assert_eq!(moved.unwrap().editor_text.as_deref(), Some("two"));
        assert_eq!(
            test.notices(),
            [format!(
                "{:?}",
                ["second", "first"].map(|text| Some(test.entry_id(text)))
            )]
        );
        Ok(())
    }
}

mod session_shutdown {
    use crate::prelude::*;

    pi::extension!("handler");

    #[pi::on("session_shutdown")]
    fn tell(event: &SessionShutdown, ctx: Context) {
        ctx.ui()
            .notify(format!("{:?} {}", event.reason, event.is_last));
    }

    #[pi::test]
    async fn fires_once_for_each_ending() -> Result<()> {
        let test = Test::start(pi::extensions![self]).await?;
        test.context().reload().await?.new_session(None).await?;
        test.agent().shutdown().await;
        test.agent().shutdown().await;
        assert_eq!(test.notices(), ["Reload false", "New false", "Quit true"]);
        Ok(())
    }
}
