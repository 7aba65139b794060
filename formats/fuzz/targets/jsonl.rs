//! JSON lines.

#![no_main]

use dynpipe_formats::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| dynpipe_formats_fuzz::check(data, &[Format::Jsonl]));
