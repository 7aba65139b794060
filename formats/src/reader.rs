//! Step 1: from inputs to blocks of whole records.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::block::{Contents, Step};
use crate::detect::Detector;
use crate::layout::{Body, Layout};
use crate::parse::Position;
use crate::stream::{Input, Progress, Source, decode};
use crate::syntax::last_line_end;
use crate::{Block, Error, Options};

/// Step 1: decompresses, transcodes and detects each input in turn, and cuts it into blocks.
pub struct Reader<'a> {
    /// The inputs not yet opened. A list of vertices comes last.
    waiting: VecDeque<Input<'a>>,
    current: Option<OpenFile<'a>>,
    detector: Detector,
    options: Options,
    files: Vec<PathBuf>,
    progress: Progress,
    vertex_lists: usize,
}

struct OpenFile<'a> {
    source: Source<'a>,
    layout: Arc<Layout>,
    position: Position,
}

impl<'a> Reader<'a> {
    /// Prepares to read the inputs as one graph. It expands folders, but reads nothing yet.
    ///
    /// # Errors
    ///
    /// If a file is missing, or the options make no sense.
    pub fn new(
        inputs: impl IntoIterator<Item = Input<'a>>,
        options: &Options,
    ) -> Result<Self, Error> {
        options.check()?;
        let mut all = Vec::new();
        for input in inputs {
            input.expand(&mut all)?;
        }
        let graph_files = all.len();
        if let Some(path) = &options.vertices {
            Input::path(path).expand(&mut all)?;
        }
        Ok(Self {
            files: all.iter().filter_map(Input::as_path).map(PathBuf::from).collect(),
            progress: Progress::new(all.iter().map(|input| input.size).sum()),
            vertex_lists: all.len() - graph_files,
            waiting: all.into(),
            current: None,
            detector: Detector::default(),
            options: options.clone(),
        })
    }

    /// Fills the block with the next records, or returns `false` at the end.
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, or its top cannot be understood. A failure further down travels
    /// in the block, and [`Numbering::number`](crate::Numbering::number) reports it with its line.
    /// Either ends the stream.
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        let Contents { text, origin, step, .. } = &mut *block.0;
        *step = Step::None;
        if self.current.is_none() {
            self.current = self.open_next().inspect_err(|_| self.waiting.clear())?;
        }
        let Some(OpenFile { source, layout, position }) = &mut self.current else {
            return Ok(false);
        };
        source.fill(text, self.options.block_bytes, |bytes| match &layout.body {
            Body::Table(table) => table.dialect.last_record_end(bytes),
            _ => last_line_end(bytes),
        });
        *origin = Some((Arc::clone(layout), *position));
        position.advance(&layout.body, &text.buffer[..text.len]);
        *step = Step::Read;
        if text.ends_file {
            self.current = None;
        }
        if text.failure.is_some() {
            self.waiting.clear();
        }
        Ok(true)
    }

    /// Whether [`read`](Self::read) may wait for long: true unless every input is a regular file or
    /// bytes.
    pub fn may_block(&self) -> bool {
        self.progress.bytes_total().is_none()
    }

    /// The paths of all input files, the list of vertices included.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// A handle that follows the reading from any thread.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>, Error> {
        let Some(input) = self.waiting.pop_front() else { return Ok(None) };
        let name = input.name.clone();
        let stream = input.open().and_then(|stream| decode(self.progress.watch(stream)));
        let mut source = Source::new(stream.map_err(|error| Error::io(&error).in_file(&name))?);
        let layout = if self.waiting.len() < self.vertex_lists {
            self.detector.vertex_list(&name, &mut source, &self.options)
        } else {
            self.detector.graph(&name, &mut source, &self.options)
        };
        let layout = Arc::new(layout.map_err(|error| error.in_file(&name))?);
        Ok(Some(OpenFile { source, layout, position: Position::default() }))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("current", &self.current.as_ref().map(|file| &file.layout.report))
            .field("waiting", &self.waiting)
            .finish_non_exhaustive()
    }
}
