//! What a checkpoint holds.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::{fmt, mem};

use super::readers::Readers;
use super::saved_keys::SavedKeys;
use super::step::{Mark, NO_WATERMARK};
use crate::error::{Error, PipeLabel};

/// The end of an error about a program that has changed.
pub(crate) const CANNOT_SKIP: &str = "the results that were delivered after the checkpoint cannot be skipped by their count: \
    take the destination back to `Checkpoint::results`, or stop the old program at a checkpoint";

/// The state of a whole chain at one point of its input. See the [module](crate::checkpoint).
#[derive(Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub(crate) inputs: Vec<Position>,
    /// The last one that several producers have let into the pipe.
    pub(crate) watermark: i64,
    pub(crate) results: u64,
    pub(crate) note: Vec<u8>,
    pub(crate) pipes: Vec<SavedStage>,
    /// The name of each side output, and how many results it has had.
    pub(crate) sides: Vec<(Arc<str>, u64)>,
    /// The version that saved it, if a later one has read it.
    pub(crate) older_version: Option<u32>,
    pub(crate) keeps_lanes: bool,
    pub(crate) source: Provenance,
}

/// Where a checkpoint comes from. Two from different sources may be equal.
#[derive(Clone, Default)]
pub(crate) struct Provenance {
    /// That of its file, or of the flow that it was taken from.
    pub(crate) version: Option<u32>,
    /// The readers of its run's side outputs, and how many checkpoints they must have passed.
    pub(crate) readers: Option<(Arc<Readers>, u64)>,
    /// Tells the run's metrics that it has been saved, in so many bytes.
    pub(crate) on_saved: Option<Arc<dyn Fn(usize) + Send + Sync + RefUnwindSafe>>,
}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Provenance {}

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
    /// A jump in its time that the next item has yet to confirm.
    pub(crate) jump: i64,
    pub(crate) is_idle: bool,
}

impl Position {
    pub(crate) const START: Self = Self {
        items: 0,
        marks: 0,
        watermark: NO_WATERMARK,
        time: i64::MIN,
        jump: NO_WATERMARK,
        is_idle: false,
    };
}

impl Checkpoint {
    /// Of a run that has not begun.
    pub(crate) fn empty(inputs: usize) -> Self {
        let inputs = vec![Position::START; inputs];
        Self {
            inputs,
            watermark: NO_WATERMARK,
            results: 0,
            note: Vec::new(),
            pipes: Vec::new(),
            sides: Vec::new(),
            older_version: None,
            keeps_lanes: false,
            source: Provenance::default(),
        }
    }

    /// Where the input must be replayed from: one position for each sender.
    pub fn inputs(&self) -> &[Position] {
        &self.inputs
    }

    /// The results that came before it, over all runs. A restored run gives the next one first.
    pub fn results(&self) -> u64 {
        self.results
    }

    /// The same for the [side output](crate::SideOutput) of this name. After a
    /// [`replace`](crate::switch::Switch::replace), that is known only once the checkpoint is [whole](Self::wait).
    pub fn side_results(&self, name: &str) -> Option<u64> {
        let (_, results) = self.sides.iter().find(|(own, _)| **own == *name)?;
        Some(results.wrapping_add(self.source.readers.as_ref().map_or(0, |it| it.0.offset(name))))
    }

    /// The version of the program that saved it, or of the [flow](crate::switch::Flow) that it was taken
    /// from. A service that is upgraded as it runs starts again with that version.
    pub fn version(&self) -> Option<u32> {
        self.source.version
    }

    /// The bytes that were given to [`Sender::checkpoint`](crate::Sender::checkpoint).
    pub fn note(&self) -> &[u8] {
        &self.note
    }

    /// The note, for adding what only the receiving side knows, such as the length of its output.
    pub fn note_mut(&mut self) -> &mut Vec<u8> {
        &mut self.note
    }

    /// Waits until it is whole. Keyed stages save their keys after the barrier has gone on, and whatever
    /// needs those waits by itself. They do so even if results go unread, or the run stops.
    ///
    /// It also waits until each [side output](crate::SideOutput) has been read past it, since a run that
    /// goes on from here never gives the earlier results again.
    ///
    /// # Errors
    ///
    /// If a key or a state could not be saved. The run ends with it too, when that stage next has work.
    /// Or if a side output has lost its reader, or has not got there in 30 seconds.
    pub fn wait(&self) -> Result<(), Error> {
        self.wait_for_states()?;
        self.source.readers.iter().try_for_each(|(readers, count)| readers.wait_for(*count))
    }

    pub(crate) fn wait_for_states(&self) -> Result<(), Error> {
        let lanes = self.pipes.iter().flat_map(|pipe| &pipe.lanes);
        lanes.filter_map(|lane| lane.keys.as_ref()).try_for_each(SavedKeys::wait)
    }

    /// Gives the state of the stages that had one name to those that have another.
    pub fn rename(&mut self, old: &str, new: &str) {
        self.named(old).for_each(|pipe| pipe.outline.name = Some(new.into()));
    }

    /// Drops the state of the stages that had this name. Any that still have it begin afresh.
    pub fn discard(&mut self, name: &str) {
        self.named(name).for_each(|pipe| {
            *pipe = SavedStage {
                outline: Outline { name: None, ..pipe.outline.clone() },
                watermarks: Vec::new(),
                lanes: Vec::new(),
                is_unchecked: false,
            }
        });
    }

    /// Says that no partition has another function, so a restore leaves each key in its lane. It is for a
    /// function that looks at more than the key, and so may be taken for a new one.
    pub fn keep_lanes(&mut self) {
        self.keeps_lanes = true;
    }

    fn named(&mut self, name: &str) -> impl Iterator<Item = &mut SavedStage> {
        self.pipes.iter_mut().filter(move |pipe| pipe.outline.name.as_deref() == Some(name))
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

/// What a pipe is, as far as a restore can compare it.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// The name that the user has given it.
    pub(crate) name: Option<Arc<str>>,
    /// Its methods with dots between them, or its generator's type.
    pub(crate) kind: Arc<str>,
    /// For a keyed stage, what gives its states their meaning.
    pub(crate) settings: Arc<str>,
}

impl Outline {
    /// `pipe` is its index.
    pub(crate) fn label(&self, pipe: usize) -> PipeLabel {
        PipeLabel { pipe, lane: None, name: Arc::clone(self.name.as_ref().unwrap_or(&self.kind)) }
    }

    /// Format 1 has none.
    pub(crate) fn is_known(&self) -> bool {
        !self.kind.is_empty()
    }
}

/// One pipe of the chain.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SavedStage {
    pub(crate) outline: Outline,
    /// The last of each function stage that makes them.
    pub(crate) watermarks: Vec<i64>,
    /// Any pipe but a partition has one.
    pub(crate) lanes: Vec<SavedPipe>,
    /// A changed partition had restored its keys, and not yet seen that they are in the right lanes.
    pub(crate) is_unchecked: bool,
}

impl SavedStage {
    pub(crate) fn has_state(&self) -> bool {
        self.lanes.iter().any(|lane| !lane.is_stateless)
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
    /// What a keyed stage has in place of filters.
    pub(crate) keys: Option<SavedKeys>,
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
            keys: None,
        }
    }

    /// Takes in that something could not be saved. That ends the run, unless it only fails an upgrade.
    pub(crate) fn fail(&mut self, error: Error, is_upgrade: bool) -> Result<(), Error> {
        if !is_upgrade {
            return Err(error);
        }
        self.keys = Some(SavedKeys::Promised(vec![Arc::new(Err(error).into())]));
        Ok(())
    }

    pub(crate) fn each_filter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.filter_ends.iter().copied());
        starts.zip(&self.filter_ends).map(|(start, &end)| &self.filters[start..end])
    }
}

/// A checkpoint counts against its sender until all of these are dropped: by the receiver when it has
/// read that far, and by each shard when it has saved its keys.
pub(crate) type InFlight = Arc<dyn Send + Sync>;

/// Takes the checkpoint that an upgrade has asked for, in place of the receiver.
pub(crate) type Upgrade = Box<dyn FnOnce(Checkpoint) + Send + Sync>;

/// A checkpoint on its way down the chain, to which each stage adds its state.
pub(crate) struct Barrier {
    pub(crate) checkpoint: Checkpoint,
    /// The part of the current pipe that it has passed.
    pub(crate) pipe: SavedPipe,
    pub(crate) watermarks: Vec<i64>,
    pub(crate) is_unchecked: bool,
    pub(crate) in_flight: Option<InFlight>,
    pub(crate) upgrade: Option<Upgrade>,
}

impl Barrier {
    pub(crate) fn new(checkpoint: Checkpoint, in_flight: Option<InFlight>) -> Box<Self> {
        Box::new(Self {
            checkpoint,
            pipe: SavedPipe::stateless(),
            watermarks: Vec::new(),
            is_unchecked: false,
            in_flight,
            upgrade: None,
        })
    }

    /// Ends the current pipe. The last link adds its outline.
    pub(crate) fn add_pipe(&mut self, lanes: Vec<SavedPipe>) {
        let watermarks = mem::take(&mut self.watermarks);
        let (outline, is_unchecked) = (Outline::default(), mem::take(&mut self.is_unchecked));
        self.checkpoint.pipes.push(SavedStage { outline, watermarks, lanes, is_unchecked });
    }
}
