//! From a program's stages of every kind to a running pipeline of the engine.

use dynpipe::checkpoint::Checkpoint;
use dynpipe::{Config, Pipeline};

use crate::callbacks;
use crate::ends::{self, Ends};
use crate::item::{ItemType, Pair, Plain, Slot, TimeField, WithKeys};
use crate::keyed::Keying;
use crate::keyed::process::Process;
use crate::keyed::windows::Windowing;
use crate::owned_stage::OwnedStage;
use crate::stage::DYNPIPE_MAX_ITEM_SIZE;
use crate::status::{Error, Result};

/// A stage that has been checked by itself.
pub(crate) enum AnyStage {
    /// A map or a pipe, with its name.
    Callbacks(OwnedStage, String),
    Process(Process),
    Windows(Windowing),
    Watermarks {
        time_offset: usize,
        lateness: u64,
    },
}

impl AnyStage {
    pub(crate) fn keying(&self) -> Option<&Keying> {
        match self {
            Self::Process(Process { keying, .. }) | Self::Windows(Windowing { keying, .. }) => {
                Some(keying)
            }
            Self::Callbacks(..) | Self::Watermarks { .. } => None,
        }
    }

    /// Its items and its results. Watermarks have those of their neighbours.
    fn types(&mut self) -> Option<(ItemType, &mut ItemType)> {
        match self {
            Self::Callbacks(stage, _) => Some((stage.items, &mut stage.results)),
            Self::Process(Process { keying, .. }) | Self::Windows(Windowing { keying, .. }) => {
                Some((keying.items, &mut keying.results))
            }
            Self::Watermarks { .. } => None,
        }
    }

    /// Whether its code exists for this slot.
    fn runs_on<S: Slot>(&self) -> bool {
        match self {
            Self::Process(_) => has_process::<S>(),
            Self::Windows(_) => has_windows::<S>(),
            Self::Callbacks(..) | Self::Watermarks { .. } => true,
        }
    }

    fn pipeline<S: Slot>(
        self,
        (index, items): (usize, ItemType),
    ) -> Result<Pipeline<'static, S, S>> {
        let name = self.keying().map(|keying| keying.name.clone()).unwrap_or_default();
        Ok(match self {
            Self::Callbacks(stage, name) => callbacks::pipeline(stage, &name),
            Self::Process(stage) if const { has_process::<S>() } => stage.pipeline().named(&name),
            Self::Windows(stage) if const { has_windows::<S>() } => stage.pipeline().named(&name),
            Self::Process(_) | Self::Windows(_) => {
                unreachable!("the slot was chosen for the stage")
            }
            Self::Watermarks { time_offset, lateness } => {
                let time =
                    TimeField::new(time_offset, items.size).map_err(|flaw| refuse(index, flaw))?;
                // SAFETY: the time is within the item, and the program has promised to set it.
                dynpipe::input().watermarks(move |item| unsafe { time.read(item) }, lateness).into()
            }
        })
    }
}

/// The shards are a lot of code, so keyed stages are compiled for only a few slots.
const fn has_process<S: Slot>() -> bool {
    S::CAPACITY == 16 || has_windows::<S>()
}

const fn has_windows<S: Slot>() -> bool {
    S::HAS_KEYS
}

pub(crate) fn refuse(index: usize, flaw: &str) -> Error {
    Error::argument(format!("stages[{index}] {flaw}"))
}

/// Tells each stage what the next one takes. Gives the items of each, and last the results of all.
fn connect(stages: &mut [AnyStage]) -> Result<Vec<ItemType>> {
    let last = stages.iter_mut().rev().find_map(|stage| Some(*stage.types()?.1));
    let none = || Error::argument("a pipeline needs a stage, besides any watermarks");
    let mut types = vec![last.ok_or_else(none)?; stages.len() + 1];
    let mut taker = stages.len();
    for (index, stage) in stages.iter_mut().enumerate().rev() {
        let next = types[index + 1];
        types[index] = next;
        if let Some((items, results)) = stage.types() {
            if results.size != next.size {
                let flaw = "has an `item_size` other than the `result_size` of the stage before it";
                return Err(refuse(taker, flaw));
            }
            (types[index], *results, taker) = (items, next, index);
        }
    }
    Ok(types)
}

/// All that a run begins with.
pub(crate) struct Plan {
    pub stages: Vec<AnyStage>,
    pub config: Config,
    /// With the number of results that have been delivered.
    pub resumed: Option<(Checkpoint, u64)>,
}

impl Plan {
    /// Starts it on the smallest slot that suits every stage.
    pub(crate) fn start(mut self) -> Result<Ends> {
        let types = connect(&mut self.stages)?;
        if self.fits::<Plain<u32>>(&types) {
            self.start_on::<Plain<u32>>(&types)
        } else if self.fits::<Plain<u64>>(&types) {
            self.start_on::<Plain<u64>>(&types)
        } else if self.fits::<Plain<Pair>>(&types) {
            self.start_on::<Plain<Pair>>(&types)
        } else if self.fits::<Plain<[u64; 4]>>(&types) {
            self.start_on::<Plain<[u64; 4]>>(&types)
        } else if self.fits::<WithKeys<[u64; 5]>>(&types) {
            self.start_on::<WithKeys<[u64; 5]>>(&types)
        } else {
            self.start_on::<WithKeys<[u64; DYNPIPE_MAX_ITEM_SIZE / 8]>>(&types)
        }
    }

    fn fits<S: Slot>(&self, types: &[ItemType]) -> bool {
        types.iter().all(|item| item.size <= S::CAPACITY && (S::HAS_KEYS || item.keys.is_none()))
            && self.stages.iter().all(AnyStage::runs_on::<S>)
    }

    fn start_on<S: Slot>(self, types: &[ItemType]) -> Result<Ends> {
        let mut pipeline = dynpipe::input::<S>();
        for (stage, place) in self.stages.into_iter().zip(types.iter().copied().enumerate()) {
            pipeline = pipeline.then(stage.pipeline(place)?);
        }
        if let Some((checkpoint, delivered)) = self.resumed {
            pipeline = pipeline.resume(checkpoint, delivered);
        }
        Ok(ends::erase(pipeline.config(self.config).start()?, types[0], types[types.len() - 1]))
    }
}
