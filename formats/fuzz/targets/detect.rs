//! Decompression, encodings and detection, with no format stated.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| dynpipe_formats_fuzz::check(data, &[]));
