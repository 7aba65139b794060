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
    /// A marker for data that bypasses this pipe, such as results from another host. It keeps that
    /// data's place in the stream, and counts this many bytes against the link's limit. Only generators
    /// see it.
    Beacon(usize),
    /// Event time, in a unit of your choice, has reached this: later items should not be earlier.
    /// Generators see it, and the filters whose [timers](crate::Context::wake_at) are due.
    Watermark(i64),
    /// A [checkpoint](crate::checkpoint) was taken here. Only the receiver sees it.
    Checkpoint,
}

/// The time of a timer that is not set.
pub(crate) const NEVER: i64 = i64::MAX;
/// The watermark before the first.
pub(crate) const NO_WATERMARK: i64 = i64::MIN;

impl Mark {
    /// Whether a filter can keep it from moving on.
    pub(crate) fn can_be_withheld(self) -> bool {
        !matches!(self, Self::End | Self::Watermark(_))
    }

    /// The watermark after this mark, given the one before it.
    pub(crate) fn advance(self, watermark: i64) -> i64 {
        if let Self::Watermark(time) = self { watermark.max(time) } else { watermark }
    }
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
