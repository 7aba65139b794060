//! Tells an input that a pattern has put in the place of an output, as in `--labels in.*`.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dynpipe_formats::{Block, FileReport, Input, Numbering, Options, Reader};

/// The flag before `output`, if that is a graph which one pattern would give with the files after it.
pub(super) fn flag_that_took(output: &Path, files: &[PathBuf]) -> Option<String> {
    let arguments = Vec::from_iter(env::args_os());
    let is_place =
        |[_, out, next]: &&[OsString; 3]| out == output && files.iter().any(|file| file == next);
    let [flag, _, next] = arguments.array_windows().find(is_place)?;
    let (flag, next) = (flag.to_str().filter(|it| it.starts_with("--"))?, Path::new(next));
    let [name, next_name] =
        [output, next].map(|it| it.file_name().unwrap_or_default().to_ascii_lowercase());
    let is_alike = output.parent() == next.parent()
        && (output < next || name < next_name || name.len() < next_name.len())
        && (output.extension() == next.extension()
            || name.as_encoded_bytes().first() == next_name.as_encoded_bytes().first());
    (is_alike && output.is_file() && is_foreign_graph(output, next)).then(|| flag.into())
}

/// Our own tables are known by their headers. One of those is an input only beside another part of it.
fn is_foreign_graph(path: &Path, next: &Path) -> bool {
    let Some(own) = read_top(path, "1,2") else { return false };
    let is_named = |first: &str| {
        ["vertex", "component", "source", "left"].iter().any(|it| first.starts_with(it))
    };
    let is_ours = own.header.as_ref().is_some_and(|[first, _]| is_named(first))
        || read_top(path, "a,weight").is_some();
    let [name, next_name] =
        [path, next].map(|it| it.file_name().unwrap_or_default().as_encoded_bytes());
    let is_part = read_top(next, "1,2").is_some_and(|other| other.header == own.header)
        && path.extension() == next.extension()
        && name.first() == next_name.first();
    own.delimiter == Some(b' ') || !is_ours || is_part
}

/// How a file is read with these columns, if it starts like a graph.
fn read_top(path: &Path, columns: &str) -> Option<FileReport> {
    let options = Options::default().header(true).exact_names(true).block_bytes(1 << 10);
    let options = options.set(&format!("columns={columns}")).ok()?;
    let (mut reader, mut block) =
        (Reader::new([Input::path(path)], &options).ok()?, Block::default());
    reader.read(&mut block).ok()?;
    Numbering::new(&options).number(&mut block).ok()?;
    let has_two =
        |file: &&FileReport| file.header.as_ref().is_none_or(|[_, second]| !second.is_empty());
    block
        .file()
        .filter(has_two)
        .filter(|file| file.columns.is_some() || block.edge_count() > 0)
        .cloned()
}
