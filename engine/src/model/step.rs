//! What a stage answers, and the marks that divide a stream.

/// Any error that a stage returns.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// The answer to every call on a stage. An error ends the run.
pub type Outcome = Result<Step, Fault>;

/// What a stage wants to happen after a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The call is complete.
    Next,
    /// The stage has more to say: `resume` is called when there is room, before anything else.
    More,
    /// The call is complete, and the stage leaves the pipe.
    Die,
}

/// A point in the stream that stages are told about, whatever keys they watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mark {
    /// No more items of this channel follow.
    Channel(usize),
    /// One pass over the data is complete.
    Round,
    /// The stream is complete. Each stage dies once it has answered.
    End,
    /// Holds the place of this many bytes that travel beside the pipe. Only generators see it.
    Beacon(usize),
}

/// One element of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<T> {
    /// A piece of data.
    Item(T),
    /// The end of a channel, a round or the stream.
    Mark(Mark),
}

pub(crate) fn no_resume() -> Outcome {
    Err("it answered `Step::More` but does not implement `resume`".into())
}
