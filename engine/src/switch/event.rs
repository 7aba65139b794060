//! The stream that several versions of a flow share.

use crate::Mark;

/// The number that the user gives to a version of a flow. Each is higher than the one before. It is also
/// the version in the flow's [checkpoints](crate::checkpoint::Program), and for their migrations.
pub type Version = u32;

/// One step in the life of a version: its start, any number of records and marks, then its end or abort.
///
/// The events of different versions interleave. The end of the whole stream is not an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<T> {
    /// The version is open from here on.
    Start(Version),
    /// Its next record.
    Record(Version, T),
    /// A mark among its records, other than the end. For [`Mark::Checkpoint`], the outputs have the
    /// [checkpoint](super::Outputs::take_checkpoint).
    Mark(Version, Mark),
    /// The first version has delivered everything, and the second goes on from its state. This stands for the
    /// end of the one and the start of the other.
    Upgrade(Version, Version),
    /// It has delivered everything.
    End(Version),
    /// It failed in the region before this one, so its records are incomplete.
    Abort(Version),
}

impl<T> Event<T> {
    /// The same event with its record, if it has one, converted.
    ///
    /// ```
    /// use dynpipe::switch::Event;
    ///
    /// assert_eq!(Event::Record(1, 7u16).map(u16::to_le_bytes), Event::Record(1, [7, 0]));
    /// ```
    #[inline]
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Event<U> {
        match self {
            Self::Start(version) => Event::Start(version),
            Self::Record(version, record) => Event::Record(version, convert(record)),
            Self::Mark(version, mark) => Event::Mark(version, mark),
            Self::Upgrade(old, new) => Event::Upgrade(old, new),
            Self::End(version) => Event::End(version),
            Self::Abort(version) => Event::Abort(version),
        }
    }
}
