//! The splitter of a partition, which gives each item to the lane of its key.

use super::splitter::{Lanes, Splitter};
use crate::error::{Failure, Stage};
use crate::model::batch::{Batch, Event};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf};
use crate::model::partition::{KeyFunction, lane_of};
use crate::model::saved::{Barrier, Checkpoint};
use crate::segment::clock::TurnClock;
use crate::segment::interface::BoxedSegment;

pub(super) struct ByKey<'a, T> {
    pub(super) key: KeyFunction<'a, T>,
    /// The most inputs that may wait for the merger.
    pub(super) window: usize,
    /// The lane of the next item, if that lane was full.
    pub(super) full_lane: Option<usize>,
}

impl<T> ByKey<'_, T> {
    fn split_items<G: Generator<Filter: Filter<Item = T>>>(
        &mut self,
        input: &mut Batch<T>,
        lanes: &mut Lanes<G>,
        clock: &mut TurnClock,
    ) {
        while input.run_len() > 0 && lanes.merger.backlog() < self.window && clock.has_time() {
            clock.count(1);
            let count = lanes.outlets.len();
            let known = self.full_lane.take();
            let choose =
                || Ok(known.unwrap_or_else(|| lane_of((self.key)(&input.items[0]), count)));
            let lane = match Failure::catch(choose) {
                Ok(lane) => lane,
                Err(failure) => {
                    let stage = Stage::Keys { pipe: lanes.label.pipe };
                    return input.fail_at(0, failure.at(stage, &lanes.label));
                }
            };
            let outlet = &mut lanes.outlets[lane];
            if !outlet.accepts() && !outlet.flush() {
                self.full_lane = Some(lane);
                return;
            }
            let item = input.pop_item().expect("the run is not empty");
            outlet.batch.push_item(item, |item| lanes.weighers.weigh(item));
            lanes.end_piece(lane);
        }
    }
}

impl<'a, G: Generator> Splitter<'a, G> for ByKey<'a, ItemOf<G>> {
    fn has_room(&self, _: &Batch<ItemOf<G>>, lanes: &Lanes<G>) -> bool {
        lanes.merger.backlog() < self.window
            && self.full_lane.is_none_or(|lane| lanes.outlets[lane].accepts())
    }

    fn split(
        &mut self,
        input: &mut Batch<ItemOf<G>>,
        lanes: &mut Lanes<G>,
        clock: &mut TurnClock,
    ) -> Option<BoxedSegment<'a>> {
        if input.run_len() > 0 {
            self.split_items(input, lanes, clock);
            return None;
        }
        let event = input.pop_event()?;
        for lane in 0..lanes.outlets.len() {
            let batch = &mut lanes.outlets[lane].batch;
            match event {
                Event::Mark(mark) => batch.push_event(Event::Mark(mark)),
                Event::Barrier(_) => {
                    batch.push_event(Event::Barrier(Barrier::new(Checkpoint::empty(0))))
                }
                Event::Cut => batch.push_event(Event::Cut),
                _ => break,
            }
            // A lane's last event serves as its last boundary.
            if event.is_last() { lanes.merger.expect(lane) } else { lanes.end_piece(lane) }
        }
        // Other marks come out of the lanes, which may hold them back.
        if event.is_last() || matches!(event, Event::Barrier(_)) {
            lanes.merger.bypass(event);
        }
        None
    }
}
