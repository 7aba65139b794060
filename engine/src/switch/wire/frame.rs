//! The bytes on the wire. Unless it says otherwise, each number is an unsigned LEB128 of 32 bits.
//!
//! | frame | bytes |
//! | --- | --- |
//! | handshake | `DPSW`, the format, the window as a little-endian `u16` |
//! | record | length + 1, the record |
//! | start, end, abort | 0, then 0, 1 or 2, then the version |
//! | finish | 0, 3 |
//! | tagged record | 0, slot + 4, length + 1, the record |
//! | mark or upgrade, from format 2 on | 0, slot + 4, 0, its kind, its value in 8 little-endian bytes |
//!
//! A checkpoint's value is the length of a note, which follows. A slot is a version's place among those that are open, oldest first.

use std::ops::Range;

use crate::Mark;
use crate::switch::limits::FORMAT;
use crate::switch::{Error, Version};

const MAGIC: &[u8; 4] = b"DPSW";
pub(super) const HANDSHAKE_BYTES: usize = 7;
pub(super) const DEFAULT_RECORD_LIMIT: usize = 16 << 20;
pub(super) const LONGEST_RECORD: usize = u32::MAX as usize - 1;

const ESCAPE: u32 = 0;
const START: u32 = 0;
const END: u32 = 1;
const ABORT: u32 = 2;
const FINISH: u32 = 3;
const FIRST_SLOT: u32 = 4;

const UPGRADE: u32 = 0;
const WATERMARK: u32 = 1;
const CHECKPOINT: u32 = 2;
const CHANNEL: u32 = 3;
const ROUND: u32 = 4;
const BEACON: u32 = 5;

#[derive(Clone, Copy)]
pub(super) enum Signal {
    Start(Version),
    End(Version),
    Abort(Version),
    Finish,
}

pub(super) enum Frame {
    Signal(Signal),
    Record { slot: Option<usize>, bytes: Range<usize> },
    Mark { slot: usize, mark: Mark, note: Range<usize> },
    Upgrade { slot: usize, heir: Version },
}

fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn put_handshake(out: &mut Vec<u8>, window: u16) {
    out.extend(MAGIC);
    out.push(FORMAT);
    out.extend(window.to_le_bytes());
}

pub(super) fn put_signal(out: &mut Vec<u8>, signal: Signal) {
    let numbers: &[u32] = match signal {
        Signal::Start(version) => &[ESCAPE, START, version],
        Signal::End(version) => &[ESCAPE, END, version],
        Signal::Abort(version) => &[ESCAPE, ABORT, version],
        Signal::Finish => &[ESCAPE, FINISH],
    };
    numbers.iter().for_each(|&number| put_number(out, number));
}

/// `slot` is below [`MOST_OPEN`](crate::switch::limits::MOST_OPEN).
pub(super) fn put_tag(out: &mut Vec<u8>, slot: usize) {
    put_number(out, ESCAPE);
    put_number(out, FIRST_SLOT + slot as u32);
}

/// `record` is no longer than [`LONGEST_RECORD`].
pub(super) fn put_record(out: &mut Vec<u8>, record: &[u8]) {
    put_number(out, record.len() as u32 + 1);
    out.extend_from_slice(record);
}

fn put_extension(out: &mut Vec<u8>, slot: usize, kind: u32, value: u64) {
    put_tag(out, slot);
    [ESCAPE, kind].into_iter().for_each(|number| put_number(out, number));
    out.extend(value.to_le_bytes());
}

pub(super) fn put_upgrade(out: &mut Vec<u8>, slot: usize, heir: Version) {
    put_extension(out, slot, UPGRADE, heir.into());
}

/// Only a checkpoint has a note. The end has a frame of its own.
pub(super) fn put_mark(out: &mut Vec<u8>, slot: usize, mark: Mark, note: &[u8]) {
    let (kind, value) = match mark {
        Mark::Watermark(time) => (WATERMARK, time as u64),
        Mark::Checkpoint => (CHECKPOINT, note.len() as u64),
        Mark::Channel(channel) => (CHANNEL, channel as u64),
        Mark::Round => (ROUND, 0),
        Mark::Beacon(bytes) => (BEACON, bytes as u64),
        Mark::End => unreachable!("it is sent as the end of its version"),
    };
    put_extension(out, slot, kind, value);
    out.extend_from_slice(note);
}

/// Why the bytes at hand hold no frame.
pub(super) enum NoFrame {
    NeedsMore,
    Flawed(Error),
}

fn malformed<T>(flaw: &'static str) -> Result<T, NoFrame> {
    Err(NoFrame::Flawed(Error::Malformed(flaw)))
}

/// A reader of frames. After a shortfall its position means nothing.
pub(super) struct FrameReader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
}

impl FrameReader<'_> {
    /// Gives the format and the window.
    pub(super) fn handshake(&mut self) -> Result<(u8, u16), NoFrame> {
        for &expected in MAGIC {
            if self.byte()? != expected {
                return malformed("it does not begin with a handshake");
            }
        }
        match self.byte()? {
            format @ 1..=FORMAT => Ok((format, u16::from_le_bytes([self.byte()?, self.byte()?]))),
            format => Err(NoFrame::Flawed(Error::UnknownFormat(format))),
        }
    }

    pub(super) fn frame(&mut self, format: u8, limit: usize) -> Result<Frame, NoFrame> {
        let (slot, prefix) = match self.number()? {
            ESCAPE => match self.number()? {
                START => return Ok(Frame::Signal(Signal::Start(self.number()?))),
                END => return Ok(Frame::Signal(Signal::End(self.number()?))),
                ABORT => return Ok(Frame::Signal(Signal::Abort(self.number()?))),
                FINISH => return Ok(Frame::Signal(Signal::Finish)),
                code => (Some((code - FIRST_SLOT) as usize), self.number()?),
            },
            prefix => (None, prefix),
        };
        match ((prefix as usize).checked_sub(1), slot) {
            (Some(length), _) => Ok(Frame::Record { slot, bytes: self.take(length, limit)? }),
            (None, Some(slot)) if format > 1 => self.extension(slot, limit),
            (None, _) => malformed("a tag is not followed by a record"),
        }
    }

    fn extension(&mut self, slot: usize, limit: usize) -> Result<Frame, NoFrame> {
        let kind = self.number()?;
        let value = self.take(8, 8).map(|bytes| &self.bytes[bytes])?;
        let value = value.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let size = usize::try_from(value).unwrap_or(usize::MAX);
        let mark = match (kind, value.try_into()) {
            (UPGRADE, Ok(heir)) => return Ok(Frame::Upgrade { slot, heir }),
            (WATERMARK, _) => Mark::Watermark(value as i64),
            (CHECKPOINT, _) => Mark::Checkpoint,
            (CHANNEL, _) => Mark::Channel(size),
            (ROUND, Ok(0)) => Mark::Round,
            (BEACON, _) => Mark::Beacon(size),
            _ => return malformed("a mark is of no known kind"),
        };
        Ok(Frame::Mark {
            slot,
            mark,
            note: self.take(if kind == CHECKPOINT { size } else { 0 }, limit)?,
        })
    }

    fn take(&mut self, length: usize, limit: usize) -> Result<Range<usize>, NoFrame> {
        if length > limit {
            return Err(NoFrame::Flawed(Error::Oversized { length, limit }));
        }
        if length > self.bytes.len() - self.at {
            return Err(NoFrame::NeedsMore);
        }
        self.at += length;
        Ok(self.at - length..self.at)
    }

    fn byte(&mut self) -> Result<u8, NoFrame> {
        let byte = *self.bytes.get(self.at).ok_or(NoFrame::NeedsMore)?;
        self.at += 1;
        Ok(byte)
    }

    fn number(&mut self) -> Result<u32, NoFrame> {
        let mut number = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.byte()?;
            if shift == 28 && byte > 0x0f {
                break;
            }
            number |= u32::from(byte & 0x7f) << shift;
            match byte {
                0 if shift > 0 => return malformed("a number is padded"),
                ..0x80 => return Ok(number),
                _ => {}
            }
        }
        malformed("a number has more than 32 bits")
    }
}
