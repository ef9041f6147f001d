//! A mutex that notices when its holder waits for it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

/// Far longer than a thread takes to record that it has got the lock.
const RECHECK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, Default)]
pub struct CheckedMutex<T> {
    value: Mutex<T>,
    /// The thread that last took the lock.
    holder: AtomicUsize,
}

/// A number that no other running thread has.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl<T> CheckedMutex<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: Mutex::new(value),
            holder: AtomicUsize::new(0),
        }
    }

    /// `None` if this thread holds the lock.
    pub fn lock(&self) -> Option<MutexGuard<'_, T>> {
        loop {
            if let Some(guard) = self.value.try_lock_for(RECHECK_INTERVAL) {
                self.holder.store(this_thread(), Ordering::Relaxed);
                return Some(guard);
            }
            if self.holder.load(Ordering::Relaxed) == this_thread() {
                return None;
            }
        }
    }
}
