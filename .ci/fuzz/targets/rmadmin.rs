#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| allot_fuzz::rmadmin(input));
