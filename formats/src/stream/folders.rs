//! What the folders around a file say about it.

use std::path::Path;

use crate::Error;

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

/// Whether it is a checksum, a marker or the like, and no part of the table.
pub(super) fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(b".") || (name.starts_with(b"_") && !(name.contains(&b'=') && path.is_dir()))
}

/// Refuses a table whose folder also holds the files that it has deleted or replaced.
pub(super) fn refuse_logged(folder: &Path) -> Result<(), Error> {
    let is_iceberg = folder
        .join("metadata")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .any(|it| it.file_name().as_encoded_bytes().ends_with(b".metadata.json"));
    let logs =
        [("_delta_log", "a Delta"), (".hoodie", "a Hudi"), ("_spark_metadata", "a streamed Spark")];
    let found = logs.into_iter().find(|(log, _)| folder.join(log).is_dir()).map(|(_, kind)| kind);
    found.or(is_iceberg.then_some("an Iceberg")).map_or(Ok(()), |kind| {
        let cause = format!("this is {kind} table, whose log says which of its files count; export it as Parquet, or name those files");
        Err(Error::unsupported(cause))
    })
}
