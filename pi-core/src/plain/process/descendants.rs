//! A handle on all that a command has started, which lasts beyond the command's end.

use super::Activity;
#[cfg(unix)]
use super::{family::Family, watchdog::Watch};

/// A command's process and all that it has started, also after the command has ended. While this
/// value lives, they are ended if the program dies. Dropping it lets them live on.
///
/// On Linux it has those that have left the command's process group too. On other Unix systems it
/// has only that group, and on Windows none.
pub struct Descendants {
    #[cfg(unix)]
    family: Family,
    #[cfg(unix)]
    watch: Watch,
}

impl Descendants {
    pub(super) fn new(#[cfg(unix)] family: Family) -> Self {
        Self {
            #[cfg(unix)]
            watch: Watch::new(family.mark, family.leader),
            #[cfg(unix)]
            family,
        }
    }

    /// Whether any of them is running. Call it now and then, because it also lets go of the
    /// command's process id once the system may reuse that.
    pub fn any_alive(&mut self) -> bool {
        #[cfg(unix)]
        {
            let leader = self.family.leader;
            let is_alive = self.family.is_alive();
            if self.family.leader != leader {
                self.watch.set_session(None);
            }
            is_alive
        }
        #[cfg(windows)]
        false
    }

    /// The programs that [`any_alive`](Self::any_alive) has last found, one for each process. They
    /// are known only on Linux.
    pub fn names(&self) -> Vec<String> {
        #[cfg(unix)]
        {
            let members = self.family.seen().iter();
            members.map(|member| member.name.clone()).collect()
        }
        #[cfg(windows)]
        Vec::new()
    }

    /// What they have done so far.
    pub fn activity(&self) -> Activity {
        #[cfg(unix)]
        {
            let mut family = self.family.clone();
            family.is_alive();
            Activity::of(family.seen())
        }
        #[cfg(windows)]
        Activity::default()
    }

    /// Asks them to end, and kills those that are left half a second later. It blocks until they
    /// are gone.
    pub fn end(self) {
        #[cfg(unix)]
        self.family.end(std::time::Duration::ZERO);
    }
}
