//! What the folders around a file say about it.

use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind};

/// The column and the value of each folder that is named `key=value`, as Hive, Spark and DuckDB write them.
pub(crate) fn folder_columns(path: &Path) -> Vec<[Vec<u8>; 2]> {
    let folders = path.parent().into_iter().flat_map(Path::iter);
    let pairs = folders.filter_map(|name| name.to_str()?.split_once('='));
    let decode = |text: &str| match text {
        "__HIVE_DEFAULT_PARTITION__" => Vec::new(),
        _ => percent_encoding::percent_decode_str(text).collect(),
    };
    pairs.map(|(key, value)| [key, value].map(decode)).collect()
}

/// The true path of a folder that is within those `above`, and what it holds in name order.
pub(super) fn list_folder(
    path: &Path,
    above: &[PathBuf],
) -> Result<(PathBuf, Vec<PathBuf>), Error> {
    // Partitioned exports nest their part files, so folders are followed, though not in circles.
    let folder = path.canonicalize().map_err(Error::io)?;
    if above.contains(&folder) {
        return Err(Error::new(ErrorKind::Io, "this link leads back to a folder that holds it"));
    }
    refuse_logged(path)?;
    let mut children = children(path).map_err(Error::io)?;
    children.retain(|child| !is_hidden(child));
    children.sort();
    Ok((folder, children))
}

fn children(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
}

/// Whether it is a checksum, a marker or the like, and no part of the table.
fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || (name.starts_with(b"_") && !(name.contains(&b'=') && path.is_dir()))
}

/// Refuses a table whose folder also holds the files that it has deleted or replaced.
fn refuse_logged(folder: &Path) -> Result<(), Error> {
    let is_log = |path: &PathBuf| path.to_string_lossy().ends_with(".metadata.json");
    let is_iceberg = children(&folder.join("metadata")).is_ok_and(|all| all.iter().any(is_log));
    let logs =
        [("_delta_log", "a Delta"), (".hoodie", "a Hudi"), ("_spark_metadata", "a streamed Spark")];
    let found = logs.into_iter().find(|(log, _)| folder.join(log).is_dir()).map(|(_, kind)| kind);
    found.or(is_iceberg.then_some("an Iceberg")).map_or(Ok(()), |kind| {
        let cause = format!("this is {kind} table, whose log says which of its files count; export it as Parquet, or name those files");
        Err(Error::unsupported(cause))
    })
}
