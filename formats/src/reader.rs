//! Step 1: from inputs to blocks of whole records.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::block::{Contents, Step};
use crate::detect::Detector;
use crate::layout::{Body, Layout};
use crate::parse::Position;
use crate::stream::{Input, Packed, Progress, Source, Spans, Stream, decode};
use crate::{Block, Error, Options};

/// Step 1: decompresses, transcodes and detects each input in turn, and cuts it into blocks.
pub struct Reader<'a> {
    /// The inputs not yet opened. A list of vertices comes last.
    waiting: VecDeque<Input<'a>>,
    /// The files that are unpacked in parallel, the one whose turn is next first.
    packed: VecDeque<(Packed, Arc<Layout>)>,
    /// What follows those: a file that is read alone, or the failure to open one.
    current: Option<Result<OpenFile<'a>, Error>>,
    detector: Detector,
    options: Options,
    files: Vec<PathBuf>,
    progress: Progress,
    vertex_lists: usize,
    defers: bool,
    lanes: usize,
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
            packed: VecDeque::new(),
            defers: false,
            lanes: 0,
            detector: Detector::default(),
            options: options.clone(),
        })
    }

    /// Leaves the reading of a regular file to [`Block::parse`], so that it too can run in parallel.
    /// That holds for uncompressed UTF-8 in any format but METIS and Pajek.
    ///
    /// A block then keeps its file open until it has been numbered. It has a buffer for its text only
    /// while it is parsed, so blocks that wait take little memory.
    #[must_use]
    pub fn read_while_parsing(self) -> Self {
        Self { defers: true, ..self }
    }

    /// Leaves the decompression of files to [`Block::unpack`], for up to `most` files at once, and
    /// gives the number of [lanes](Block::lane) that this takes. That is 0 unless several files are
    /// named as compressed.
    ///
    /// The blocks of those files then come interleaved, and some are empty, since the reader learns
    /// only from the unpacking that a file has ended. Reports and errors stay the same.
    pub fn unpack_in_parallel(&mut self, most: usize) -> usize {
        let is_packed = |input: &&Input<'_>| input.is_named_as_compressed();
        let lanes = self.waiting.iter().filter(is_packed).count().min(most);
        self.lanes = if lanes > 1 { lanes } else { 0 };
        self.lanes
    }

    /// Fills the block with the next records, or returns `false` at the end.
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, or its top cannot be understood. A failure further down travels
    /// in the block, and [`Numbering::number`](crate::Numbering::number) reports it with its line.
    /// Either ends the stream.
    pub fn read(&mut self, block: &mut Block) -> Result<bool, Error> {
        let Contents { text, span, ticket, origin, unresolved, step, .. } = &mut *block.0;
        (*step, *span, *ticket, *unresolved) = (Step::None, None, None, None);
        self.packed.retain(|(file, _)| !file.has_ended());
        // A stream may keep us waiting, which must not hold up the files before it.
        let is_file_next = self.waiting.front().is_some_and(|input| input.size.is_some());
        if self.current.is_none()
            && self.packed.len() < if is_file_next { self.lanes.max(1) } else { 1 }
        {
            self.current = self.open_next().inspect_err(|_| self.waiting.clear()).transpose();
        }
        if let Some((mut file, layout)) = self.packed.pop_front() {
            *origin = Some((Arc::clone(&layout), Position::default()));
            (*ticket, *step) = (Some(file.take(self.options.block_bytes)), Step::Read);
            self.packed.push_back((file, layout));
            return Ok(true);
        }
        let Some(Ok(OpenFile { source, spans, layout, position })) = &mut self.current else {
            return self.current.take().transpose().map(|_| false);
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
        let bytes = |input: &Input<'_>| {
            Some(input.size? * if input.is_named_as_compressed() { 4 } else { 1 })
        };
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

    /// Opens the next input, and gives it unless it has joined those that are unpacked in parallel.
    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>, Error> {
        let Some(input) = self.waiting.pop_front() else { return Ok(None) };
        let (name, size) = (input.name.clone(), input.size);
        let (stream, file) = input.open().map_err(|error| Error::io(&error).in_file(&name))?;
        let position = Position::default();
        let Some((file, size)) = file.zip(size) else {
            let (source, layout, _) = self.detect(&name, stream)?;
            return Ok(Some(OpenFile { source, spans: None, layout, position }));
        };
        let (source, layout, text_start) = self.detect(&name, Box::new(Arc::clone(&file)))?;
        // In the other formats, what a line means depends on the lines above it.
        let lines_stand_alone =
            matches!(layout.body, Body::Table(_) | Body::MatrixMarket { .. } | Body::Dimacs);
        let is_free = |lane: &usize| self.packed.iter().all(|(file, _)| file.lane != *lane);
        if let (None, true, Some(lane)) =
            (text_start, lines_stand_alone, (0..self.lanes).find(is_free))
        {
            // Its first block comes next, so that files begin in their order.
            self.packed.push_front((Packed::new(source, lane), layout));
            return Ok(None);
        }
        let spans = text_start.filter(|_| self.defers && lines_stand_alone).and_then(|start| {
            let lookahead = source.lookahead()?;
            let rest = start + lookahead.start..size;
            let is_long = rest.start + (self.options.block_bytes as u64) < rest.end;
            Spans::new(file, rest, start + lookahead.end).filter(|_| is_long)
        });
        Ok(Some(OpenFile { source, spans, layout, position }))
    }

    /// Also gives where the text starts, if the stream holds it as it is.
    fn detect<'s>(
        &mut self,
        name: &str,
        stream: Stream<'s>,
    ) -> Result<(Source<'s>, Arc<Layout>, Option<u64>), Error> {
        let failed = |error| Error::io(&error).in_file(name);
        let (stream, text_start) = decode(self.progress.watch(stream)).map_err(failed)?;
        let mut source = Source::new(stream);
        let layout = if self.waiting.len() < self.vertex_lists {
            self.detector.vertex_list(name, &mut source, &self.options)
        } else {
            self.detector.graph(name, &mut source, &self.options)
        };
        Ok((source, Arc::new(layout.map_err(|error| error.in_file(name))?), text_start))
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("current", &self.current.iter().flatten().map(|file| &file.layout.report).next())
            .field("waiting", &self.waiting)
            .finish_non_exhaustive()
    }
}
