//! Step 1: from inputs to blocks of whole records.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::block::{BlockStep, Contents, RecordReader};
use crate::detect::{Detector, Origin, SAMPLE_BYTES, Typed};
use crate::layout::{Body, Layout};
use crate::memory::TableReader;
use crate::parse::LineContext;
use crate::share::{Elsewhere, Share};
use crate::stream::printed::{Border, Unframed};
use crate::stream::{
    Decoded, Input, Packed, Progress, Seekable, Source, Spans, Stream, decode, folder_columns, gzip,
};
use crate::{Block, Error, Loader, Options, markup};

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
    has_loader: bool,
    lanes: usize,
    unpacking_threads: usize,
    share: Share,
    /// What had come of a record when a stream of updates failed.
    pub(crate) unread: Vec<u8>,
}

/// An uncompressed text file, with the offset of its first record.
type PlainText = (Arc<File>, u64);

struct OpenFile<'a> {
    content: Content<'a>,
    layout: Arc<Layout>,
    position: LineContext,
    plain: Option<PlainText>,
}

enum Content<'a> {
    Text(Source<'a>),
    Spans(Spans),
    Records(Box<dyn RecordReader + 'a>),
}

impl<'a> OpenFile<'a> {
    fn new(content: Content<'a>, layout: impl Into<Arc<Layout>>) -> Self {
        Self { content, layout: layout.into(), position: LineContext::default(), plain: None }
    }

    fn of_text(source: Source<'a>, layout: Layout) -> Result<Self, Error> {
        let content = match layout.body {
            Body::Records(_) => Content::Records(Box::new(markup::open(source, &layout)?)),
            _ => Content::Text(source),
        };
        Ok(Self::new(content, layout))
    }
}

/// A text whose top has been read, and where it starts if its stream holds it as it is.
type Detected<'a> = (Source<'a>, Layout, Option<u64>);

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
            input.expand(&[], &mut all)?;
        }
        let graph_files = all.len();
        if let Some(path) = &options.vertices {
            Input::path(path).expand(&[], &mut all)?;
        }
        Ok(Self {
            files: all.iter().filter_map(Input::as_path).map(PathBuf::from).collect(),
            progress: Progress::new(all.iter().map(|input| input.size).sum()),
            vertex_lists: all.len() - graph_files,
            waiting: all.into(),
            current: None,
            packed: VecDeque::new(),
            defers: false,
            has_loader: false,
            lanes: 0,
            unpacking_threads: 0,
            share: Share::WHOLE,
            unread: Vec::new(),
            detector: Detector::default(),
            options: options.clone(),
        })
    }

    /// A reader of one of `count` shares of the same inputs, if those are regular files that have yet
    /// to be read. Its blocks are for a [`Numbering::of_share`](crate::Numbering::of_share).
    ///
    /// Uncompressed text is divided by bytes, and any other file falls to one share.
    pub fn share(&self, index: usize, count: usize) -> Option<Self> {
        let again = |input: &Input<'_>| {
            let mut again = Input::path(input.as_path()?);
            again.size = Some(input.size?);
            Some(again)
        };
        Some(Self {
            waiting: self.waiting.iter().map(again).collect::<Option<_>>()?,
            files: self.files.clone(),
            progress: self.progress(),
            vertex_lists: self.vertex_lists,
            // The size of blocks decides which files are divided, so no share may prefer its own.
            options: self
                .options
                .clone()
                .block_bytes(self.options.block_bytes.unwrap_or(256 << 10)),
            defers: true,
            share: (index < count).then_some(Share { index, count })?,
            ..Self::new([], &Options::default()).ok()?
        })
    }

    /// The options that it reads with.
    pub fn options(&self) -> &Options {
        &self.options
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

    /// Extends [`read_while_parsing`](Self::read_while_parsing) to [bytes](Input::bytes). The loader must then parse every block.
    pub fn loader(&mut self) -> Loader<'a> {
        self.has_loader = true;
        Loader(
            self.waiting.iter().rev().map(|input| input.as_bytes().unwrap_or_default()).collect(),
        )
    }

    /// Sets the size of blocks, unless the [options](Options::block_bytes) have.
    pub fn prefer_block_bytes(&mut self, bytes: usize) {
        self.options.block_bytes.get_or_insert(bytes);
    }

    /// Lets a lone large gzip file be unpacked by up to so many threads of its own.
    #[must_use]
    pub fn unpacking_threads(self, unpacking_threads: usize) -> Self {
        Self { unpacking_threads, ..self }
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
        let Contents { text, span, permit, task, origin, unresolved, step, .. } = &mut *block.0;
        (*step, *span, *permit, *task, *unresolved) = (BlockStep::None, None, None, None, None);
        self.packed.retain(|(file, _)| !file.has_ended());
        // A stream may keep us waiting, which must not hold up the files before it.
        let is_file_next = self.waiting.front().is_some_and(|input| input.size.is_some());
        let most = if is_file_next { self.lanes.max(1) } else { 1 };
        if self.current.is_none() && self.packed.len() < most {
            self.current = self.open_next().inspect_err(|_| self.waiting.clear()).transpose();
        }
        if let Some((mut file, layout)) = self.packed.pop_front() {
            *origin = Some((Arc::clone(&layout), LineContext::default()));
            (*permit, *step) = (Some(file.take(self.options.bytes_per_block())), BlockStep::Read);
            self.packed.push_back((file, layout));
            return Ok(true);
        }
        let Some(Ok(OpenFile { content, layout, position, .. })) = &mut self.current else {
            return self.current.take().transpose().map(|_| false);
        };
        let block_bytes = self.options.bytes_per_block();
        (*origin, *step, text.failure) =
            (Some((Arc::clone(layout), *position)), BlockStep::Read, None);
        match content {
            Content::Spans(spans) if spans.is_empty() => {
                Elsewhere.read(layout, &mut block.0, block_bytes);
            }
            Content::Spans(spans) => {
                text.ends_file = span.insert(spans.take(block_bytes, &self.progress)).is_last;
            }
            Content::Text(source) if layout.options.is_live && layout.has_rows() => {
                let may_pause = self.progress.bytes_total().is_none();
                source.fill_eagerly(text, may_pause, |bytes| layout.last_record_end(bytes));
                self.unread = if text.ends_file { source.unread().to_vec() } else { Vec::new() };
            }
            Content::Text(source) => {
                source.fill(text, block_bytes, |bytes| layout.last_record_end(bytes));
                position.advance(&layout.body, text.records());
            }
            Content::Records(records) => records.read(layout, &mut block.0, block_bytes),
        }
        let text = &block.0.text;
        if text.ends_file {
            self.current = None;
        }
        if text.failure.is_some() {
            self.waiting.clear();
        }
        Ok(true)
    }

    /// Whether [`read`](Self::read) may wait for long: true if an input is a stream, or if other
    /// [threads](Self::unpacking_threads) may have to unpack it.
    pub fn may_block(&self) -> bool {
        let is_packed = || self.waiting.iter().any(Input::is_named_as_compressed);
        self.progress.bytes_total().is_none()
            || (self.unpacking_threads > 1 && self.lanes == 0 && is_packed())
    }

    /// About how many bytes of text the inputs hold, unless one is a stream. A file whose name says
    /// that it is compressed counts several times.
    pub fn text_bytes_estimate(&self) -> Option<u64> {
        let bytes = |input: &Input<'_>| {
            let is_packed = input.is_named_as_compressed() || input.name.ends_with(".parquet");
            Some(input.size? * if is_packed { 4 } else { 1 })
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

    /// Goes on with the rows of a stream whose top has been read.
    pub(crate) fn of_rest(source: Source<'a>, layout: Arc<Layout>) -> Result<Self, Error> {
        let reader = Self::new([], &layout.options)?;
        let current = Some(Ok(OpenFile::new(Content::Text(source), layout)));
        Ok(Self { current, progress: Progress::new(None), ..reader })
    }

    /// Opens the only input. Gives its layout, and its file if one can seek in it.
    pub(crate) fn open(&mut self) -> Result<(Arc<Layout>, Option<PlainText>), Error> {
        let file = self.open_next()?.expect("there is one input");
        let opened = (Arc::clone(&file.layout), file.plain.clone());
        self.current = Some(Ok(file));
        Ok(opened)
    }

    /// Goes on from wherever that file has been moved to.
    pub(crate) fn forget_lookahead(&mut self) {
        if let Some(Ok(OpenFile { content: Content::Text(source), .. })) = &mut self.current {
            source.forget();
        }
    }

    /// Opens the next input, and gives it unless it has joined those that are unpacked in parallel.
    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>, Error> {
        let Some(input) = self.waiting.pop_front() else { return Ok(None) };
        let (name, options) = (&input.name.clone(), &self.options.clone());
        let lists_vertices = self.waiting.len() < self.vertex_lists;
        let folders = &input.as_path().map(folder_columns).unwrap_or_default();
        let origin = Origin { folders, lists_vertices, ..Origin::new(name, options) };
        let opened = if let Some(table) = input.as_columns() {
            self.open_typed(TableReader::new(table, self.progress()), origin).map(Some)
        } else if input.is_parquet(options.format.filter(|_| !lists_vertices)) {
            self.open_parquet(&input, origin).map(Some)
        } else if let Some((path, size)) = input.as_path().zip(input.size) {
            // Only then does a thread that may wait, and that is not pinned, do the reading.
            let is_lone_archive = self.lanes == 0 && input.is_named_as_compressed();
            let threads = if is_lone_archive { self.unpacking_threads } else { 0 };
            self.open_file(path, size, threads, origin)
        } else {
            self.open_stream(input, origin).map(Some)
        };
        let mut opened = opened.map_err(|error| error.in_file(name))?;
        match &mut opened {
            Some(OpenFile { content: Content::Spans(_), .. }) | None => {}
            Some(file) if self.share.has_file(self.waiting.len(), &file.layout) => {}
            Some(file) => file.content = Content::Records(Box::new(Elsewhere)),
        }
        Ok(opened)
    }

    fn open_typed<T>(&mut self, table: T, origin: Origin<'_>) -> Result<OpenFile<'a>, Error>
    where
        T: Typed + RecordReader + 'a,
    {
        let layout = self.detector.typed(&table, origin)?;
        Ok(OpenFile::new(Content::Records(Box::new(table)), layout))
    }

    #[cfg(feature = "parquet")]
    fn open_parquet(
        &mut self,
        input: &Input<'_>,
        origin: Origin<'_>,
    ) -> Result<OpenFile<'a>, Error> {
        self.open_typed(crate::parquet::ParquetFile::open(input, self.progress())?, origin)
    }

    #[cfg(not(feature = "parquet"))]
    fn open_parquet(&mut self, _: &Input<'_>, _: Origin<'_>) -> Result<OpenFile<'a>, Error> {
        Err(Error::not_built(crate::Format::Parquet))
    }

    fn open_stream(&mut self, input: Input<'a>, origin: Origin<'_>) -> Result<OpenFile<'a>, Error> {
        let size = input.size.filter(|_| self.has_loader);
        let (stream, _) = input.open().map_err(Error::io)?;
        let detected = self.detect(self.progress.watch(stream), origin)?;
        self.open_text(detected, size.map(|size| (Seekable::Bytes(self.waiting.len()), size)))
    }

    fn open_file(
        &mut self,
        path: &Path,
        size: u64,
        threads: usize,
        origin: Origin<'_>,
    ) -> Result<Option<OpenFile<'a>>, Error> {
        let file = Arc::new(File::open(path).map_err(Error::io)?);
        let (source, layout, start) = match gzip::unpack(&file, size, threads, self.progress()) {
            Some(text) => {
                self.detect(text, origin).map(|(source, layout, _)| (source, layout, None))
            }
            None => self.detect(self.progress.watch(Input::whole(&file, size)), origin),
        }?;
        let is_free = |lane: &usize| self.packed.iter().all(|(file, _)| file.lane != *lane);
        let lane = (0..self.lanes).find(is_free);
        if let Some(lane) = lane.filter(|_| start.is_none() && layout.lines_stand_alone()) {
            let is_own = self.share.has_file(self.waiting.len(), &layout);
            let source = if is_own { source } else { Source::default() };
            // Its first block comes next, so that files begin in their order.
            self.packed.push_front((Packed::new(source, lane), layout.into()));
            return Ok(None);
        }
        self.open_text((source, layout, start), Some((Seekable::File(file), size))).map(Some)
    }

    /// `whole` is where the text can be read by offset, if it can, and its size there.
    fn open_text(
        &self,
        (source, layout, start): Detected<'a>,
        whole: Option<(Seekable, u64)>,
    ) -> Result<OpenFile<'a>, Error> {
        let held = start.zip(source.lookahead());
        let mut open = OpenFile::of_text(source, layout)?;
        if let Some(((start, held), (file, size))) = held.zip(whole) {
            let rest = start + held.start..size;
            let is_long = rest.start + (self.options.bytes_per_block() as u64) < size;
            if let Seekable::File(file) = &file {
                open.plain = Some((Arc::clone(file), rest.start));
            }
            // Only Unix can read by offset.
            if cfg!(unix) && self.defers && is_long && open.layout.lines_stand_alone() {
                let spans = Spans::new(file, rest, start + held.end);
                open.content = Content::Spans(spans.share(self.share.index, self.share.count));
            }
        }
        Ok(open)
    }

    fn detect<'s>(
        &mut self,
        stream: Stream<'s>,
        mut origin: Origin<'_>,
    ) -> Result<Detected<'s>, Error> {
        let decoded = decode(stream, self.options.encoding);
        let Decoded { text, mut start, was_encoded } = decoded.map_err(Error::io)?;
        let mut source = Source::new(text);
        // A failure shows again in detection, which knows its line.
        if let Some(frame) = source.peek_lines(SAMPLE_BYTES).ok().and_then(Border::find) {
            (origin.header_line, start) = (frame.header_line, None);
            source = Source::new(Box::new(Unframed::new(source, frame)));
        }
        let layout = self.detector.text(&mut source, Origin { was_encoded, ..origin })?;
        Ok((source, layout, start))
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
