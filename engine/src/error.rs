//! Why a run did not reach its end.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A stage returned an error.
    Failed,
    /// A stage or a hook panicked.
    Panicked,
    /// The run was cancelled, or its sender, pool or stepper was dropped before it finished.
    Cancelled,
    /// The run outlasted [`Config::timeout`](crate::Config::timeout).
    TimedOut,
    /// The run could not start: a bad setting, a core that is not there, or no more threads. Or it
    /// was set up to wait for ever, by a blocking call on the thread that must step it.
    Setup,
    /// A [checkpoint](crate::checkpoint) met a pipe that cannot be saved, or does not fit the chain
    /// that was to be restored from it.
    Checkpoint,
}

/// A stage of a pipeline. Pipes count from 0 along the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The source of items.
    Input,
    /// A filter.
    Filter {
        /// Its pipe.
        pipe: usize,
        /// How many filters joined that pipe before it.
        number: u64,
    },
    /// A generator, or a stage that has no filters: function stages, a keyed method or a keyed layer.
    Generator {
        /// Its pipe.
        pipe: usize,
    },
    /// The function that gives an item's keys: [`Filter::keys`](crate::Filter::keys), which belongs
    /// to no one filter, the key of a [partition](crate::layers::partition), or that of a keyed
    /// method other than `aggregate`.
    Keys {
        /// Its pipe.
        pipe: usize,
    },
}

/// One item of a run's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputItem {
    /// Which of several [producers](crate::Producers) sent it, and otherwise 0.
    pub producer: usize,
    /// How many items that one had sent before it, over all runs, as a
    /// [checkpoint](crate::checkpoint::Position) counts them.
    pub index: u64,
}

/// Which pipe something belongs to.
#[derive(Clone, Debug)]
pub(crate) struct PipeLabel {
    pub(crate) pipe: usize,
    /// Only for the lanes of a partition, which are part of the program.
    pub(crate) lane: Option<usize>,
    pub(crate) name: Arc<str>,
}

/// The earliest failure of a run. Clones are cheap.
///
/// ```
/// use dynpipe::{Pipe, Pipeline, layers};
///
/// let parse = Pipe::new(layers::try_map(str::parse::<u32>)).named("parse");
/// let error = Pipeline::new(parse).collect::<Vec<_>>(["1", "two"]).unwrap_err();
/// assert!(error.to_string().contains("parse"));
/// assert!(error.fault().is::<std::num::ParseIntError>());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    stage: Option<(Stage, PipeLabel)>,
    /// Set by the segment in which it has happened.
    item: OnceLock<Option<InputItem>>,
    cause: Cause,
}

/// A failure whose stage is not known yet.
pub(crate) struct Failure {
    kind: ErrorKind,
    cause: Cause,
}

impl Failure {
    pub(crate) fn returned(cause: Cause) -> Self {
        Self { kind: ErrorKind::Failed, cause }
    }

    pub(crate) fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self { kind: ErrorKind::Panicked, cause: text.unwrap_or("no message").into() }
    }

    /// Makes a call, and treats its error and its panic alike.
    pub(crate) fn catch<T>(call: impl FnOnce() -> Result<T, Cause>) -> Result<T, Self> {
        Self::catch_panic(call)?.map_err(Self::returned)
    }

    pub(crate) fn catch_panic<T>(call: impl FnOnce() -> T) -> Result<T, Self> {
        panic::catch_unwind(AssertUnwindSafe(call)).map_err(Self::panicked)
    }

    pub(crate) fn at_input(self) -> Error {
        self.at(Stage::Input, &PipeLabel { pipe: 0, lane: None, name: "input".into() })
    }

    pub(crate) fn at_generator(self, label: &PipeLabel) -> Error {
        self.at(Stage::Generator { pipe: label.pipe }, label)
    }

    pub(crate) fn at(self, stage: Stage, label: &PipeLabel) -> Error {
        let stage = Some((stage, label.clone()));
        Error(Arc::new(Details {
            kind: self.kind,
            stage,
            item: OnceLock::new(),
            cause: self.cause,
        }))
    }

    pub(crate) fn outside_stages(self) -> Error {
        Error::new(self.kind, self.cause)
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<Cause>) -> Self {
        Self(Arc::new(Details { kind, stage: None, item: OnceLock::new(), cause: cause.into() }))
    }

    /// Says which item has met it, unless that has been said.
    pub(crate) fn met_by(self, item: Option<InputItem>) -> Self {
        let _ = self.0.item.set(item);
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The stage that failed or panicked.
    pub fn stage(&self) -> Option<Stage> {
        self.0.stage.as_ref().map(|(stage, _)| *stage)
    }

    /// The lane of that stage, if it is in a [partition](crate::layers::partition).
    pub fn lane(&self) -> Option<usize> {
        self.0.stage.as_ref().and_then(|(_, label)| label.lane)
    }

    /// The item of the input that met it, itself or through its results. A replay can leave that item out.
    ///
    /// There is none if a mark, a timer or the end of the stream met it. A pipe with filters loses track of
    /// its items, so there is none in or after one either, unless it is a partition's lane or a keyed layer.
    /// Nor is there one if its result has waited while a stage before it took a million more items.
    /// [`reference::run_chain`](crate::reference::run_chain) knows the item even then.
    ///
    /// ```
    /// let numbers = dynpipe::input::<&str>().flat_map(str::split_whitespace).try_map(str::parse::<u8>);
    /// let error = numbers.collect::<Vec<_>>(["1 2 3", "4 x", "5"]).unwrap_err();
    /// assert_eq!(error.item().map(|item| item.index), Some(1));
    /// ```
    pub fn item(&self) -> Option<InputItem> {
        self.0.item.get().copied().flatten()
    }

    /// The error that the stage returned, to print or to downcast; for other kinds, a message.
    pub fn fault(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0.cause
    }
}

impl fmt::Display for PipeLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lane) = self.lane {
            write!(f, "lane {lane} of ")?;
        }
        write!(f, "pipe {} ({})", self.pipe, self.name)
    }
}

/// `unwrap` and `main` print this, so it has the message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, stage, cause, .. } = &*self.0;
        let verb = if *kind == ErrorKind::Panicked { "panicked" } else { "failed" };
        let verb = match self.item().filter(|_| self.stage() != Some(Stage::Input)) {
            Some(InputItem { producer: 0, index }) => format!("{verb} at input item {index}"),
            Some(InputItem { producer, index }) => {
                format!("{verb} at item {index} of producer {producer}")
            }
            None => verb.into(),
        };
        match stage {
            Some((Stage::Input, _)) => write!(f, "the input {verb}: {cause}"),
            Some((Stage::Filter { number, .. }, pipe)) => {
                write!(f, "filter {number} of {pipe} {verb}: {cause}")
            }
            Some((Stage::Generator { .. }, pipe)) => {
                write!(f, "the generator of {pipe} {verb}: {cause}")
            }
            Some((Stage::Keys { .. }, pipe)) => {
                write!(f, "the key function of {pipe} {verb}: {cause}")
            }
            None if *kind == ErrorKind::Panicked => write!(f, "a worker panicked: {cause}"),
            None => cause.fmt(f),
        }
    }
}

impl std::error::Error for Error {
    // The fault is part of the message, so the chain goes on from what lies behind it.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}
