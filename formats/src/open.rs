//! One input, from its first bytes to its blocks.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use crate::block::{Contents, RecordReader};
use crate::detect::{Detector, Origin, SAMPLE_BYTES, Typed};
use crate::layout::{Body, Layout};
use crate::memory::TableReader;
use crate::parse::LineContext;
use crate::stream::printed::Border;
use crate::stream::{
    Decoded, InputKind, Progress, Source, Spans, decode, file_from, folder_columns, gzip,
};
use crate::{Error, Input, Options, markup};

pub(crate) struct OpenFile<'a> {
    pub content: Content<'a>,
    pub layout: Arc<Layout>,
    /// Where the next block starts.
    pub position: LineContext,
    /// A regular file, for whoever goes on to read it by offset.
    pub file: Option<Arc<File>>,
    /// If the input holds its text as it is: the bytes from the first record on that detection has looked at.
    pub plain: Option<Range<u64>>,
}

pub(crate) enum Content<'a> {
    Text(Source<'a>),
    Spans(Spans),
    Records(Box<dyn RecordReader + 'a>),
}

/// What opens the inputs of one graph.
pub(crate) struct Opener {
    pub options: Options,
    pub progress: Progress,
    detector: Detector,
}

impl Opener {
    pub(crate) fn new(options: &Options, progress: Progress) -> Self {
        Self { options: options.clone(), progress, detector: Detector::default() }
    }

    /// Reads the top of an input. A large gzip file may be unpacked by so many threads.
    pub(crate) fn open<'a>(
        &mut self,
        input: Input<'a>,
        lists_vertices: bool,
        threads: usize,
    ) -> Result<OpenFile<'a>, Error> {
        let (Self { options, progress, detector }, name) = (self, &input.name.clone());
        let folders = &input.as_path().map(folder_columns).unwrap_or_default();
        let mut origin = Origin { folders, lists_vertices, ..Origin::new(name, options) };
        if let InputKind::Columns(table) = &input.source {
            return OpenFile::of_table(TableReader::new(table, progress.clone()), detector, origin);
        } else if input.is_parquet(options.format.filter(|_| !lists_vertices)) {
            #[cfg(feature = "parquet")]
            return OpenFile::of_table(
                crate::parquet::ParquetFile::open(&input, progress.clone())?,
                detector,
                origin,
            );
            #[cfg(not(feature = "parquet"))]
            return Err(Error::not_built(crate::Format::Parquet));
        }
        let (path, size) =
            (input.as_path().filter(|_| input.size.is_some()), input.size.unwrap_or(0));
        let file = path.map(File::open).transpose().map_err(Error::io)?.map(Arc::new);
        let unpacked =
            file.as_ref().and_then(|file| gzip::unpack(file, size, threads, progress.clone()));
        let mut is_plain = unpacked.is_none();
        let stream = match (unpacked, &file) {
            (Some(text), _) => text,
            (None, Some(file)) => progress.watch(file_from(file.clone(), size, 0)),
            (None, None) => progress.watch(input.open().map_err(Error::io)?.0),
        };
        let Decoded { text, start, was_encoded } =
            decode(stream, options.encoding).map_err(Error::io)?;
        let mut source = Source::new(text);
        // A failure shows again in detection, which knows its line.
        if let Some(frame) = source.peek_lines(SAMPLE_BYTES).ok().and_then(Border::find) {
            (origin.header_line, is_plain) = (frame.header_line, false);
            source = Source::new(frame.take_off(source));
        }
        let layout = detector.text(&mut source, Origin { was_encoded, ..origin })?;
        let held = start.filter(|_| is_plain).zip(source.lookahead());
        let plain = held.map(|(start, held)| start + held.start..start + held.end);
        let content = match layout.body {
            Body::Records(_) => Content::Records(Box::new(markup::open(source, &layout)?)),
            _ => Content::Text(source),
        };
        Ok(OpenFile { file, plain, ..OpenFile::new(content, layout.into()) })
    }
}

impl<'a> OpenFile<'a> {
    pub(crate) fn new(content: Content<'a>, layout: Arc<Layout>) -> Self {
        Self { content, layout, position: LineContext::default(), file: None, plain: None }
    }

    fn of_table(
        table: impl Typed + RecordReader + 'a,
        detector: &mut Detector,
        origin: Origin<'_>,
    ) -> Result<Self, Error> {
        let layout = detector.typed(&table, origin)?;
        Ok(Self::new(Content::Records(Box::new(table)), layout.into()))
    }

    /// Leaves the rest of the file to other shares, so that its next block is empty and the last.
    pub(crate) fn leave(&mut self) {
        (self.content, self.position.is_elsewhere) = (Content::Text(Source::default()), true);
    }

    /// Fills a block of about so many bytes.
    pub(crate) fn read(&mut self, block: &mut Contents, bytes: usize, progress: &Progress) {
        if matches!(&self.content, Content::Spans(spans) if spans.is_empty()) {
            self.leave();
        }
        let Self { content, layout, position, .. } = self;
        block.begin(layout, *position);
        let text = &mut block.text;
        match content {
            Content::Spans(spans) => {
                text.ends_file = block.span.insert(spans.take(bytes, progress)).is_last
            }
            Content::Text(source) => {
                source.fill(text, bytes, |text| layout.last_record_end(text));
                position.advance(&layout.body, text.records());
            }
            Content::Records(records) => records.read(layout, block, bytes),
        }
    }
}
