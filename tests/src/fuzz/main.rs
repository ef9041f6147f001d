//! The fuzzer. `scripts/fuzz.sh` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use pi_tests::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.into_iter().find(|(name, _)| *name == wanted);
    let (_, target) = found.expect("FUZZ_TARGET to name a target");
    target
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
