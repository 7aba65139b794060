//! Tells an input that a pattern has put in the place of an output, as in `--labels in.*`.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dynpipe_formats::{Block, FileReport, Input, Numbering, Options, Reader};

/// Each flag, with pairs of columns by which its table is known. An input may have those too, so they count only for
/// that flag. Those without a flag count for any.
const OUR_TABLES: [(&str, &[&str]); 6] = [
    ("", &["vertex,component", "vertex_1,component_1", "vertex,triangles", "vertex_1,triangles"]),
    ("--sizes", &["size,components"]),
    ("--members", &["members,2", "members_1,2", "member,side", "member_1,side"]),
    ("--largest", &["source,target", "source_1,target_1"]),
    ("--list", &["a,c", "a_1,c_1"]),
    ("--edges", &["a,weight", "a_1,weight"]),
];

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
    (is_alike && output.is_file() && is_foreign_graph(flag, output, next)).then(|| flag.into())
}

/// Our own tables are known by their headers. One of those is an input only beside another part of it.
fn is_foreign_graph(flag: &str, path: &Path, next: &Path) -> bool {
    let Some(own) = read_graph(path) else { return false };
    let has = |columns: &&str| {
        read_top(path, columns)
            .is_some_and(|(top, _)| top.file().is_some_and(|it| it.header.is_some()))
    };
    let tables = OUR_TABLES.iter().filter(|(own, _)| own.is_empty() || *own == flag);
    let is_ours = tables.flat_map(|(_, columns)| *columns).any(has);
    let [name, next_name] =
        [path, next].map(|it| it.file_name().unwrap_or_default().as_encoded_bytes());
    let is_part = read_graph(next).is_some_and(|other| other.header == own.header)
        && path.extension() == next.extension()
        && name.first() == next_name.first();
    own.delimiter == Some(b' ') || !is_ours || is_part
}

/// The first block of a file, if that has these columns.
fn read_top(path: &Path, columns: &str) -> Option<(Block, Options)> {
    let options = Options::default().header(true).exact_names(true).block_bytes(1 << 10);
    let options = options.set("no-bipartite").ok()?.set(&format!("columns={columns}")).ok()?;
    let mut block = Block::default();
    Reader::new([Input::path(path)], &options).ok()?.read(&mut block).ok()?;
    Some((block, options))
}

/// How a file is read, if it starts like a graph.
fn read_graph(path: &Path) -> Option<FileReport> {
    let (mut block, options) = read_top(path, "1,2")?;
    Numbering::new(&options).number(&mut block).ok()?;
    let file = block.file()?;
    let has_two = file.header.as_ref().is_none_or(|[_, second]| !second.is_empty());
    (has_two && (file.columns.is_some() || block.edge_count() > 0)).then(|| file.clone())
}
