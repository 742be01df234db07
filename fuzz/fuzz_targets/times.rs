#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| predstate_fuzz::read_times(text));
