//! Runs libFuzzer on the parser that `FUZZ_TARGET` names. `scripts/fuzz` builds and starts it.

#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<allot_fuzz::Check> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let target = allot_fuzz::TARGETS.into_iter().find(|(name, _)| *name == wanted);
    target.expect("FUZZ_TARGET names a folder of cases/").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
