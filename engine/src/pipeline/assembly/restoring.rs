//! Giving a pipe its saved state.

use crate::model::codec::{Codec, Read, SavedBytes};
use crate::model::generator::Generator;
use crate::model::pipe::Pipe;
use crate::model::rules::{Rules, SharedValues, StateKind};
use crate::model::saved::SavedPipe;
use crate::model::step::{Fault, NEVER, NO_WATERMARK};
use crate::operators::saving::{Conversion, ConversionTarget};

/// One pipe's part of a checkpoint.
pub(crate) struct Restoring<'a> {
    pub(crate) lanes: Vec<SavedPipe>,
    /// False for format 1, whose windows have not been compared with today's.
    pub(crate) has_settings: bool,
    /// The version that saved it, if that is not today's.
    pub(crate) older_version: Option<u32>,
    pub(crate) conversions: Vec<Conversion<'a>>,
    /// Whether a partition's keys were saved before they had been seen to be in the right lanes.
    pub(crate) is_unchecked: bool,
    /// The user has said that its function is the same.
    pub(crate) keeps_lanes: bool,
    /// Whether results are to be skipped by their count.
    pub(crate) is_replayed: bool,
}

/// Reads a value, which first goes through each conversion in turn.
fn read<T>(
    input: &mut SavedBytes,
    through: &[&Conversion],
    kind: StateKind,
    last: Read<T>,
) -> Result<T, Fault> {
    let Some((first, others)) = through.split_first() else { return last(input) };
    let mut bytes = Vec::new();
    (first.convert)(input, kind, &mut bytes)?;
    read(&mut SavedBytes { bytes: &bytes, is_postcard: false }, others, kind, last)
}

impl Restoring<'_> {
    /// For pipes whose generators restore their own state.
    pub(super) fn restore_pipes<G: Generator>(self, lanes: &mut [Pipe<G>]) -> Result<(), Fault> {
        if self.lanes.len() != lanes.len() {
            return Err(
                format!("it had {} lanes, and has {}", self.lanes.len(), lanes.len()).into()
            );
        }
        lanes
            .iter_mut()
            .zip(self.lanes)
            .try_for_each(|(pipe, saved)| pipe.restore(saved, self.older_version))
    }

    /// That of a keyed stage, which is the same in all its lanes.
    pub(super) fn watermark(&self) -> i64 {
        self.lanes.iter().map(|lane| lane.watermark).max().unwrap_or(NO_WATERMARK)
    }

    /// Those that apply, oldest first.
    fn conversions(&self, target: ConversionTarget) -> Vec<&Conversion<'_>> {
        let applies = |it: &&Conversion| {
            it.target == target && self.older_version.is_some_and(|saved| saved <= it.version)
        };
        let mut conversions = Vec::from_iter(self.conversions.iter().filter(applies));
        conversions.sort_by_key(|conversion| conversion.version);
        conversions
    }

    /// Hands `take` each key with its old lane and its state, oldest first in each lane.
    pub(super) fn read_keys<'r, K, R: Rules<K> + ?Sized + 'r>(
        &self,
        codec: Codec<K, R::State>,
        rules_of_lane: impl Fn(usize) -> &'r R,
        is_stateless: impl Fn(usize) -> bool,
        take: &mut dyn FnMut(usize, K, R::State) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (of_keys, of_states) =
            (self.conversions(ConversionTarget::Keys), self.conversions(ConversionTarget::States));
        let read_entry = |input: &mut SavedBytes, kind| -> Result<_, Fault> {
            let key = read(input, &of_keys, StateKind::Scan, codec.key);
            let key = key.map_err(|fault| format!("a key does not fit its type: {fault}"))?;
            let state = read(input, &of_states, kind, codec.state);
            Ok((key, state.map_err(|fault| format!("a state does not fit its type: {fault}"))?))
        };
        for (lane, saved) in self.lanes.iter().enumerate() {
            let (rules, kind) = (rules_of_lane(lane), rules_of_lane(lane).kind());
            if saved.is_stateless && is_stateless(lane) {
                continue;
            } else if is_stateless(lane) {
                return Err("one of its lanes was `persistent` when it was saved".into());
            } else if saved.is_stateless || saved.generator.is_none() {
                return Err("one of its lanes was `stateless` or had died when it was saved".into());
            } else if let Some(keys) = &saved.keys {
                let input = &mut SavedBytes { bytes: &keys.bytes()?, is_postcard: false };
                while !input.bytes.is_empty() {
                    read_entry(input, kind).and_then(|(key, state)| take(lane, key, state))?;
                }
                continue;
            }
            if let Some(version) =
                self.older_version.filter(|_| of_keys.len() + of_states.len() == 0)
            {
                return Err(format!("version {version} saved it without its types: `migrate` must say what they were").into());
            }
            let mut timers = vec![NEVER; saved.filter_ends.len()];
            saved.timers.iter().for_each(|&(filter, time)| timers[filter] = time);
            for (bytes, timer) in saved.each_filter().zip(timers) {
                let input = &mut SavedBytes { bytes, is_postcard: true };
                let (key, state) = read_entry(input, kind)?;
                if !input.bytes.is_empty() {
                    return Err("a saved state is longer than its type".into());
                }
                // The timer is the end of the first window, and so tells its length.
                if !self.has_settings
                    && matches!(kind, StateKind::Windows(_))
                    && rules.due(&state) != timer
                {
                    return Err(format!("its windows had another length than `{kind}`").into());
                }
                take(lane, key, state)?;
            }
        }
        Ok(())
    }
}

impl SharedValues for Restoring<'_> {
    fn read_shared<R>(&self, codec: Option<Codec<(), R>>) -> Result<Option<R>, Fault> {
        let saved = self.lanes.first().filter(|lane| lane.keys.is_some());
        let Some(bytes @ [_, ..]) = saved.and_then(|lane| lane.generator.as_deref()) else {
            return Ok(None);
        };
        let codec =
            codec.ok_or("its keys shared a value, and it has no `broadcast` to take that")?;
        let input = &mut SavedBytes { bytes, is_postcard: false };
        (codec.key)(input)?;
        let shared =
            read(input, &self.conversions(ConversionTarget::Shared), StateKind::Scan, codec.state);
        Ok(Some(
            shared.map_err(|fault| format!("the shared value does not fit its type: {fault}"))?,
        ))
    }
}
