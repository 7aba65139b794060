//! What every pipe and partition goes through before it becomes a segment.

use std::marker::PhantomData;
use std::sync::Arc;

use super::restoring::Restoring;
use super::steps::cannot_run;
use super::{Assembly, Next, Start, restore};
use crate::error::{Error, PipeLabel};
use crate::link::feed::Feed;
use crate::model::description::Describe;
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::persist::Persistence;
use crate::model::pipe::Pipe;
use crate::segment::interface::{BoxedSegment, Wiring};
use crate::segment::spread::Hub;
use crate::segment::spread::mapper::{Batching, Unchanged};
use crate::segment::spread::onward::Onward;

/// Pipes that have been restored and wired, and have yet to become a segment.
pub(super) struct Site<'s, 'a, G: Generator> {
    pub(super) lanes: Vec<Pipe<G>>,
    pub(super) label: PipeLabel,
    /// What a keyed layer has yet to restore.
    pub(super) keys: Option<Restoring<'a>>,
    pub(super) wiring: Wiring<ItemOf<G>, OutOf<G>>,
    pub(super) next: Next<OutOf<G>>,
    pub(super) assembly: &'s mut Assembly<'a>,
}

impl<'s, 'a, G: Generator + 'a> Site<'s, 'a, G> {
    pub(super) fn prepare(
        mut lanes: Vec<Pipe<G>>,
        feed: Feed<ItemOf<G>>,
        next: Next<OutOf<G>>,
        assembly: &'s mut Assembly<'a>,
    ) -> Result<(Self, Feed<OutOf<G>>), Error> {
        let (label, Start { mut state, .. }) = assembly.pipes.next(&lanes[0].name);
        for lane in &mut lanes {
            if let Some(why) = &lane.problem {
                return Err(cannot_run(&label, why));
            } else if !lane.is_named {
                lane.name = Arc::clone(&label.name);
            }
            lane.cut.iter_mut().for_each(|cut| cut.run = Some(Arc::clone(&assembly.pipes.tally)));
        }
        let is_keyed = G::visit_form(Describe).is_keyed;
        let is_saved = |lane: &Pipe<G>| matches!(lane.persistence, Persistence::Saved { .. });
        let has_keys = lanes.iter().any(is_saved) && lanes.iter().all(|it| it.generator.is_some());
        if let Some(state) = state.take_if(|_| !is_keyed || !has_keys) {
            restore(&label, || state.restore_pipes(&mut lanes))?;
        } else if state.is_some() {
            let saved = lanes.iter_mut().filter(|lane| is_saved(lane));
            saved.for_each(|lane| lane.pending = Default::default());
        }
        let (wiring, results) = assembly.wire(feed, &label, is_keyed);
        Ok((Self { lanes, label, keys: state, wiring, next, assembly }, results))
    }

    pub(super) fn format(&self) -> Batching<OutOf<G>> {
        self.assembly.format(G::Filter::out_bytes, &self.next)
    }

    /// A hub that hands its input to `shards` as it is.
    pub(super) fn into_hub(
        self,
        shards: Box<dyn Onward<'a, ItemOf<G>, OutOf<G>> + 'a>,
    ) -> BoxedSegment<'a> {
        let format = self.assembly.format(|_| 0, &Next { weigher: |_| 0, reads_watermarks: true });
        let settings = self.assembly.hub_settings(self.label);
        let mapper = Box::new(Unchanged(PhantomData));
        let functions = self.assembly.functions((mapper, Vec::new()), format);
        Box::new(Hub::new(functions, shards, self.wiring, settings))
    }
}
