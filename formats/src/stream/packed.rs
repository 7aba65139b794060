//! A compressed file whose blocks are unpacked by whoever gets them, so that several files can be
//! unpacked at once.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::source::{RecordCutter, Source, WholeRecords};
use crate::{Error, ErrorKind};

pub(crate) struct Packed {
    shared: Arc<Shared>,
    /// No other file that is open has this number.
    pub(crate) lane: usize,
    handed_out: u64,
}

struct Shared {
    /// The source, and how many blocks it has filled. One lane fills them all, so nobody waits here.
    state: Mutex<(Option<Source<'static>>, u64)>,
    /// Only spares the reader from handing out more blocks.
    has_ended: AtomicBool,
}

/// The right to unpack one block of a file.
pub(crate) struct UnpackPermit {
    shared: Arc<Shared>,
    pub(crate) lane: usize,
    number: u64,
    bytes: usize,
}

impl Packed {
    pub(crate) fn new(source: Source<'static>, lane: usize) -> Self {
        let shared = Shared { state: Mutex::new((Some(source), 0)), has_ended: false.into() };
        Self { shared: Arc::new(shared), lane, handed_out: 0 }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.shared.has_ended.load(Relaxed)
    }

    pub(crate) fn take(&mut self, bytes: usize) -> UnpackPermit {
        self.handed_out += 1;
        let Self { lane, handed_out: number, .. } = *self;
        UnpackPermit { shared: Arc::clone(&self.shared), lane, number, bytes }
    }
}

impl UnpackPermit {
    /// Fills `text` as [`Source::fill`] does. False if the file had ended before.
    pub(crate) fn fill(self, text: &mut WholeRecords, cut: impl RecordCutter) -> bool {
        let (source, filled) =
            &mut *self.shared.state.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(open) = source else { return false };
        *filled += 1;
        if *filled == self.number {
            open.fill(text, self.bytes, cut);
        } else {
            let failure = Error::new(ErrorKind::Io, "its blocks were unpacked out of order");
            (text.records, text.ends_file, text.failure) = (0..0, true, Some(failure));
        }
        if text.ends_file {
            *source = None;
            self.shared.has_ended.store(true, Relaxed);
        }
        true
    }
}
