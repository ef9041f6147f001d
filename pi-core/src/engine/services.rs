//! What all conversations of one session share.
//!
//! A new session, a switch, a fork or a reload makes new services and retires the old ones. That is
//! what makes an old context stale.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

use super::context::BusListener;
use super::extract::Slots;
use super::sanitize::Sanitizer;
use super::{AgentError, Program, Tuning};
use crate::data::config::Config;
use crate::data::model::Model;
use crate::data::resources::Resources;
use crate::data::secrets::Secrets;
use crate::engine::provider::Models;
use crate::engine::registry::{HandlerTable, Tables, ToolTable};
use crate::engine::ui::{Keymap, Level, Update};
use crate::plain::catch_panic;
use crate::plain::environment::Environment;

pub struct Services {
    pub program: Arc<Program>,
    pub config: Config,
    pub models: Models,
    pub secrets: Secrets,
    /// Set once, before the session begins.
    environment: RwLock<Arc<Environment>>,
    pub resources: RwLock<Arc<Resources>>,
    pub tables: RwLock<Tables>,
    /// One bit for each event that has a handler.
    handled_events: AtomicU64,
    pub slots: Slots,
    /// Read on first use.
    pub keymap: OnceLock<Keymap>,
    pub bus: Mutex<Vec<BusListener>>,
    pub open_dialogs: AtomicUsize,
    /// Held by the thread that reads or changes files for a call. An abort cannot stop such a
    /// thread, so this is what keeps the next call from overtaking it.
    pub file_lock: Arc<tokio::sync::RwLock<()>>,
    /// Held while a `sequential` tool runs, in any conversation.
    pub sequential_lock: Arc<tokio::sync::Mutex<()>>,
    /// Cancelled when these services are retired.
    pub lifetime: CancellationToken,
}

impl Services {
    pub fn new(program: &Arc<Program>, config: Config) -> Result<Arc<Self>> {
        let registry = &program.registry;
        let tables = registry.tables.clone();
        Ok(Arc::new(Self {
            program: program.clone(),
            models: Models::load(registry, &program.options.providers, config.agent_dir())?,
            secrets: Secrets::new(&config),
            environment: RwLock::new(Arc::new(Environment::local(config.cwd()))),
            resources: RwLock::new(Arc::new(Resources::load(
                &config,
                &program.options.resources,
            )?)),
            config,
            handled_events: AtomicU64::new(tables.handlers.mask()),
            tables: RwLock::new(tables),
            slots: Slots::default(),
            keymap: OnceLock::new(),
            bus: Mutex::default(),
            open_dialogs: AtomicUsize::new(0),
            file_lock: Arc::default(),
            sequential_lock: Arc::default(),
            lifetime: CancellationToken::new(),
        }))
    }

    pub fn environment(&self) -> Arc<Environment> {
        self.environment.read().clone()
    }

    pub fn set_environment(&self, environment: Environment) {
        let environment = Arc::new(environment);
        self.secrets.set_environment(environment.clone());
        *self.environment.write() = environment;
    }

    pub fn search_for_secrets(&self) {
        let with_home = !self.program.options.no_home_credentials;
        self.secrets.search(with_home);
    }

    pub fn learn_all_secrets(&self) {
        self.search_for_secrets();
        // No command or output is at hand that could name more credential files.
        Sanitizer::new(self).refresh_secrets("");
    }

    /// Whether the event with this index has any handler.
    pub fn has_handlers(&self, event_index: usize) -> bool {
        self.handled_events.load(Ordering::Acquire) & (1 << event_index) != 0
    }

    pub fn change_handlers<R>(&self, change: impl FnOnce(&mut HandlerTable) -> R) -> R {
        let handlers = &mut self.tables.write().handlers;
        let returned = change(handlers);
        self.handled_events
            .store(handlers.mask(), Ordering::Release);
        returned
    }

    pub fn change_tools<R>(&self, change: impl FnOnce(&mut ToolTable) -> R) -> R {
        let mut tables = self.tables.write();
        tables.tools_version += 1;
        change(Arc::make_mut(&mut tables.tools))
    }

    pub fn tuning(&self) -> Tuning {
        let core = &self.config.core;
        self.program.tuning.lock().unwrap_or(Tuning {
            auto_compaction: core.compaction.enabled.unwrap_or(true),
            auto_retry: core.retry.enabled,
            steering_mode: core.steering_mode,
            follow_up_mode: core.follow_up_mode,
        })
    }

    /// The available models that `--models` or `enabledModels` match. Empty if neither is set.
    pub fn scoped_models(&self) -> Vec<Arc<Model>> {
        let mut scoped = Vec::new();
        for model in self
            .model_patterns()
            .iter()
            .flat_map(|pattern| self.models_matching(pattern))
        {
            if !scoped.contains(&model) {
                scoped.push(model);
            }
        }
        scoped
    }

    pub fn model_patterns(&self) -> Vec<String> {
        if let Some(chosen) = &*self.program.scoped_models.lock() {
            return chosen.clone();
        }
        match &self.program.options.scoped_models[..] {
            [] => self.config.core.enabled_models.clone(),
            given => given.to_vec(),
        }
    }

    pub fn models_matching(&self, pattern: &str) -> Vec<Arc<Model>> {
        let mut models = self.models.available();
        if pattern.contains(['*', '?']) {
            let glob = wildmatch::WildMatch::new_case_insensitive(pattern);
            models.retain(|model| glob.matches(&model.id) || glob.matches(&model.full_id()));
        } else {
            let chosen = self
                .models
                .choose(None, pattern)
                .ok()
                .map(|choice| choice.model);
            models.retain(|model| Some(model) == chosen.as_ref());
        }
        models
    }

    pub fn warn(&self, message: String) {
        tracing::warn!("{message}");
        self.program.frontend.show(Update::Notice {
            level: Level::Warning,
            message,
        });
    }

    pub fn is_retired(&self) -> bool {
        self.lifetime.is_cancelled()
    }

    pub fn ensure_live(&self) -> Result<()> {
        ensure!(!self.is_retired(), AgentError::Stale);
        Ok(())
    }

    /// Ends the session's tasks and drops extensions' values, which may hold contexts and so these
    /// services themselves. It fails if one of their destructors panics.
    pub fn retire(&self) -> Result<()> {
        self.lifetime.cancel();
        self.handled_events.store(0, Ordering::Release);
        let tables = std::mem::take(&mut *self.tables.write());
        let slots = self.slots.take();
        let bus = std::mem::take(&mut *self.bus.lock());
        // The destructors are extensions' code, so they run with the locks free and panics caught.
        catch_panic(|| {
            drop(tables);
            drop(slots);
            drop(bus);
            self.models.remove_all_added();
        })
    }
}
