use std::collections::BTreeSet;

use dynpipe_algos::bitriangles::{self, Query};
use dynpipe_algos::{Error, Graph, Method, Runner};
use dynpipe_formats::write::{Table, TableFormat};
use dynpipe_formats::{Edge, Input, Options, Side};
use fastrand::Rng;

use crate::{METHODS, random_runner};

/// Every cycle from its least left vertex on to the lesser neighbour, in order.
fn every_cycle(edges: &[Edge]) -> Vec<[u32; 6]> {
    let edges = BTreeSet::from_iter(edges.iter().copied());
    let mut paths = Vec::from_iter(edges.iter().map(|edge| edge.to_vec()));
    for length in 2..6 {
        let (from, to) = (1 - length % 2, length % 2);
        let longer = paths.iter().flat_map(|path| {
            let next = edges.iter().filter(|edge| edge[from] == path[length - 1]);
            let new = next.filter(|edge| !path[to..].iter().step_by(2).any(|&it| it == edge[to]));
            new.map(|edge| [&path[..], &[edge[to]]].concat())
        });
        paths = longer.collect();
    }
    let cycles = paths.into_iter().map(|path| <[u32; 6]>::try_from(path).unwrap());
    let cycles =
        cycles.filter(|&[a, b, c, _, e, f]| edges.contains(&[a, f]) && a < c.min(e) && b < f);
    BTreeSet::from_iter(cycles).into_iter().collect()
}

#[test]
fn bitriangles_match_an_enumeration() {
    let (mut random, mut total, mut through_edges) = (Rng::with_seed(1), 0, 0);
    for _ in 0..120 {
        let (sizes, stretch) =
            ([0; 2].map(|_| random.u32(1..12)), [1, 7, 300_000_000][random.usize(..3)]);
        // Low ids are hubs.
        let edges =
            Vec::from_iter((0..random.usize(..70)).map(|_| {
                sizes.map(|size| random.u32(..size).min(random.u32(..2 * size)) * stretch)
            }));
        let text: String = edges.iter().map(|[a, b]| format!("{a} {b}\n")).collect();
        let first = random.choice(&edges).filter(|_| random.bool()).map_or(Through::Any, |edge| {
            let column = random.usize(..2);
            Through::Vertex(column, edge[column])
        });
        let (cycles, distinct) = (every_cycle(&edges), BTreeSet::from_iter(edges.iter().copied()));
        let mut queries = vec![first];
        // Each query starts its own workers, so every edge is tried only in the small graphs.
        if distinct.len() <= 20 && !cycles.is_empty() {
            queries.extend(distinct.iter().copied().map(Through::Edge));
        }

        for (through, method) in queries.iter().flat_map(|&it| METHODS.map(|method| (it, method))) {
            let expected = Vec::from_iter(cycles.iter().copied().filter(|&it| through.keeps(it)));
            match through {
                Through::Edge(_) => through_edges += expected.len(),
                _ => total += expected.len(),
            }
            let options = Options::default().bipartite(true).block_bytes(random.usize(1..99));
            let is_text = random.bool();
            let graph = || match is_text {
                true => Graph::read([Input::bytes("g", text.as_bytes())], &options).unwrap(),
                false => Graph::from(&edges),
            };
            let runner = &mut random_runner(method, &mut random);
            let found = query(through).run(graph(), runner).unwrap();
            assert_eq!(found.count(), expected.len() as u128, "{method:?} {through:?} {edges:?}");
            assert_eq!(found.edges(), distinct.len() as u64);
            let side =
                |column: usize| BTreeSet::from_iter(edges.iter().map(|edge| edge[column])).len();
            assert_eq!(found.vertices(), (side(0) + side(1)) as u64);

            let mut listed = Vec::new();
            let found = if random.bool() {
                let list = query(through).list(|cycle| {
                    listed.push(cycle.map(|name| name.as_integer().unwrap() as u32).to_vec());
                    Ok(())
                });
                list.run(graph(), runner)
            } else {
                let mut text = Vec::new();
                let found = query(through)
                    .write_list(&mut Table::new(&mut text, TableFormat::default()))
                    .run(graph(), runner);
                let row = |row: &str| row.split('\t').map(|name| name.parse().unwrap()).collect();
                listed.extend(String::from_utf8(text).unwrap().lines().skip(1).map(row));
                found
            };
            listed.sort_unstable();
            assert_eq!(listed, expected, "{method:?} {through:?} {edges:?}");
            assert_eq!(found.unwrap().count(), expected.len() as u128);
        }
    }
    let [total, through_edges] = [total, through_edges].map(|sum| sum / METHODS.len());
    assert!(total > 5000, "only {total} bitriangles were checked");
    assert!(through_edges > 2000, "only {through_edges} were checked through edges");
}

#[derive(Clone, Copy, Debug)]
enum Through {
    Any,
    Vertex(usize, u32),
    Edge(Edge),
}

impl Through {
    fn keeps(self, [a, b, c, d, e, f]: [u32; 6]) -> bool {
        let edges = [[a, b], [c, b], [c, d], [e, d], [e, f], [a, f]];
        match self {
            Self::Any => true,
            Self::Vertex(column, id) => edges.iter().any(|edge| edge[column] == id),
            Self::Edge(edge) => edges.contains(&edge),
        }
    }
}

fn query<'q, 't>(through: Through) -> Query<'q, 't> {
    match through {
        Through::Any => Query::new(),
        Through::Vertex(column, id) => {
            Query::new().through(id.to_string(), Some([Side::Left, Side::Right][column]))
        }
        Through::Edge([left, right]) => {
            Query::new().through_edge(left.to_string(), right.to_string())
        }
    }
}

/// Following single paths, or projecting on either side, would take 10¹⁰ steps here.
#[test]
fn hubs_on_both_sides_are_counted_by_many_lanes() {
    const LEAVES: u32 = 100_000;
    let pairs = (0..3).flat_map(|hub| (3..3 + LEAVES).map(move |leaf| (hub, leaf)));
    let edges = Vec::from_iter(pairs.flat_map(|(hub, leaf)| [[hub, leaf], [leaf, hub]]));
    let (leaves, mut random) = (u128::from(LEAVES), Rng::with_seed(2));
    for method in [Method::Pipe, Method::Pipe, Method::Sequential] {
        let found = bitriangles::count(&edges, &mut random_runner(method, &mut random)).unwrap();
        assert_eq!(found.count(), 2 * leaves * (leaves - 1) * (leaves - 2));
    }
    let found = query(Through::Edge([0, 3])).run(&edges, &mut Runner::default()).unwrap();
    assert_eq!(found.count(), 2 * (leaves - 1) * (leaves - 2));
}

#[test]
fn a_list_can_be_stopped_long_before_its_end() {
    let edges = Vec::from_iter((0..30 * 30).map(|edge| [edge / 30, edge % 30]));
    for method in METHODS {
        let mut runner = Runner::new(method);
        let refuse = Query::new().list(|_| Err(std::io::Error::other("enough")));
        assert!(matches!(refuse.run(&edges, &mut runner), Err(Error::Io(_))));
        let control = runner.control();
        let cancel = Query::new().list(|_| {
            control.cancel();
            Ok(())
        });
        assert!(matches!(cancel.run(&edges, &mut runner), Err(Error::Cancelled)));
    }
}

#[test]
fn text_of_one_set_of_vertices_is_refused() {
    let graph = Graph::read([Input::bytes("g", b"1 1\n1 2\n")], &Options::default()).unwrap();
    assert!(matches!(bitriangles::count(graph, &mut Runner::default()), Err(Error::Query(_))));
}
