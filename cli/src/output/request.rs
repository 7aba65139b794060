//! An output that the arguments may ask for, and the formats that it can have.

use std::path::{Path, PathBuf};

use dynpipe_formats::write::TableFormat;

use crate::failure::Failure;

#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Stdout,
    /// Lines that are added to a file as they come.
    Appended(&'a Path),
    Table(&'a Option<PathBuf>),
    /// A table whose rows differ in length.
    Lists(&'a Option<PathBuf>),
    Trace(&'a Option<PathBuf>),
}

impl<'a> Request<'a> {
    /// None if it was not asked for.
    pub(super) fn path(self) -> Option<&'a Path> {
        match self {
            Self::Stdout => Some("-".as_ref()),
            Self::Appended(path) => Some(path),
            Self::Table(path) | Self::Lists(path) | Self::Trace(path) => path.as_deref(),
        }
    }

    /// The format that the name promises, or a refusal if this output cannot have it.
    pub(super) fn format(self, name: &str) -> Result<TableFormat, Failure> {
        let refuse = |why| Err(Failure::WrongCall(format!("{name}: {why}")));
        match self {
            Self::Trace(_) if !may_be_json(name) => {
                refuse("a trace is JSON; use .json or .json.gz")
            }
            Self::Stdout | Self::Appended(_) | Self::Trace(_) => Ok(TableFormat::default()),
            Self::Lists(_) if !TableFormat::of_name(name)?.holds_lists() => {
                refuse("Parquet cannot hold rows of any length; use --labels, or .jsonl")
            }
            Self::Table(_) | Self::Lists(_) => Ok(TableFormat::of_name(name)?),
        }
    }
}

fn may_be_json(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let name = [".gz", ".zst"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    name.ends_with(".json")
        || TableFormat::of_name(name).is_ok_and(|it| it == TableFormat::default())
}
