//! The ledger in a checkpoint. It is all that a live count saves, since the second pipe can be made anew
//! from its edges, for any number of workers.
//!
//! The tuples below are a stored format. To change them, raise the version in `follow/state.rs`, and
//! keep reading the old one.

use dynpipe::Fault;
use dynpipe::checkpoint::{decode, encode};
use dynpipe_formats::Side;

use super::{ChangeSink, Ledger};
use crate::graph::key;
use crate::live::change::Change;
use crate::live::{Edge, Label, Update};

/// Whether it is on the right side, and its text.
type Name<'a> = (bool, &'a [u8]);

type Saved<'a> = (
    // The updates, the next periodic report, and the declared vertices.
    [u64; 3],
    // The time now, and that of the next periodic report.
    [Option<i64>; 2],
    // The watermark.
    i64,
    // The names, by id.
    Vec<Option<Name<'a>>>,
    // The inserts in the window, with their times. Without a window, the edges.
    Vec<(Option<Edge>, i64)>,
    // The updates that wait for their time, each with whether it is an insert.
    Vec<(i64, bool, [Name<'a>; 2])>,
);

/// What a forest saves. It adds the weight of each edge among the inserts, and then of each waiting update.
type SavedWithWeights<'a> = (Saved<'a>, Vec<f64>);

fn name(label: &Label) -> Name<'_> {
    (label.side() == Side::Right, label.as_bytes())
}

fn label((is_right, text): Name<'_>) -> Label {
    Label::from(text).on_side(if is_right { Side::Right } else { Side::Left })
}

impl ChangeSink for Vec<Change> {
    fn change(&mut self, change: Change) -> bool {
        self.push(change);
        true
    }
}

impl Ledger<Label> {
    pub(super) fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let keys = self.edges.iter().flat_map(|edges| edges.keys());
        let inserts: Vec<_> = match &self.window {
            Some(window) => window.inserts().collect(),
            None => keys.map(|key| (Some([key as u32, (key >> 32) as u32]), 0)).collect(),
        };
        let waiting =
            self.timeline.waiting.iter().filter_map(|(&(time, _), (update, _))| match update {
                Update::Insert(a, b) => Some((time, true, [a, b].map(name))),
                Update::Delete(a, b) => Some((time, false, [a, b].map(name))),
                Update::Report => None,
            });
        let weights = self.weights.as_ref().zip(self.edges.as_ref()).map(|(weights, edges)| {
            let slots = inserts.iter().filter_map(|(edge, _)| edges.find(key((*edge)?), |_| true));
            let waiting = self.timeline.waiting.values().map(|(_, weight)| *weight);
            slots.map(|slot| weights[slot as usize]).chain(waiting).collect()
        });
        let saved: Saved<'_> = (
            [self.updates, self.next_report, self.settings.declared],
            [self.now, self.timeline.next_report],
            self.timeline.watermark,
            self.vertices.names().map(|label| label.map(name)).collect(),
            inserts,
            waiting.collect(),
        );
        match weights {
            Some(weights) => encode::<SavedWithWeights<'_>>(&(saved, weights), out),
            None => encode(&saved, out),
        }
    }

    /// Fills an empty ledger, and gives the changes that build its graph.
    pub(super) fn restore(&mut self, bytes: &[u8]) -> Result<Vec<Change>, Fault> {
        let has_weights = self.weights.is_some();
        let (saved, weights): SavedWithWeights<'_> =
            if has_weights { decode(bytes)? } else { (decode(bytes)?, Vec::new()) };
        let mut weights = weights.into_iter().filter(|weight| weight.is_finite());
        let mut weight =
            || weights.next().or((!has_weights).then_some(0.0)).ok_or("a weight is missing");
        let (counts, times, watermark, names, inserts, waiting) = saved;
        [self.updates, self.next_report, self.settings.declared] = counts;
        let ids = names
            .into_iter()
            .map(|name| name.map(|name| self.vertices.admit(label(name))).transpose());
        let (ids, mut changes) = (ids.collect::<Result<Vec<_>, _>>()?, Vec::new());
        for (edge, time) in inserts {
            let named =
                match edge.map(|edge| edge.map(|old| ids.get(old as usize).copied().flatten())) {
                    None => None,
                    Some([Some(a), Some(b)]) if a != b => {
                        Some(self.insert([a, b], weight()?, &mut changes)?)
                    }
                    Some(_) => return Err("an edge lacks one of its ends".into()),
                };
            self.window.iter_mut().for_each(|window| window.push(named, time));
        }
        for (time, is_insert, ends) in waiting {
            let [a, b] = ends.map(label);
            let update = if is_insert { Update::Insert(a, b) } else { Update::Delete(a, b) };
            self.timeline.push(time, update, weight()?)?;
        }
        ([self.now, self.timeline.next_report], self.timeline.watermark) = (times, watermark);
        Ok(changes)
    }
}
