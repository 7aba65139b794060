//! A checkpoint as bytes. docs/checkpoints.md defines the format.

use super::error::Error;
use super::origin::{FORMAT, Program};
use crate::model::saved::{Checkpoint, Outline, Position, Provenance, SavedPipe, SavedStage};
use crate::model::saved_keys::SavedKeys;
use crate::model::step::{Mark, NO_WATERMARK};

const MAGIC: &[u8] = b"dynpipe checkpoint\n";
/// The body is compressed so many bytes at a time.
const BLOCK: usize = 1 << 20;

/// It differs if integers, text or slices are hashed otherwise, as with another byte order.
fn key_sample() -> u64 {
    crate::key(&(1u64, "dynpipe", [2u32, 3].as_slice()))
}

impl Checkpoint {
    /// The bytes of its file, for storing it somewhere else than in a [`Store`](super::Store).
    ///
    /// It [waits](Self::wait) until the checkpoint is whole. Call that first to learn of a state that could
    /// not be saved, for which this gives bytes that [`from_bytes`](Self::from_bytes) refuses.
    pub fn to_bytes(&self, program: &Program) -> Vec<u8> {
        let Ok(()) = self.wait() else { return Vec::new() };
        let bytes = self.encode(program);
        self.count_as_saved(bytes.len());
        bytes
    }

    pub(super) fn count_as_saved(&self, bytes: usize) {
        self.source.on_saved.iter().for_each(|on_saved| on_saved(bytes));
    }

    /// It must be whole.
    pub(super) fn encode(&self, program: &Program) -> Vec<u8> {
        let (mut out, version) =
            (FileWriter(Vec::new()), self.source.version.unwrap_or(program.version));
        out.bytes(program.name.as_bytes());
        out.words([version.into(), key_sample(), self.results, self.watermark as u64]);
        out.bytes(&self.note);
        out.list(&self.inputs, |out, it| {
            out.words([it.items, it.marks, it.watermark as u64, it.time as u64])
        });
        out.list(&self.pipes, FileWriter::stage);
        if !self.sides.is_empty()
            || self.inputs.iter().any(|it| it.is_idle || it.jump != NO_WATERMARK)
        {
            self.inputs.iter().for_each(|it| out.words([it.jump as u64, it.is_idle.into()]));
            out.list(&self.sides, |out, (name, _)| {
                out.bytes(name.as_bytes());
                out.words([self.side_results(name).unwrap_or(0)]);
            });
        }
        let mut file = FileWriter([MAGIC, &FORMAT.to_le_bytes()].concat());
        file.words([out.0.len() as u64]);
        out.0.chunks(BLOCK).for_each(|block| file.bytes(&lz4_flex::block::compress(block)));
        let checksum = crc32fast::hash(&file.0);
        file.0.extend(checksum.to_le_bytes());
        file.0
    }

    /// The checkpoint that [`to_bytes`](Self::to_bytes) gave for this version of the program, or an
    /// earlier one.
    pub fn from_bytes(bytes: &[u8], program: &Program) -> Result<Self, Error> {
        if !bytes.starts_with(&MAGIC[..MAGIC.len().min(bytes.len())]) {
            return Err(Error::Damaged("it does not start as one"));
        }
        let checked = bytes
            .split_last_chunk()
            .filter(|(all, sum)| crc32fast::hash(all) == u32::from_le_bytes(**sum));
        let (format, rest) = checked
            .and_then(|(all, _)| all.strip_prefix(MAGIC)?.split_first_chunk())
            .ok_or(Error::Damaged("it is cut short, or its checksum is wrong"))?;
        let file = FileReader { rest, format: u32::from_le_bytes(*format) };
        let read = match file.format {
            1 => file.checkpoint(),
            FORMAT => file
                .unpack()
                .and_then(|body| FileReader { rest: &body, format: FORMAT }.checkpoint()),
            other => return Err(Error::UnknownFormat(other)),
        };
        match read.ok_or(Error::Damaged("it does not follow the format"))? {
            (writer, ..) if writer.name != program.name || writer.version > program.version => {
                Err(Error::Foreign(writer))
            }
            (_, sample, _) if sample != key_sample() => Err(Error::OtherKeys),
            (Program { version, .. }, _, checkpoint) => Ok(Self {
                older_version: (version < program.version).then_some(version),
                source: Provenance { version: Some(version), ..Provenance::default() },
                ..checkpoint
            }),
        }
    }
}

struct FileWriter(Vec<u8>);

impl FileWriter {
    #[inline]
    fn words<const N: usize>(&mut self, words: [u64; N]) {
        self.0.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.words([bytes.len() as u64]);
        self.0.extend_from_slice(bytes);
    }

    fn list<T>(&mut self, list: &[T], write: impl Fn(&mut Self, &T)) {
        self.words([list.len() as u64]);
        list.iter().for_each(|element| write(self, element));
    }

    fn stage(&mut self, SavedStage { outline, watermarks, lanes, is_unchecked }: &SavedStage) {
        self.list(outline.name.as_slice(), |out, name| out.bytes(name.as_bytes()));
        [&outline.kind, &outline.settings].into_iter().for_each(|text| self.bytes(text.as_bytes()));
        self.list(watermarks, |out, &time| out.words([time as u64]));
        self.words([(*is_unchecked).into()]);
        self.list(lanes, Self::pipe);
    }

    fn pipe(&mut self, pipe: &SavedPipe) {
        self.words([
            pipe.is_stateless.into(),
            pipe.generator.is_some().into(),
            pipe.watermark as u64,
        ]);
        self.bytes(pipe.generator.as_deref().unwrap_or_default());
        self.bytes(&pipe.filters);
        self.list(&pipe.filter_ends, |out, &end| out.words([end as u64]));
        self.list(&pipe.watches, |out, &(filter, key)| out.words([filter as u64, key]));
        self.list(&pipe.timers, |out, &(filter, time)| out.words([filter as u64, time as u64]));
        self.list(&pipe.marks_ahead, |out, mark| {
            out.words(match *mark {
                Mark::Channel(channel) => [0, channel as u64],
                Mark::Round => [1, 0],
                Mark::Beacon(_) => [2, 0],
                Mark::Watermark(time) => [3, time as u64],
                Mark::End | Mark::Checkpoint => unreachable!("no lane is ahead by such a mark"),
            });
        });
        self.list(pipe.keys.as_slice(), |out, keys| out.bytes(&keys.bytes().unwrap_or_default()));
    }
}

/// Each method gives nothing if the bytes are malformed. None allocates for a length that it has not seen.
struct FileReader<'a> {
    rest: &'a [u8],
    format: u32,
}

impl<'a> FileReader<'a> {
    fn words<const N: usize>(&mut self) -> Option<[u64; N]> {
        let (words, _) = self.rest.split_off(..8 * N)?.as_chunks();
        Some(std::array::from_fn(|index| u64::from_le_bytes(words[index])))
    }

    fn length(&mut self) -> Option<usize> {
        self.words::<1>()?[0].try_into().ok()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.length()?;
        self.rest.split_off(..len)
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.length()?).map(|_| read(self)).collect()
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// A list of one value or none.
    fn optional<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Option<T>> {
        self.list(read).filter(|list| list.len() <= 1).map(|mut list| list.pop())
    }

    fn unpack(mut self) -> Option<Vec<u8>> {
        let (len, mut body) = (self.length()?, Vec::new());
        while body.len() < len {
            let (block, start) = (self.bytes()?, body.len());
            body.resize(len.min(start + BLOCK), 0);
            let unpacked = lz4_flex::block::decompress_into(block, &mut body[start..]).ok()?;
            (start + unpacked == body.len()).then_some(())?;
        }
        self.rest.is_empty().then_some(body)
    }

    /// With its writer and its sample of a key.
    fn checkpoint(mut self) -> Option<(Program, u64, Checkpoint)> {
        let name = self.text()?;
        let [version, sample, results, watermark] = self.words()?;
        let note = self.bytes()?.to_vec();
        let mut inputs = self.list(|this| {
            let [items, marks, watermark, time] = this.words()?;
            // Counting on from them must not overflow.
            (items.max(marks) < 1 << 63).then_some(Position {
                items,
                marks,
                watermark: watermark as i64,
                time: time as i64,
                ..Position::START
            })
        })?;
        let pipes = self.list(Self::stage)?;
        let mut sides = Vec::new();
        if self.format > 1 && !self.rest.is_empty() {
            for input in &mut inputs {
                let [jump, is_idle @ ..=1] = self.words()? else { return None };
                (input.jump, input.is_idle) = (jump as i64, is_idle == 1);
            }
            sides = self.list(|this| {
                let (name, [results]) = (this.text()?, this.words()?);
                (results < 1 << 63).then(|| (name.into(), results))
            })?;
        }
        let checkpoint = Checkpoint {
            inputs,
            watermark: watermark as i64,
            results,
            note,
            pipes,
            sides,
            ..Checkpoint::empty(0)
        };
        (self.rest.is_empty() && results < 1 << 63).then_some((
            Program::new(name, version.try_into().ok()?),
            sample,
            checkpoint,
        ))
    }

    fn stage(&mut self) -> Option<SavedStage> {
        let (mut outline, mut watermarks, mut is_unchecked) =
            (Outline::default(), Vec::new(), false);
        if self.format > 1 {
            let name = self.optional(Self::text)?.map(Into::into);
            outline = Outline { name, kind: self.text()?.into(), settings: self.text()?.into() };
            watermarks = self.list(|this| this.words().map(|[time]| time as i64))?;
            is_unchecked = self.words()? != [0];
        }
        Some(SavedStage { outline, watermarks, is_unchecked, lanes: self.list(Self::pipe)? })
    }

    fn pipe(&mut self) -> Option<SavedPipe> {
        let [is_stateless @ ..=1, is_alive @ ..=1, watermark] = self.words()? else { return None };
        let (generator, filters) = (self.bytes()?, self.bytes()?);
        let filter_ends = self.list(Self::length)?;
        (filter_ends.is_sorted() && filter_ends.last().unwrap_or(&0) == &filters.len())
            .then_some(())?;
        let of_filter = |this: &mut Self| {
            Some((this.length().filter(|&index| index < filter_ends.len())?, this.words::<1>()?[0]))
        };
        Some(SavedPipe {
            is_stateless: is_stateless == 1,
            generator: (is_alive == 1).then(|| generator.to_vec()),
            filters: filters.to_vec(),
            watches: self.list(of_filter)?,
            timers: self.list(|this| of_filter(this).map(|(index, time)| (index, time as i64)))?,
            marks_ahead: self.list(Self::mark)?,
            keys: match self.format {
                1 => None,
                _ => self.optional(Self::bytes)?.map(|bytes| SavedKeys::Whole(bytes.to_vec())),
            },
            watermark: watermark as i64,
            filter_ends,
        })
    }

    fn mark(&mut self) -> Option<Mark> {
        match self.words()? {
            [0, channel] => channel.try_into().ok().map(Mark::Channel),
            [1, 0] => Some(Mark::Round),
            [2, 0] => Some(Mark::Beacon(0)),
            [3, time] => Some(Mark::Watermark(time as i64)),
            _ => None,
        }
    }
}
