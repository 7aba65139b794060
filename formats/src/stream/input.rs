//! Where bytes come from.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode::Stream;
use crate::columns::BYTES_PER_ROW;
use crate::{Columns, Error, ErrorKind, Format};

/// A file, a folder, a stream or a table to read. Its name appears in messages, and helps detection.
pub struct Input<'a> {
    pub(crate) name: String,
    source: Source<'a>,
    /// AllVertices for bytes, tables and regular files, which are also the inputs that never block.
    pub(crate) size: Option<u64>,
}

enum Source<'a> {
    Path(PathBuf),
    Bytes(&'a [u8]),
    Stream(Stream<'a>),
    Columns(Arc<dyn Columns>),
}

impl<'a> Input<'a> {
    /// A file, or a folder's files in name order, less those whose names start with `_` or `.`.
    pub fn path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        Self { name: path.display().to_string(), source: Source::Path(path.into()), size: None }
    }

    /// The standard input of the process.
    pub fn stdin() -> Self {
        Self::reader("standard input", io::stdin())
    }

    /// Any stream. It needs no buffering.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self { name: name.into(), source: Source::Stream(Box::new(reader)), size: None }
    }

    /// The contents of a file, already in memory.
    pub fn bytes(name: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self { name: name.into(), source: Source::Bytes(bytes), size: Some(bytes.len() as u64) }
    }

    /// A table that is already in memory.
    pub fn columns(name: impl Into<String>, table: Arc<dyn Columns>) -> Self {
        let size = Some((table.rows() as u64).saturating_mul(BYTES_PER_ROW as u64));
        Self { name: name.into(), source: Source::Columns(table), size }
    }

    /// Only a hint, for plans that are made before anything is read.
    pub(crate) fn is_named_as_compressed(&self) -> bool {
        [".gz", ".zst", ".bz2"].iter().any(|end| self.name.ends_with(end))
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let Source::Path(path) = &self.source { Some(path) } else { None }
    }

    pub(crate) fn as_columns(&self) -> Option<&Arc<dyn Columns>> {
        if let Source::Columns(table) = &self.source { Some(table) } else { None }
    }

    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "the others read in order"))]
    pub(crate) fn as_bytes(&self) -> Option<&'a [u8]> {
        if let Source::Bytes(bytes) = self.source { Some(bytes) } else { None }
    }

    /// Whether it can be read at any offset, and is Parquet by its first bytes or as `stated`.
    pub(crate) fn is_parquet(&self, stated: Option<Format>) -> bool {
        let mut head = [0; 5];
        let is_read = match &self.source {
            Source::Path(path) if path.is_file() => {
                File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            }
            Source::Bytes(bytes) => (&bytes[..]).read_exact(&mut head).is_ok(),
            _ => return false,
        };
        // A Thrift header follows the magic, and starts with a control character.
        stated == Some(Format::Parquet)
            || (is_read
                && head.starts_with(b"PAR")
                && matches!(head[3..], [b'1' | b'E', ..=8 | 14..b' ']))
    }

    /// Adds this input to `files`, or its files if it is a folder.
    pub(crate) fn expand(self, files: &mut Vec<Self>) -> Result<(), Error> {
        self.expand_below(&mut Vec::new(), files)
    }

    fn expand_below(
        mut self,
        above: &mut Vec<PathBuf>,
        files: &mut Vec<Self>,
    ) -> Result<(), Error> {
        let Source::Path(path) = &self.source else {
            files.push(self);
            return Ok(());
        };
        let failed = |error: io::Error| Error::io(&error).in_file(&self.name);
        let metadata = fs::metadata(path).map_err(failed)?;
        if !metadata.is_dir() {
            self.size = metadata.is_file().then_some(metadata.len());
            files.push(self);
            return Ok(());
        }
        // Partitioned exports nest their part files, so folders are followed, though not in circles.
        let folder = fs::canonicalize(path).map_err(failed)?;
        if above.contains(&folder) {
            let cause = "this link leads back to a folder that holds it";
            return Err(Error::new(ErrorKind::Io, cause).in_file(&self.name));
        }
        let mut children = Vec::new();
        for entry in fs::read_dir(path).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if !matches!(entry.file_name().as_encoded_bytes(), [b'_' | b'.', ..]) {
                children.push(entry.path());
            }
        }
        children.sort();
        above.push(folder);
        for child in children {
            Self::path(child).expand_below(above, files)?;
        }
        above.pop();
        Ok(())
    }

    /// The bytes, and the file that they come from if there is one.
    pub(crate) fn open(self) -> io::Result<(Stream<'a>, Option<Arc<File>>)> {
        match self.source {
            Source::Path(path) => {
                let file = Arc::new(File::open(path)?);
                Ok((Box::new(Arc::clone(&file)), Some(file)))
            }
            Source::Bytes(bytes) => Ok((Box::new(bytes), None)),
            Source::Stream(stream) => Ok((stream, None)),
            Source::Columns(_) => Err(io::Error::other("a table is not a stream of bytes")),
        }
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}
