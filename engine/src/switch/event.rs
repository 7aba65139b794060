//! The stream that several versions of a flow share.

/// The number that the user gives to a version of a flow. Each is higher than the one before.
pub type Version = u32;

/// One step in the life of a version: its start, any number of records, then its end or abort.
///
/// The events of different versions interleave. The end of the whole stream is not an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<T> {
    /// The version is open from here on.
    Start(Version),
    /// Its next record.
    Record(Version, T),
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
            Self::End(version) => Event::End(version),
            Self::Abort(version) => Event::Abort(version),
        }
    }
}
