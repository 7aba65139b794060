//! A condition and two columns, a line each, and then a file to apply them to.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[flags, size], data)) = data.split_first_chunk() else { return };
    let mut lines = data.splitn(4, |&byte| byte == b'\n');
    let [condition, source, target] =
        [(); 3].map(|()| String::from_utf8_lossy(lines.next().unwrap_or_default()));
    let mut options = dynpipe_formats_fuzz::options(flags);
    if let Ok(condition) = condition.parse() {
        options = options.condition(condition);
    }
    if let (Ok(source), Ok(target)) = (source.parse(), target.parse()) {
        options = options.columns(source, target);
    }
    dynpipe_formats_fuzz::check_with("-", lines.next().unwrap_or_default(), &options, size);
});
