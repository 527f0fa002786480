//! Every fuzz target in one binary, which `scripts/fuzz` builds and runs.
//!
//! Any panic is a finding, even one that the pipeline would turn into a denial.

#![cfg_attr(feature = "libfuzzer", no_main)]
#![allow(clippy::unwrap_used, reason = "a panic is how a target reports")]

#[cfg_attr(not(feature = "libfuzzer"), allow(dead_code, reason = "only libFuzzer mutates"))]
mod mutate;
mod pipeline;
mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("RAVELIN_FUZZ_TARGET").unwrap_or_default();
    targets::named(&name).unwrap_or_else(|| panic!("RAVELIN_FUZZ_TARGET={name} is no target"))
});

#[cfg(feature = "libfuzzer")]
libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

#[cfg(feature = "libfuzzer")]
libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::Mutator::new(seed, libfuzzer_sys::fuzzer_mutate).input(buffer, size, max_size)
});

/// Replays the files that are given, for a backtrace with line numbers.
#[cfg(not(feature = "libfuzzer"))]
fn main() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}\n{}", std::backtrace::Backtrace::capture());
        std::process::exit(1);
    }));
    std::env::args_os().skip(1).for_each(|file| TARGET(&std::fs::read(file).unwrap()));
}
