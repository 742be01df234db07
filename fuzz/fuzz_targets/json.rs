#![no_main]

use predstate_formats::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| predstate_fuzz::read_data(bytes, Format::Jsonl));
