//! Step 1: from inputs to blocks of whole records.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::block::{Contents, Step};
use crate::detect::Detector;
use crate::layout::{Body, Layout};
use crate::parse::Position;
use crate::stream::{Input, Progress, Source, Spans, decode};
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
    defers: bool,
}

struct OpenFile<'a> {
    source: Source<'a>,
    /// If there are any, the source is not read further.
    spans: Option<Spans>,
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
            defers: false,
            detector: Detector::default(),
            options: options.clone(),
        })
    }

    /// Leaves the reading of a regular file to [`Block::parse`], so that it too can run in parallel.
    /// That holds for uncompressed UTF-8 in any format but METIS and Pajek.
    ///
    /// A block then keeps its file open until it has been parsed.
    #[must_use]
    pub fn read_while_parsing(self) -> Self {
        Self { defers: true, ..self }
    }

    /// Fills the block with the next records, or returns `false` at the end.
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, or its top cannot be understood. A failure further down travels
    /// in the block, and [`Numbering::number`](crate::Numbering::number) reports it with its line.
    /// Either ends the stream.
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        let Contents { text, span, origin, step, .. } = &mut *block.0;
        *step = Step::None;
        if self.current.is_none() {
            self.current = self.open_next().inspect_err(|_| self.waiting.clear())?;
        }
        let Some(OpenFile { source, spans, layout, position }) = &mut self.current else {
            return Ok(false);
        };
        *origin = Some((Arc::clone(layout), *position));
        *span = spans.as_mut().map(|spans| spans.take(self.options.block_bytes, &self.progress));
        if let Some(span) = span {
            (text.ends_file, text.failure) = (span.is_last, None);
        } else {
            source.fill(text, self.options.block_bytes, |bytes| layout.last_record_end(bytes));
            position.advance(&layout.body, text.records());
        }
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

    /// About how many bytes of text the inputs hold, unless one is a stream. A file whose name says
    /// that it is compressed counts several times.
    pub fn text_bytes_estimate(&self) -> Option<u64> {
        let is_compressed =
            |name: &str| [".gz", ".zst", ".bz2"].iter().any(|end| name.ends_with(end));
        let bytes =
            |input: &Input<'_>| Some(input.size? * if is_compressed(&input.name) { 4 } else { 1 });
        self.waiting.iter().map(bytes).sum()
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
        let (name, size) = (input.name.clone(), input.size);
        let failed = |error| Error::io(&error).in_file(&name);
        let (stream, file) = input.open().map_err(failed)?;
        let (stream, text_start) = decode(self.progress.watch(stream)).map_err(failed)?;
        let mut source = Source::new(stream);
        let layout = if self.waiting.len() < self.vertex_lists {
            self.detector.vertex_list(&name, &mut source, &self.options)
        } else {
            self.detector.graph(&name, &mut source, &self.options)
        };
        let layout = Arc::new(layout.map_err(|error| error.in_file(&name))?);
        // In the other formats, what a line means depends on the lines above it.
        let defers = self.defers
            && matches!(layout.body, Body::Table(_) | Body::MatrixMarket { .. } | Body::Dimacs);
        let spans = file.filter(|_| defers).and_then(|file| {
            let (start, lookahead) = (text_start?, source.lookahead()?);
            let rest = start + lookahead.start..size?;
            let is_long = rest.start + (self.options.block_bytes as u64) < rest.end;
            Spans::new(file, rest, start + lookahead.end).filter(|_| is_long)
        });
        Ok(Some(OpenFile { source, spans, layout, position: Position::default() }))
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
