//! Step 1: from inputs to blocks of whole records.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use crate::block::BlockStep;
use crate::layout::Layout;
use crate::open::{Content, OpenFile, Opener};
use crate::stream::{Input, Packed, Progress, Seekable, Spans};
use crate::{Block, Error, Format, Loader, Options};

/// Step 1: decompresses, transcodes and detects each input in turn, and cuts it into blocks.
#[derive(derive_more::Debug)]
#[debug("Reader({waiting:?})")]
pub struct Reader<'a> {
    /// The inputs not yet opened. A list of vertices comes last.
    waiting: VecDeque<Input<'a>>,
    /// The files that are unpacked in parallel, the one whose turn is next first.
    packed: VecDeque<(Packed, Arc<Layout>)>,
    /// What follows those: a file that is read alone, or the failure to open one.
    current: Option<Result<OpenFile<'a>, Error>>,
    opener: Opener,
    files: Vec<PathBuf>,
    vertex_lists: usize,
    defers: bool,
    has_loader: bool,
    lanes: usize,
    unpacking_threads: usize,
    /// The index of this reader's share, and the number of shares. Each opens every file, so all detect the same layouts.
    share: [usize; 2],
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
            input.expand(&[], &mut all)?;
        }
        let graph_files = all.len();
        if let Some(path) = &options.vertices {
            Input::path(path).expand(&[], &mut all)?;
        }
        Ok(Self {
            files: all.iter().filter_map(Input::as_path).map(PathBuf::from).collect(),
            opener: Opener::new(options, Progress::new(all.iter().map(|it| it.size).sum())),
            vertex_lists: all.len() - graph_files,
            waiting: all.into(),
            share: [0, 1],
            current: None,
            packed: VecDeque::new(),
            defers: false,
            has_loader: false,
            lanes: 0,
            unpacking_threads: 0,
        })
    }

    /// A reader of one of `count` shares of the same inputs, if those are regular files that have yet
    /// to be read. Its blocks are for a [`Numbering::of_share`](crate::Numbering::of_share).
    ///
    /// Uncompressed text is divided by bytes, and any other file falls to one share.
    pub fn share(&self, index: usize, count: usize) -> Option<Self> {
        let mut share = Self {
            waiting: self.waiting.iter().map(Input::to_file).collect::<Option<_>>()?,
            opener: Opener::new(self.options(), self.progress()),
            files: self.files.clone(),
            vertex_lists: self.vertex_lists,
            share: (index < count).then_some([index, count])?,
            ..Self::new([], &Options::default()).ok()?
        };
        // The size of blocks decides which files are divided, so no share may prefer its own.
        share.prefer_block_bytes(256 << 10);
        Some(share.read_while_parsing())
    }

    /// The options that it reads with.
    pub fn options(&self) -> &Options {
        &self.opener.options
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
        Loader(self.waiting.iter().rev().map(Input::as_bytes).collect())
    }

    /// Sets the size of blocks, unless the [options](Options::block_bytes) have.
    pub fn prefer_block_bytes(&mut self, bytes: usize) {
        self.opener.options.block_bytes.get_or_insert(bytes);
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
        let (block, bytes) = (&mut *block.0, self.options().bytes_per_block());
        block.step = BlockStep::None;
        self.packed.retain(|(file, _)| !file.has_ended());
        // A stream may keep us waiting, which must not hold up the files before it.
        let is_file_next = self.waiting.front().is_some_and(|input| input.size.is_some());
        let most = if is_file_next { self.lanes.max(1) } else { 1 };
        if self.current.is_none() && self.packed.len() < most {
            self.current = self.open_next().inspect_err(|_| self.waiting.clear()).transpose();
        }
        if let Some((mut file, layout)) = self.packed.pop_front() {
            block.begin(&layout, Default::default());
            block.permit = Some(file.take(bytes));
            self.packed.push_back((file, layout));
            return Ok(true);
        }
        let Some(mut file) = self.current.take().transpose()? else { return Ok(false) };
        file.read(block, bytes, &self.opener.progress);
        self.current = (!block.text.ends_file).then_some(Ok(file));
        if block.text.failure.is_some() {
            self.waiting.clear();
        }
        Ok(true)
    }

    /// Whether [`read`](Self::read) may wait for long: true if an input is a stream, or if other
    /// [threads](Self::unpacking_threads) may have to unpack it.
    pub fn may_block(&self) -> bool {
        let is_packed = || self.waiting.iter().any(Input::is_named_as_compressed);
        self.opener.progress.bytes_total().is_none()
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
        self.opener.progress.clone()
    }

    /// Opens the next input, and gives it unless it has joined those that are unpacked in parallel.
    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>, Error> {
        let Some(input) = self.waiting.pop_front() else { return Ok(None) };
        let is_free = |lane: &usize| self.packed.iter().all(|(file, _)| file.lane != *lane);
        let Some((file, lane)) = input.to_file().zip((0..self.lanes).find(is_free)) else {
            return self.open(input).map(Some);
        };
        match self.open(file)? {
            OpenFile { content: Content::Text(source), layout, plain: None, .. }
                if layout.lines_stand_alone() =>
            {
                // Its first block comes next, so that files begin in their order.
                self.packed.push_front((Packed::new(source, lane), layout));
                Ok(None)
            }
            file => Ok(Some(file)),
        }
    }

    /// Opens an input, and takes this reader's share of it.
    fn open<'i>(&mut self, input: Input<'i>) -> Result<OpenFile<'i>, Error> {
        let (name, size, number) = (input.name.clone(), input.size, self.waiting.len());
        // Only then does a thread that may wait, and that is not pinned, do the reading.
        let is_lone_archive = self.lanes == 0 && input.is_named_as_compressed();
        let threads = if is_lone_archive { self.unpacking_threads } else { 0 };
        let opened = self.opener.open(input, number < self.vertex_lists, threads);
        let mut open = opened.map_err(|error| error.in_file(&name))?;
        let bytes = self.has_loader.then_some(Seekable::Bytes(number));
        let file = open.file.take().map(Seekable::File).or(bytes).filter(|_| self.defers);
        // Pajek's labels stay with the first share, which merges the others.
        let owner =
            if open.layout.report.format == Format::Pajek { 0 } else { number % self.share[1] };
        if let (Some(file), Some(size), Some(held)) = (file, size, &open.plain)
            && held.start + (self.options().bytes_per_block() as u64) < size
            && open.layout.lines_stand_alone()
        {
            open.content = Content::Spans(Spans::new(file, held.start..size, held.end, self.share));
        } else if owner != self.share[0] {
            open.leave();
        }
        Ok(open)
    }
}
