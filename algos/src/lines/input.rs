//! Inputs of lines, in pieces. A piece of a large file is read by whoever gets it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, iter};

use dynpipe_formats::{Interrupt, Pipe};
use memchr::{memchr, memrchr};
use positioned_io::ReadAt;

use super::{Blocks, READ_BYTES};

/// A smaller file is read to its end, since those of the kernel do not know their sizes.
const LARGE_BYTES: u64 = 1 << 20;
/// How far past its range a span reads at first, for the end of its last line.
const OVERLAP: usize = 256;

/// A file of lines, or any reader, which converts into this.
pub struct LineInput<'a>(Source<'a>, Option<Interrupt>);

enum Source<'a> {
    Path(PathBuf),
    Reader(Box<dyn Read + Send + 'a>),
}

impl LineInput<'_> {
    /// A file, which is opened at its turn. All the workers read a large one.
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self(Source::Path(path.as_ref().into()), None)
    }

    /// Says how to end a read of a stream that has a [`Pipe`] inside it. A job on
    /// disk or on several hosts then need not wait for more input before it fails.
    #[must_use]
    pub fn interrupted_by(self, interrupt: Interrupt) -> Self {
        Self(self.0, Some(interrupt))
    }
}

impl<'a, R: Read + Send + 'a> From<R> for LineInput<'a> {
    fn from(reader: R) -> Self {
        Self(Source::Reader(Box::new(reader)), None)
    }
}

impl fmt::Debug for LineInput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineInput").finish_non_exhaustive()
    }
}

/// Some whole lines.
pub(crate) enum Piece {
    Text(Vec<u8>),
    /// The lines that start in this range of a file.
    Span(Arc<OpenFile>, Range<u64>),
}

pub(crate) struct OpenFile {
    file: File,
    path: PathBuf,
    size: u64,
}

type Pieces<'a> = Box<dyn Iterator<Item = io::Result<Piece>> + Send + 'a>;

impl<'a> LineInput<'a> {
    /// Its path, if that is a regular file.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        if let Source::Path(path) = &self.0 { path.is_file().then(|| path.clone()) } else { None }
    }

    /// With what can end a read that waits.
    pub(crate) fn pieces(self) -> (Pieces<'a>, Option<Interrupt>) {
        let path = match self.0 {
            Source::Reader(reader) => return (texts(reader), self.1),
            Source::Path(path) => path,
        };
        let opened = OpenFile::new(&path).and_then(|file| match file.size {
            LARGE_BYTES.. if cfg!(unix) => Ok((file.spans()?, None)),
            _ => {
                let may_wait = !file.file.metadata()?.is_file();
                let pipe = Pipe::new(file.file)?;
                let (interrupt, path) = (may_wait.then(|| pipe.interrupt()), file.path);
                let named = texts(pipe).map(move |it| it.map_err(|error| in_file(&path, &error)));
                Ok((Box::new(named) as Pieces<'_>, interrupt))
            }
        });
        opened.unwrap_or_else(|error| (Box::new(iter::once(Err(in_file(&path, &error)))), None))
    }
}

fn texts<'a>(reader: impl Read + Send + 'a) -> Pieces<'a> {
    Box::new(Blocks::new(iter::once(reader)).map(|block| block.map(Piece::Text)))
}

impl Piece {
    /// Each line ends with a line feed.
    pub(crate) fn load(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Span(file, range) => {
                file.lines(range).map_err(|error| in_file(&file.path, &error))
            }
        }
    }

    /// About how many bytes it has.
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Span(_, range) => (range.end - range.start) as usize,
        }
    }

    /// The size of its file, or 0 if that is unknown.
    pub(crate) fn input_bytes(&self) -> u64 {
        if let Self::Span(file, _) = self { file.size } else { 0 }
    }
}

impl OpenFile {
    fn new(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let size =
            Some(file.metadata()?).filter(|about| about.is_file()).map_or(0, |about| about.len());
        Ok(Self { file, path: path.into(), size })
    }

    /// For the spans of a file that another host has found to have this size.
    pub(crate) fn with_size(path: &Path, size: u64) -> io::Result<Self> {
        Ok(Self { size, ..Self::new(path).map_err(|error| in_file(path, &error))? })
    }

    /// The file may be growing, so what follows its last line end is read as a stream.
    fn spans(mut self) -> io::Result<Pieces<'static>> {
        let mut last = Vec::new();
        while self.size > 0 && last.last() != Some(&b'\n') {
            let offset = self.size.saturating_sub(READ_BYTES as u64);
            last.clear();
            self.read_more(&mut last, offset, READ_BYTES)?;
            last.truncate(memrchr(b'\n', &last).map_or(0, |end| end + 1));
            self.size = offset + last.len() as u64;
        }
        let mut rest = Self { file: self.file.try_clone()?, path: self.path.clone(), size: 0 };
        rest.file.seek(SeekFrom::Start(self.size))?;
        let (size, file) = (self.size, Arc::new(self));
        let span =
            move |start| Piece::Span(Arc::clone(&file), start..size.min(start + READ_BYTES as u64));
        Ok(Box::new((0..size).step_by(READ_BYTES).map(span).map(Ok).chain(texts(rest))))
    }

    fn lines(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        // A line starts at a byte if the byte before that ends one.
        let (offset, mut text) = (range.start.saturating_sub(1), Vec::new());
        let last = (range.end - 1 - offset) as usize;
        self.read_more(&mut text, offset, last + OVERLAP)?;
        let first = if range.start == 0 {
            Some(0)
        } else {
            memchr(b'\n', &text[..last]).map(|end| end + 1)
        };
        let (Some(first), mut searched) = (first, last) else { return Ok(Vec::new()) };
        let end = loop {
            if let Some(end) = memchr(b'\n', &text[searched..]) {
                break searched + end;
            }
            searched = text.len();
            if self.read_more(&mut text, offset, searched)? == 0 {
                text.push(b'\n');
            }
        };
        text.truncate(end + 1);
        text.drain(..first);
        Ok(text)
    }

    /// Adds up to `bytes` to a text that began at `offset`, and gives how many.
    fn read_more(&self, text: &mut Vec<u8>, offset: u64, bytes: usize) -> io::Result<usize> {
        let (start, offset) = (text.len(), offset + text.len() as u64);
        let bytes = (self.size - offset).min(bytes as u64) as usize;
        text.try_reserve_exact(bytes + 1)?;
        text.resize(start + bytes, 0);
        match self.file.read_exact_at(offset, &mut text[start..]) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(io::Error::other("the file was truncated while it was read"))
            }
            read => read.map(|()| bytes),
        }
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|error| in_file(&self.path, &error))
    }
}

pub(crate) fn in_file(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[cfg(all(test, unix))]
#[test]
fn spans_have_each_line_once_wherever_they_are_cut() {
    let (mut random, file) = (fastrand::Rng::with_seed(1), tempfile::NamedTempFile::new().unwrap());
    for _ in 0..200 {
        let line = |_| "x".repeat([0, 1, 9, 700][random.usize(..4)]) + "\n";
        let whole = String::from_iter((0..20).map(line)) + "end\n";
        std::fs::write(&file, &whole[..whole.len() - random.usize(..2)]).unwrap();
        let (open, step) = (OpenFile::new(file.path()).unwrap(), random.u64(1..40));
        let span = |start| open.lines(start..open.size.min(start + step)).unwrap();
        let spans = Vec::from_iter((0..open.size).step_by(step as usize).map(span));
        assert!(spans.iter().all(|text| text.last().is_none_or(|&last| last == b'\n')));
        assert_eq!(spans.concat(), whole.as_bytes());
        file.as_file().set_len(1).unwrap();
        assert!(open.lines(2..3).unwrap_err().to_string().contains("truncated"));
    }
}

#[cfg(all(test, unix))]
#[test]
fn a_line_that_is_completed_while_the_file_is_read_comes_whole() {
    let (mut file, lines) = (tempfile::NamedTempFile::new().unwrap(), "line\n".repeat(300_000));
    io::Write::write_all(&mut file, format!("{lines}ha").as_bytes()).unwrap();
    let pieces = LineInput::path(&file).pieces().0;
    io::Write::write_all(&mut file, b"lf\nmore").unwrap();
    let read = Vec::from_iter(pieces.flat_map(|piece| piece.unwrap().load().unwrap()));
    assert!(read == format!("{lines}half\nmore\n").as_bytes());
}
