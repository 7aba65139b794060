//! The bytes on the wire. Every number after the handshake is an unsigned LEB128 of 32 bits.
//!
//! | frame | bytes |
//! | --- | --- |
//! | handshake | `DPSW`, the format, the window as a little-endian `u16` |
//! | record | length + 1, the record |
//! | start, end, abort | 0, then 0, 1 or 2, then the version |
//! | finish | 0, 3 |
//! | tagged record | 0, slot + 4, length + 1, the record |
//!
//! A slot is a version's place among those that are open, oldest first.

use std::ops::Range;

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

/// Why the bytes at hand hold no frame.
pub(super) enum NoFrame {
    NeedsMore,
    Flawed(Error),
}

fn malformed<T>(flaw: &'static str) -> Result<T, NoFrame> {
    Err(NoFrame::Flawed(Error::Malformed(flaw)))
}

/// A reader of frames. After a shortfall its position means nothing.
pub(super) struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
}

impl Cursor<'_> {
    /// Gives the window.
    pub(super) fn handshake(&mut self) -> Result<u16, NoFrame> {
        for &expected in MAGIC {
            if self.byte()? != expected {
                return malformed("it does not begin with a handshake");
            }
        }
        match self.byte()? {
            FORMAT => Ok(u16::from_le_bytes([self.byte()?, self.byte()?])),
            format => Err(NoFrame::Flawed(Error::UnknownFormat(format))),
        }
    }

    pub(super) fn frame(&mut self, limit: usize) -> Result<Frame, NoFrame> {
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
        let Some(length) = (prefix as usize).checked_sub(1) else {
            return malformed("a tag is not followed by a record");
        };
        if length > limit {
            return Err(NoFrame::Flawed(Error::Oversized { length, limit }));
        }
        if length > self.bytes.len() - self.at {
            return Err(NoFrame::NeedsMore);
        }
        self.at += length;
        Ok(Frame::Record { slot, bytes: self.at - length..self.at })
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
