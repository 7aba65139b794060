//! The live switch: in one process, on the wire, and across two regions.

#![cfg(not(loom))]

mod faults;
mod hand_over;
mod inherit;
mod regions;
mod replace;
mod upgrade;
mod wire;

use std::collections::BTreeMap;
use std::iter;

use dynpipe::Config;
use dynpipe::switch::{Event, Learning, Outputs, Tagging, Version};
use fastrand::Rng;

/// Links so small that every switch finds the old version with work in hand.
fn tight(rng: &mut Rng) -> Config {
    Config::new().workers(rng.usize(1..3)).batch_items(rng.usize(1..9)).ring_slots(rng.usize(1..4))
}

fn any_tagging(rng: &mut Rng) -> Tagging {
    match rng.u8(..4) {
        0 => Tagging::Always,
        1 => Tagging::OnChange,
        _ => Tagging::Learning(Learning::new().window(rng.u16(..40)).stop_after(rng.u64(..20))),
    }
}

fn events<T>(mut outputs: Outputs<T>) -> Vec<Event<T>> {
    iter::from_fn(|| outputs.recv().unwrap()).collect()
}

/// Each version's records, once it is checked that they lie between its one start and its one end.
fn by_version<T>(events: Vec<Event<T>>) -> BTreeMap<Version, Vec<T>> {
    let (mut open, mut ended) = (BTreeMap::new(), BTreeMap::new());
    for event in events {
        match event {
            Event::Start(version) => assert!(open.insert(version, Vec::new()).is_none()),
            Event::Record(version, record) => open.get_mut(&version).unwrap().push(record),
            Event::End(version) => {
                assert!(ended.insert(version, open.remove(&version).unwrap()).is_none());
            }
            Event::Mark(version, _) => assert!(open.contains_key(&version)),
            _ => panic!("a version was aborted or upgraded"),
        }
    }
    assert!(open.is_empty(), "a version never ended");
    ended
}
