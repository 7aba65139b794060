use std::collections::BTreeMap;

use dynpipe_algos::forest::{self, Forest};
use dynpipe_algos::{Error, Graph, Method, Runner, generate};
use dynpipe_formats::{Edge, Input, Name, Options};
use fastrand::Rng;

use crate::{METHODS, random_runner};

/// The forest's edges in order, and the number of vertices.
fn by_relabelling(edges: &[Edge], weights: &[f64], sign: f64) -> (Vec<(f64, Edge)>, usize) {
    let mut labels = BTreeMap::from_iter(edges.as_flattened().iter().map(|&id| (id, id)));
    let mut members = BTreeMap::from_iter(labels.keys().map(|&id| (id, vec![id])));
    let ordered = edges.iter().map(|&[a, b]| [a.min(b), a.max(b)]);
    let mut edges = Vec::from_iter(weights.iter().copied().zip(ordered));
    edges.sort_by(|a, b| (sign * a.0, a.1).partial_cmp(&(sign * b.0, b.1)).unwrap());
    edges.retain(|(_, ends)| {
        let mut trees = ends.map(|end| labels[&end]);
        trees.sort_by_key(|tree| members[tree].len());
        let [small, large] = trees;
        if small != large {
            let moved = members.remove(&small).unwrap();
            labels.extend(moved.iter().map(|&id| (id, large)));
            members.get_mut(&large).unwrap().extend(moved);
        }
        small != large
    });
    (edges, labels.len())
}

fn rows(found: &Forest) -> Vec<(f64, Edge)> {
    let number = |name: Name<'_>| name.to_string().trim_start_matches('v').parse().unwrap();
    found.edges().map(|edge| (edge.weight, [edge.a, edge.b].map(number))).collect()
}

#[test]
fn forests_match_a_relabelling() {
    let mut random = Rng::with_seed(1);
    for size in [4, 40, 400, 4000].repeat(10).into_iter().chain([200_000]) {
        let (vertices, count) = (random.u32(1..size.min(20_000)), random.u32(size / 3..size) - 1);
        let stretch = [1, 7, 2_654_435_761][random.usize(..3)];
        let edges = generate::uniform(vertices, count.into(), random.u64(..));
        let edges = Vec::from_iter(edges.map(|ends| ends.map(|id| id.wrapping_mul(stretch))));
        let (spread, unit) = ([0, 2, 1000][random.usize(..3)], [1.0, -0.25][random.usize(..2)]);
        let weights =
            Vec::from_iter(edges.iter().map(|_| f64::from(random.i32(-spread..=spread)) * unit));
        let (sign, find) =
            [(1.0, forest::minimum as fn(Graph<'_>, &mut Runner) -> _), (-1.0, forest::maximum)]
                [random.usize(..2)];
        let (expected, vertices) = by_relabelling(&edges, &weights, sign);

        for method in METHODS.into_iter().filter(|&method| size < 5000 || method != Method::Paper) {
            let source = random.u8(..3);
            // With leading zeros, text has the order of the numbers.
            let line = |([a, b], weight): (&Edge, _)| match source {
                0 => format!("v{a:010} v{b:010} {weight}\n"),
                _ => format!("{a} {b} {weight}\n"),
            };
            let text: String = edges.iter().zip(&weights).map(line).collect();
            let options =
                Options::default().weighted(true).block_bytes(random.usize(1..size as usize));
            let graph = match source {
                2 => Graph::weighted(&edges, &weights),
                _ => Graph::read([Input::bytes("g", text.as_bytes())], &options),
            };
            let found = find(graph.unwrap(), &mut random_runner(method, &mut random)).unwrap();
            assert_eq!(rows(&found), expected, "{method:?}");
            assert_eq!(found.weight(), expected.iter().map(|edge| edge.0).sum::<f64>());
            assert_eq!(found.components(), (vertices - expected.len()) as u64);
        }
    }
}

fn star(weights: &[f64]) -> Result<Forest, Error> {
    let edges = Vec::from_iter((1..=weights.len() as u32).map(|leaf| [0, leaf]));
    forest::minimum(Graph::weighted(&edges, weights)?, &mut Runner::default())
}

#[test]
fn sums_lose_nothing_in_silence() {
    const LARGEST: i128 = (1 << 53) - 1;
    let whole = star(&[LARGEST as f64; 5000]).unwrap();
    assert!(whole.whole_weight() == Some(5000 * LARGEST) && whole.report().warnings.is_empty());
    let rounded = star(&[1e20, 0.5, -1e20]).unwrap();
    assert_eq!((rounded.weight(), rounded.whole_weight()), (0.5, None));
    assert!(matches!(star(&[f64::MAX; 2]), Err(Error::Query(_))));
}

#[test]
fn every_edge_needs_a_finite_weight() {
    assert!(matches!(star(&[1.0, f64::NAN]), Err(Error::Query(_))));
    assert!(matches!(Graph::weighted(&[[1, 2]], &[]), Err(Error::Query(_))));
    let unweighted = forest::minimum(Graph::from(&[[1, 2]]), &mut Runner::default());
    assert!(matches!(unweighted, Err(Error::Query(_))));
}
