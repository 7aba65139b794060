//! What a checkpoint holds.

use std::fmt;

use super::step::{Mark, NO_WATERMARK};

/// The state of a whole chain at one point of its input. See the [module](crate::checkpoint).
#[derive(Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub(crate) inputs: Vec<Position>,
    /// The last one that several producers have let into the pipe.
    pub(crate) watermark: i64,
    pub(crate) results: u64,
    pub(crate) note: Vec<u8>,
    /// The lanes of each pipe. Any pipe but a partition has one.
    pub(crate) pipes: Vec<Vec<SavedPipe>>,
}

/// How much of one sender's input came before a checkpoint, over all runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The items.
    pub items: u64,
    /// The marks, less the checkpoints.
    pub marks: u64,
    /// For one of several producers: its watermark, and how far a merge by time has got in it.
    pub(crate) watermark: i64,
    pub(crate) time: i64,
}

impl Position {
    pub(crate) const START: Self =
        Self { items: 0, marks: 0, watermark: NO_WATERMARK, time: i64::MIN };
}

impl Checkpoint {
    /// Of a run that has not begun.
    pub(crate) fn empty(inputs: usize) -> Self {
        let inputs = vec![Position::START; inputs];
        Self { inputs, watermark: NO_WATERMARK, results: 0, note: Vec::new(), pipes: Vec::new() }
    }

    /// Where the input must be replayed from: one position for each sender.
    pub fn inputs(&self) -> &[Position] {
        &self.inputs
    }

    /// The results that came before it, over all runs. A restored run gives the next one first.
    pub fn results(&self) -> u64 {
        self.results
    }

    /// The bytes that were given to [`Sender::checkpoint`](crate::Sender::checkpoint).
    pub fn note(&self) -> &[u8] {
        &self.note
    }

    /// The note, for adding what only the receiving side knows, such as the length of its output.
    pub fn note_mut(&mut self) -> &mut Vec<u8> {
        &mut self.note
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("inputs", &self.inputs)
            .field("results", &self.results)
            .field("pipes", &self.pipes.len())
            .finish_non_exhaustive()
    }
}

/// One pipe or lane. Filters are counted from 0 among those that were alive.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SavedPipe {
    pub(crate) is_stateless: bool,
    /// None if it has died.
    pub(crate) generator: Option<Vec<u8>>,
    /// The bytes of all filters, and where those of each end.
    pub(crate) filters: Vec<u8>,
    pub(crate) filter_ends: Vec<usize>,
    pub(crate) watches: Vec<(usize, u64)>,
    pub(crate) timers: Vec<(usize, i64)>,
    pub(crate) watermark: i64,
    /// In a partition: the marks that this lane had let out, and others had not.
    pub(crate) marks_ahead: Vec<Mark>,
}

impl SavedPipe {
    pub(crate) fn stateless() -> Self {
        Self {
            is_stateless: true,
            generator: Some(Vec::new()),
            filters: Vec::new(),
            filter_ends: Vec::new(),
            watches: Vec::new(),
            timers: Vec::new(),
            watermark: NO_WATERMARK,
            marks_ahead: Vec::new(),
        }
    }

    pub(crate) fn each_filter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.filter_ends.iter().copied());
        starts.zip(&self.filter_ends).map(|(start, &end)| &self.filters[start..end])
    }
}

/// A checkpoint on its way down the chain, to which each stage adds its state.
pub(crate) struct Barrier {
    pub(crate) checkpoint: Checkpoint,
    /// The part of the current pipe that it has passed.
    pub(crate) pipe: SavedPipe,
}

impl Barrier {
    pub(crate) fn new(checkpoint: Checkpoint) -> Box<Self> {
        Box::new(Self { checkpoint, pipe: SavedPipe::stateless() })
    }
}
