//! Landlock limits what a command can open. It can only allow, so a mount namespace protects the
//! paths within writable folders. Without namespaces, a broker does most of their work. The gaps of
//! each system are named here.

mod broker;
mod child;
mod mounts;
mod rules;
mod syscalls;

use std::sync::Arc;

use landlock::AccessFs;
use pi::environment::Command;
use pi::prelude::*;

use self::child::Restrictions;
use self::mounts::Namespaces;
use crate::sandbox::policy::Policy;

pub const WHY_NONE: &str =
    "this system has neither Landlock (Linux 5.19) nor namespaces that we may use";

#[derive(Clone, Copy)]
pub struct Kernel {
    has_landlock: bool,
    has_namespaces: bool,
    /// It is tried only where there are no namespaces.
    has_broker: bool,
}

impl Kernel {
    /// Whether there is a sandbox, as far as that can be told without starting a process. Before
    /// `Refer`, Landlock refused every move of a file to another folder.
    pub fn is_likely() -> bool {
        rules::supports(AccessFs::Refer)
    }

    pub(super) fn probe() -> Option<Self> {
        let has_landlock = Self::is_likely();
        let has_namespaces = child::can_enter(Namespaces::trial());
        if !has_landlock && !has_namespaces {
            return None;
        }
        Some(Self {
            has_landlock,
            has_namespaces,
            has_broker: !has_namespaces && broker::start_trial().is_ok_and(child::can_intercept),
        })
    }

    pub fn name(self) -> &'static str {
        match (self.has_landlock, self.has_namespaces) {
            (true, true) => "Landlock and namespaces",
            (true, false) => "Landlock",
            (false, _) => "namespaces",
        }
    }

    pub fn gaps(self) -> Vec<&'static str> {
        let mut gaps = Vec::new();
        if !self.has_namespaces {
            gaps.push(
                "changes to .pi and git's hooks are undone after a command rather than denied",
            );
        }
        if !self.has_namespaces && !self.has_broker {
            gaps.push("commands can change the mode, owner and times of files outside the project");
        }
        if self.has_broker && broker::misses_orphans() {
            gaps.push(if rules::supports(AccessFs::ResolveUnix) {
                "a background process can change a file's mode outside the project"
            } else {
                "a background process can change a file's mode outside the project, or reach daemons such as Docker"
            });
        }
        if !self.hides_sockets() {
            gaps.push("commands can reach daemons such as Docker");
        }
        if !self.stops_every_write() && !self.has_broker {
            gaps.push("commands can truncate files outside the project");
        }
        gaps
    }

    /// Whether a path within a writable folder can be read-only or hidden.
    pub fn protects_inner_paths(self) -> bool {
        self.has_namespaces
    }

    /// Whether commands can add and remove entries in a folder that holds a private path.
    pub fn allows_changes_around_private_paths(self) -> bool {
        self.has_namespaces || self.has_broker
    }

    pub fn hides_sockets(self) -> bool {
        self.has_namespaces || self.has_broker || rules::supports(AccessFs::ResolveUnix)
    }

    pub fn stops_every_write(self) -> bool {
        self.has_namespaces || rules::supports(AccessFs::Truncate)
    }

    pub fn confine(self, policy: &Policy, command: &mut Command) -> Result<()> {
        let mut restrictions = Restrictions::default();
        if self.has_namespaces {
            restrictions.namespaces = Some(Namespaces::new(policy, &command.cwd)?);
        }
        if self.has_landlock {
            let writable = rules::writable_paths(policy);
            restrictions.ruleset = rules::ruleset(policy, &writable, !self.has_namespaces)?;
            // In plan mode, the filter refuses all that the broker would look at.
            if self.has_broker && !policy.is_read_only {
                restrictions.interception = Some(broker::start(policy, &writable)?);
            }
        }
        restrictions.filter = syscalls::filter(policy, self.has_namespaces)?;
        let restrictions = Arc::new(restrictions);
        command.on_local_start(move |local| child::restrict(local, restrictions.clone()));
        Ok(())
    }
}
