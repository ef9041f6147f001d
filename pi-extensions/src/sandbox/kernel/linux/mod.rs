//! Landlock limits what a command can open. It can only allow, so a mount namespace protects the
//! paths within writable folders. Either works without the other, with the gaps that are named here.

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
}

impl Kernel {
    /// Whether there is a sandbox, as far as that can be told without starting a process. Before
    /// `Refer`, Landlock refused every move of a file to another folder.
    pub fn is_likely() -> bool {
        rules::supports(AccessFs::Refer)
    }

    pub(super) fn probe() -> Option<Self> {
        let kernel = Self {
            has_landlock: Self::is_likely(),
            has_namespaces: child::can_enter(Namespaces::trial()),
        };
        (kernel.has_landlock || kernel.has_namespaces).then_some(kernel)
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
            gaps.push("commands can change the mode, owner and times of files outside the project");
        }
        if !self.hides_sockets() {
            gaps.push("commands can reach daemons such as Docker");
        }
        if !self.stops_every_write() {
            gaps.push("commands can truncate files outside the project");
        }
        gaps
    }

    /// Whether a path within a writable folder can be read-only or hidden.
    pub fn protects_inner_paths(self) -> bool {
        self.has_namespaces
    }

    pub fn hides_sockets(self) -> bool {
        self.has_namespaces || rules::supports(AccessFs::ResolveUnix)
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
            restrictions.ruleset = rules::ruleset(policy, !self.has_namespaces)?;
        }
        restrictions.filter = syscalls::filter(policy, self.has_namespaces)?;
        let restrictions = Arc::new(restrictions);
        command.on_local_start(move |local| child::restrict(local, restrictions.clone()));
        Ok(())
    }
}
