//! Parquet. It needs a corpus of real files, each with three bytes before it.

#![no_main]

use dynpipe_formats::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| dynpipe_formats_fuzz::check(data, &[Format::Parquet]));
