//! Where bytes come from.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode::Stream;
use crate::{Error, ErrorKind};

/// A file, a folder or a stream to read. Its name appears in messages, and helps detection.
pub struct Input<'a> {
    pub(crate) name: String,
    source: Source<'a>,
    /// Known for bytes and for regular files, which are also the inputs that never block.
    pub(crate) size: Option<u64>,
}

enum Source<'a> {
    Path(PathBuf),
    Stream(Stream<'a>),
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
        Self { size: Some(bytes.len() as u64), ..Self::reader(name, bytes) }
    }

    /// Only a hint, for plans that are made before anything is read.
    pub(crate) fn is_named_as_compressed(&self) -> bool {
        [".gz", ".zst", ".bz2"].iter().any(|end| self.name.ends_with(end))
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        match &self.source {
            Source::Path(path) => Some(path),
            Source::Stream(_) => None,
        }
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
            Source::Stream(stream) => Ok((stream, None)),
        }
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}
