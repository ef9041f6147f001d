//! The one place that decides whether a project is trusted, before anything of its own is read.
//!
//! The first of these that says anything decides: the command line, an earlier decision of this
//! process, a `project_trust` handler, `trust.json`, `defaultProjectTrust`, and the user.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::Options;
use super::opener::Opener;
use crate::data::config::{Config, DefaultTrust, trust};
use crate::data::session::{Header, Session};
use crate::engine::events::{ProjectTrust, Trust};
use crate::engine::ui::{Grant, Mode, Permission};
use crate::engine::{Conversation, HOST, Services};

#[derive(Clone, Copy)]
struct Decision {
    is_trusted: bool,
    is_saved: bool,
}

const NOT_NOW: Decision = Decision {
    is_trusted: false,
    is_saved: false,
};
const THIS_TIME: Decision = Decision {
    is_trusted: true,
    is_saved: false,
};
const ALWAYS: Decision = Decision {
    is_trusted: true,
    is_saved: true,
};
const NEVER: Decision = Decision {
    is_trusted: false,
    is_saved: true,
};

impl Options {
    /// Whether the working folder is trusted, if that is known without asking an extension or the
    /// user.
    pub fn known_trust(&self) -> Result<Option<bool>> {
        let cwd = self.working_folder()?;
        match self.trust.or(self.trust_decisions.get(&cwd).copied()) {
            Some(is_trusted) => Ok(Some(is_trusted)),
            None => recorded(&self.load_untrusted_config(&cwd)?),
        }
    }
}

pub async fn decide(opener: &Opener, cwd: &Path) -> Result<bool> {
    let options = &opener.options;
    let earlier = opener.trust_decisions.lock().get(cwd).copied();
    if let Some(is_trusted) = options.trust.or(earlier) {
        return Ok(is_trusted);
    }
    // A project that has nothing to decide about is not trusted, because it may get something
    // later.
    if !trust::is_needed(cwd) {
        return Ok(false);
    }

    // Handlers and dialogs need a context, so they get one in a session that is never saved.
    let services = Services::new(&opener.program, options.load_untrusted_config(cwd)?)?;
    let unsaved = Session::create(Header::new(cwd, None), None)?;
    let provisional = Conversation::new(services, unsaved)?;
    let decision = consult(&provisional).await;
    provisional.retire();
    let decision = decision?;

    if decision.is_saved
        && let Some(agent_dir) = &options.agent_dir
    {
        trust::save(agent_dir, cwd, decision.is_trusted)?;
    }
    opener
        .trust_decisions
        .lock()
        .insert(cwd.into(), decision.is_trusted);
    Ok(decision.is_trusted)
}

async fn consult(conversation: &Arc<Conversation>) -> Result<Decision> {
    let config = &conversation.services.config;
    let mut event = ProjectTrust {
        cwd: config.cwd().into(),
    };
    match conversation.dispatch().run(&mut event).await {
        Ok(Trust::Undecided) => {}
        Ok(Trust::Yes { remember }) => {
            return Ok(Decision {
                is_trusted: true,
                is_saved: remember,
            });
        }
        Ok(Trust::No { remember }) => {
            return Ok(Decision {
                is_trusted: false,
                is_saved: remember,
            });
        }
        Err(_) => return Ok(NOT_NOW),
    }
    if let Some(is_trusted) = recorded(config)? {
        return Ok(Decision {
            is_trusted,
            is_saved: false,
        });
    }
    Ok(ask(conversation).await)
}

/// What `trust.json` or the user's settings say.
fn recorded(config: &Config) -> Result<Option<bool>> {
    if let Some(agent_dir) = config.agent_dir()
        && let Some(saved) = trust::saved(agent_dir, config.cwd())?
    {
        return Ok(Some(saved));
    }
    Ok(match config.core.default_project_trust {
        DefaultTrust::Always => Some(true),
        DefaultTrust::Never => Some(false),
        DefaultTrust::Ask => None,
    })
}

async fn ask(conversation: &Arc<Conversation>) -> Decision {
    let context = conversation.context(&HOST);
    let folder = context.cwd().display();
    if context.mode() != Mode::Tui {
        conversation.services.warn(format!(
            "{folder} is not trusted, so its own settings and resources are not used; `--approve` \
             trusts it"
        ));
        return NOT_NOW;
    }
    let question = format!(
        "Trust {folder}?\nIt has settings, prompts, links or extensions of its own, which can run \
         code and read your files."
    );
    let permission = Permission::new(question, "Not now")
        .choice("Trust it this time", Grant::Once)
        .choice("Trust it", Grant::Always)
        .choice("Never", Grant::Nothing);
    // The answer is the position of the choice above, where the refusal is 0.
    match context.ui().permission(permission).await {
        1 => THIS_TIME,
        2 => ALWAYS,
        3 => NEVER,
        _ => NOT_NOW,
    }
}
