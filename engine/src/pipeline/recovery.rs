//! The methods that start a pipeline from a checkpoint.

use super::chain::Pipeline;
use super::linked::Pending;
use crate::model::saved::Checkpoint;
#[cfg(feature = "checkpoint")]
use crate::operators::saving::{Conversion, ConversionTarget};

impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Goes on from a [checkpoint](crate::checkpoint), on any number of workers. The destination
    /// already holds `delivered` results over all runs, and the run skips those that would come again.
    /// Replay each input from its [position](Checkpoint::inputs). Without a checkpoint the run begins afresh, and still
    /// skips them. Each side output needs [its own count](crate::SideOutput::resume).
    ///
    /// Stages with state take it by their [name](Self::named), or else in order. Stages without state may
    /// come and go. The run does not start, and the error names the stage, if
    ///
    /// - a saved value does not fit its type exactly, or a stage has other windows or is another method;
    /// - the checkpoint has state that no stage takes, or none for a stage whose name is not new;
    /// - the chain or the program's version has changed, and results would have to be skipped. Take the
    ///   destination back to [`Checkpoint::results`] first.
    ///
    /// ```
    /// let sums = || {
    ///     dynpipe::input::<u32>().persistent().key_by(|_| ()).scan(0, |_, sum, n| {
    ///         *sum += n;
    ///         Some(*sum)
    ///     })
    /// };
    /// let (mut sender, mut receiver) = sums().start()?;
    /// sender.send(1)?;
    /// sender.checkpoint([])?;
    /// sender.send(2)?;
    /// assert_eq!([receiver.recv()?, receiver.recv()?], [Some(1), Some(3)]);
    /// let saved = receiver.take_checkpoint().expect("it came before the second result");
    ///
    /// // After a crash, with two results delivered:
    /// let rest = (1..=3).skip(saved.inputs()[0].items as usize);
    /// assert_eq!(sums().resume(saved, 2).collect::<Vec<_>>(rest)?, [6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resume(mut self, checkpoint: impl Into<Option<Checkpoint>>, delivered: u64) -> Self {
        (self.linked.setup.restored, self.linked.setup.delivered) =
            (checkpoint.into(), Some(delivered));
        self
    }

    /// Like [`resume`](Self::resume), but gives every result after the checkpoint.
    ///
    /// If the chain has changed, the run [warns](crate::Warning::ChainChanged), and results must not be
    /// skipped by their count. It does not start if the stages after the last state have changed in a
    /// way that may drop or add results.
    pub fn restore(mut self, checkpoint: Checkpoint) -> Self {
        (self.linked.setup.restored, self.linked.setup.delivered) = (Some(checkpoint), None);
        self
    }
}

#[cfg(feature = "checkpoint")]
impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Converts the states of the last keyed stage, if [`version`](crate::checkpoint::Program) or an
    /// earlier one has saved them. With windows it converts the value of each. Conversions for several
    /// versions are made in turn. A join's state is a pair of `Vec`s.
    ///
    /// ```
    /// use dynpipe::checkpoint::{Checkpoint, Program};
    ///
    /// let by_name = || dynpipe::input::<(char, u32)>().persistent().key_by(|(name, _)| *name);
    /// let (mut sender, mut receiver) = by_name().fold(0, |sum, it| *sum += it.1).start()?;
    /// sender.send(('a', 5))?;
    /// sender.checkpoint([])?;
    /// receiver.recv_token()?;
    /// let file = receiver.take_checkpoint().unwrap().to_bytes(&Program::new("sums", 1));
    ///
    /// // Version 2 keeps every amount.
    /// let lists = by_name().fold(Vec::new(), |all, it| all.push(it.1)).migrate(1, |sum: u32| vec![sum]);
    /// let saved = Checkpoint::from_bytes(&file, &Program::new("sums", 2))?;
    /// assert_eq!(lists.resume(saved, 0).collect::<Vec<_>>([('a', 2)])?, [('a', vec![5, 2])]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn migrate<Old, New>(self, version: u32, convert: impl Fn(Old) -> New + Send + 'a) -> Self
    where
        Old: serde::de::DeserializeOwned,
        New: serde::Serialize,
    {
        self.convert(Conversion::new(version, ConversionTarget::States, convert))
    }

    /// Like [`migrate`](Self::migrate), for the keys. No two may become the same.
    pub fn migrate_keys<Old, New>(
        self,
        version: u32,
        convert: impl Fn(Old) -> New + Send + 'a,
    ) -> Self
    where
        Old: serde::de::DeserializeOwned,
        New: serde::Serialize,
    {
        self.convert(Conversion::new(version, ConversionTarget::Keys, convert))
    }

    /// Like [`migrate`](Self::migrate), for the value that the keys [share](Self::broadcast).
    pub fn migrate_shared<Old, New>(
        self,
        version: u32,
        convert: impl Fn(Old) -> New + Send + 'a,
    ) -> Self
    where
        Old: serde::de::DeserializeOwned,
        New: serde::Serialize,
    {
        self.convert(Conversion::new(version, ConversionTarget::Shared, convert))
    }

    fn convert(mut self, conversion: Conversion<'a>) -> Self {
        match self.linked.pipes.iter_mut().rfind(|pipe| !pipe.outline.settings.is_empty()) {
            Some(keyed) => keyed.conversions.push(conversion),
            None => self.linked.setup.problem = Some("`migrate` must come after a keyed stage"),
        }
        self
    }
}
