//! The definition of every report, with nothing carried from one to the next.

use std::collections::{BTreeMap, BTreeSet};

use dynpipe_algos::live::Update;

#[derive(Debug, PartialEq)]
pub(crate) struct Truth {
    pub updates: u64,
    pub vertices: u64,
    pub triangles: u64,
    pub components: u64,
}

pub(crate) fn reports(stream: &[Update<u32>], every: u64, window: u64) -> Vec<Truth> {
    let (mut truths, mut updates) = (Vec::new(), 0);
    for (index, update) in stream.iter().enumerate() {
        updates += u64::from(*update != Update::Report);
        if *update == Update::Report || updates % every == 0 {
            truths.push(recount(&stream[..=index], updates, window));
        }
    }
    truths.push(recount(stream, updates, window));
    truths
}

pub(crate) fn recount(history: &[Update<u32>], updates: u64, window: u64) -> Truth {
    // The last word on an edge decides, so read backwards until the window is used up.
    let (mut verdicts, mut inserts) = (BTreeMap::new(), 0);
    for update in history.iter().rev() {
        let (a, b, stays) = match *update {
            _ if inserts == window => break,
            Update::Insert(a, b) => (a, b, true),
            Update::Delete(a, b) => (a, b, false),
            Update::Report => continue,
        };
        inserts += u64::from(stays);
        verdicts.entry((a.min(b), a.max(b))).or_insert(stays && a != b);
    }
    let edges: Vec<_> =
        verdicts.into_iter().filter_map(|(edge, stays)| stays.then_some(edge)).collect();
    let mut graph = BTreeMap::<u32, BTreeSet<u32>>::new();
    for &(a, b) in &edges {
        graph.entry(a).or_default().insert(b);
        graph.entry(b).or_default().insert(a);
    }
    let corners: usize = edges.iter().map(|(a, b)| graph[a].intersection(&graph[b]).count()).sum();
    let (vertices, mut components) = (graph.len() as u64, 0);
    while let Some((_, neighbours)) = graph.pop_first() {
        components += 1;
        let mut frontier = Vec::from_iter(neighbours);
        while let Some(vertex) = frontier.pop() {
            frontier.extend(graph.remove(&vertex).into_iter().flatten());
        }
    }
    Truth { updates, vertices, triangles: corners as u64 / 3, components }
}
