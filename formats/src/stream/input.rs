//! Where bytes come from.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode::Stream;
use super::folders::list_folder;
use super::pipe::{Interrupt, Pipe};
use crate::columns::BYTES_PER_ROW;
use crate::{Columns, Error, Format};

/// A file, a folder, a stream or a table to read. Its name appears in messages, and helps detection.
#[derive(derive_more::Debug)]
#[debug("Input({name:?})")]
pub struct Input<'a> {
    pub(crate) name: String,
    pub(crate) source: InputKind<'a>,
    /// Known for bytes, tables and regular files, which are also the inputs that never block.
    pub(crate) size: Option<u64>,
    pub(crate) interrupt: Option<Interrupt>,
}

pub(crate) enum InputKind<'a> {
    Path(PathBuf),
    Stdin,
    Bytes(&'a [u8]),
    Stream(Stream<'a>),
    Columns(Arc<dyn Columns>),
}

impl<'a> Input<'a> {
    /// A file, or a folder's files in name order, less those whose names start with `_` or `.`.
    pub fn path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self::new(path.display().to_string(), InputKind::Path(path.into()), None)
    }

    /// The standard input of the process.
    pub fn stdin() -> Self {
        Self::new("standard input", InputKind::Stdin, None)
    }

    /// Any stream. It needs no buffering.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self::new(name, InputKind::Stream(Box::new(reader)), None)
    }

    /// The contents of a file, already in memory.
    pub fn bytes(name: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self::new(name, InputKind::Bytes(bytes), Some(bytes.len() as u64))
    }

    /// A table that is already in memory.
    pub fn columns(name: impl Into<String>, table: Arc<dyn Columns>) -> Self {
        let size = Some((table.rows() as u64).saturating_mul(BYTES_PER_ROW as u64));
        Self::new(name, InputKind::Columns(table), size)
    }

    /// Says how to end a read of a stream that has a [`Pipe`] inside it.
    #[must_use]
    pub fn interrupted_by(self, interrupt: Interrupt) -> Self {
        Self { interrupt: Some(interrupt), ..self }
    }

    fn new(name: impl Into<String>, source: InputKind<'a>, size: Option<u64>) -> Self {
        Self { name: name.into(), source, size, interrupt: None }
    }

    /// Only a hint, for plans that are made before anything is read.
    pub(crate) fn is_named_as_compressed(&self) -> bool {
        [".gz", ".zst", ".bz2"].iter().any(|end| self.name.ends_with(end))
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let InputKind::Path(path) = &self.source { Some(path) } else { None }
    }

    /// The same again, if it is a regular file.
    pub(crate) fn to_file(&self) -> Option<Input<'static>> {
        Some(Input { size: Some(self.size?), ..Input::path(self.as_path()?) })
    }

    /// Empty unless it is bytes.
    pub(crate) fn as_bytes(&self) -> &'a [u8] {
        if let InputKind::Bytes(bytes) = self.source { bytes } else { &[] }
    }

    /// Whether it can be read at any offset, and is Parquet by its first bytes or as `stated`.
    pub(crate) fn is_parquet(&self, stated: Option<Format>) -> bool {
        let mut head = [0; 5];
        let read = match (&self.source, self.size) {
            (InputKind::Path(path), Some(_)) => {
                File::open(path).and_then(|mut it| it.read_exact(&mut head))
            }
            (InputKind::Bytes(bytes), _) => (&bytes[..]).read_exact(&mut head),
            _ => return false,
        };
        // A Thrift header follows the magic, and starts with a control character.
        let has_magic = matches!(head, [b'P', b'A', b'R', b'1' | b'E', ..=8 | 14..b' ']);
        stated == Some(Format::Parquet) || (read.is_ok() && has_magic)
    }

    /// Learns the size of a regular file. Gives the path instead, if it is that of a folder.
    pub(crate) fn measure(&mut self) -> Result<Option<PathBuf>, Error> {
        let InputKind::Path(path) = &self.source else { return Ok(None) };
        let metadata = fs::metadata(path).map_err(|error| Error::io(error).in_file(&self.name))?;
        self.size = metadata.is_file().then_some(metadata.len());
        Ok(metadata.is_dir().then(|| path.clone()))
    }

    /// Adds this input to `files`, or its files if it is a folder. `above` has the folders that hold it.
    pub(crate) fn expand(mut self, above: &[PathBuf], files: &mut Vec<Self>) -> Result<(), Error> {
        let Some(path) = self.measure()? else {
            files.push(self);
            return Ok(());
        };
        let (folder, children) = list_folder(&path, above).map_err(|it| it.in_file(&self.name))?;
        let above = [above, &[folder]].concat();
        children.into_iter().try_for_each(|child| Self::path(child).expand(&above, files))
    }

    /// For what is not a regular file. Also gives what ends a wait for it.
    pub(crate) fn open(self) -> io::Result<(Stream<'a>, Option<Interrupt>)> {
        let pipe = match self.source {
            InputKind::Path(path) => Pipe::new(File::open(path)?)?,
            InputKind::Stdin => Pipe::stdin()?,
            InputKind::Bytes(bytes) => return Ok((Box::new(bytes), None)),
            InputKind::Stream(stream) => return Ok((stream, self.interrupt)),
            InputKind::Columns(_) => return Err(io::Error::other("a table is no stream")),
        };
        let interrupt = pipe.interrupt();
        Ok((Box::new(pipe), Some(interrupt)))
    }
}
