//! What the operating system can enforce. Each has a `Kernel` with the same methods.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "macos")),
    path = "unsupported.rs"
)]
mod system;

use std::sync::OnceLock;

pub use self::system::{Kernel, WHY_NONE};

impl Kernel {
    /// `None` where nothing can be enforced. The first call tries it out.
    pub fn get() -> Option<Self> {
        static KERNEL: OnceLock<Option<Kernel>> = OnceLock::new();
        *KERNEL.get_or_init(Self::probe)
    }
}
