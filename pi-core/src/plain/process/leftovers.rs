//! The processes that finished commands have left running.

#[cfg(unix)]
use parking_lot::Mutex;

#[cfg(unix)]
use super::family::Family;

/// The commands that have ended by themselves. It is `None` unless somebody tracks them.
#[cfg(unix)]
static FINISHED: Mutex<Option<Vec<Family>>> = Mutex::new(None);

/// Tells whether finished commands have left processes running in the background.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leftovers;

impl Leftovers {
    /// Takes note of the commands that finish from now on.
    pub fn track() -> Self {
        #[cfg(unix)]
        FINISHED.lock().get_or_insert_default();
        Self
    }

    /// Whether one of their processes is running. On Windows that is not known, and this is
    /// `false`.
    pub fn any_alive(&self) -> bool {
        #[cfg(unix)]
        if let Some(finished) = &mut *FINISHED.lock() {
            // One that lives is enough, and looking is not cheap.
            while let Some(last) = finished.last_mut() {
                if last.is_alive() {
                    return true;
                }
                finished.pop();
            }
        }
        false
    }
}

#[cfg(unix)]
pub(super) fn note(family: &Family) {
    if let Some(finished) = &mut *FINISHED.lock() {
        finished.push(family.clone());
    }
}
