//! Parquet. It needs a corpus of real files, each with three bytes before it.

#![no_main]

use std::panic;

use dynpipe_formats::Format;

/// Only a dependency may panic, and only where that becomes an error.
fn allow_caught_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let is_ours = panic.location().is_none_or(|place| place.file().contains("formats/src"));
        if is_ours || !dynpipe_formats::is_catching_panics() {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: allow_caught_panics(), |data: &[u8]| {
    dynpipe_formats_fuzz::check(data, &[Format::Parquet]);
});
