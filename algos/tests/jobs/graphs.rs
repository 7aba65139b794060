use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use dynpipe::Config;
use dynpipe_algos::triangles::Query;
use dynpipe_algos::{Error, Graph, Method, Runner, components, generate, triangles};
use dynpipe_formats::{Edge, Input, Name, Options};
use fastrand::Rng;

use crate::{METHODS, random_runner};

type Neighbours = BTreeMap<u32, BTreeSet<u32>>;

/// Graphs of every shape, with repeats, loops and ids that are dense, spread or huge.
pub(crate) fn random_edges(random: &mut Rng, size: u64) -> Vec<Edge> {
    let (seed, edges) = (random.u64(..), random.u64(..size));
    let side = edges.isqrt() as u16;
    let mut graph: Vec<_> = match random.u8(..6) {
        0 => generate::kron(random.u32(4..13), edges, seed).collect(),
        1 => generate::uniform(random.u32(1..size as u32), edges, seed).collect(),
        2 => generate::grid([side, side], random.f64(), random.f64(), seed).collect(),
        3 => generate::social(random.u32(1..9), side, random.u8(..=side.min(60) as u8), seed)
            .collect(),
        // Short rows beside long ones, and near ends beside far ones.
        4 => {
            let roads = generate::grid([side, side], 0.9, 0.5, seed);
            roads.chain(generate::kron(random.u32(4..19), edges / 20, seed)).collect()
        }
        _ => generate::gnp(side.into(), random.f64(), seed).collect(),
    };
    graph.extend_from_within(..random.usize(..=graph.len()) / 2);
    let stretch = [1, 1, 7, 2_654_435_761][random.usize(..4)];
    graph.as_flattened_mut().iter_mut().for_each(|id| *id = id.wrapping_mul(stretch));
    graph
}

fn neighbours(edges: &[Edge]) -> Neighbours {
    let mut neighbours = Neighbours::new();
    for [a, b] in edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
        neighbours.entry(a).or_default().extend((a != b).then_some(b));
    }
    neighbours
}

/// Calls `check` for each method on each of some graphs, from memory or as text.
fn for_each_case(
    seed: u64,
    mut check: impl FnMut(&Neighbours, &dyn Fn() -> Graph<'static>, &mut Runner),
) {
    let mut random = Rng::with_seed(seed);
    for size in [4, 40, 400, 4000].repeat(12).into_iter().chain([90_000; 3]) {
        let edges = &*random_edges(&mut random, size).leak();
        let expected = neighbours(edges);
        let text = &*edges.iter().map(|[a, b]| format!("{a} {b}\n")).collect::<String>().leak();
        for method in METHODS.into_iter().filter(|&method| size < 5000 || method != Method::Paper) {
            let options = Options::default().block_bytes(random.usize(1..size as usize));
            let source = random.u8(..3);
            let graph = || match source {
                0 => Graph::from(edges),
                1 => Graph::read([Input::bytes("g", text.as_bytes())], &options).unwrap(),
                _ => Graph::read([Input::reader("g", text.as_bytes())], &options).unwrap(),
            };
            check(&expected, &graph, &mut random_runner(method, &mut random));
        }
    }
}

fn number(name: Name<'_>) -> u32 {
    name.to_string().parse().unwrap()
}

#[test]
fn components_match_a_search() {
    for_each_case(1, |neighbours, graph, runner| {
        let mut labels = BTreeMap::new();
        let mut members = BTreeMap::<u32, Vec<u32>>::new();
        for &vertex in neighbours.keys() {
            let mut frontier = vec![vertex];
            while let Some(next) = frontier.pop() {
                labels.entry(next).or_insert_with(|| {
                    frontier.extend(&neighbours[&next]);
                    vertex
                });
            }
            members.entry(labels[&vertex]).or_default().push(vertex);
        }

        let found = components::find(graph(), runner).unwrap();
        assert_eq!(found.vertices(), neighbours.len() as u64);
        assert_eq!(found.count(), members.len() as u64);
        assert_eq!(found.largest(), members.values().map(Vec::len).max().unwrap_or(0) as u64);
        assert!(found.labels().map(|(vertex, least)| (number(vertex), number(least))).eq(labels));
        assert!(
            found
                .members()
                .map(|set| set.map(number).collect::<Vec<_>>())
                .eq(members.into_values())
        );
    });
}

#[test]
fn triangles_match_an_enumeration() {
    for_each_case(2, |neighbours, graph, runner| {
        let mut expected = Vec::new();
        for (&a, of_a) in neighbours {
            for &b in of_a.range(a..) {
                let common = of_a.intersection(&neighbours[&b]).filter(|&&c| c > b);
                expected.extend(common.map(|&c| [a, b, c]));
            }
        }
        let mut corners: BTreeMap<_, u64> = neighbours.keys().map(|&vertex| (vertex, 0)).collect();
        expected.as_flattened().iter().for_each(|corner| *corners.get_mut(corner).unwrap() += 1);
        let pairs =
            |vertex| neighbours[&vertex].len() * neighbours[&vertex].len().saturating_sub(1) / 2;
        let wedges: usize = neighbours.keys().map(|&vertex| pairs(vertex)).sum();
        let per_vertex =
            || corners.iter().map(|(&v, &n)| (v, n, n as f64 / pairs(v).max(1) as f64));

        let found = triangles::count(graph(), runner).unwrap();
        assert_eq!(found.count(), expected.len() as u64);
        assert_eq!(found.vertices(), neighbours.len() as u64);
        assert_eq!(2 * found.edges(), neighbours.values().map(|set| set.len() as u64).sum::<u64>());
        assert_eq!(found.transitivity(), 3.0 * expected.len() as f64 / wedges.max(1) as f64);
        assert!(found.per_vertex().is_none());

        let mut listed = Vec::new();
        let list = Query::new().list(|corners| {
            listed.push(corners.map(number));
            Ok(())
        });
        for query in [Query::new(), list] {
            let found = query.per_vertex(true).run(graph(), runner).unwrap();
            let vertices = found.per_vertex().unwrap();
            assert!(vertices.map(|v| (number(v.name), v.triangles, v.clustering)).eq(per_vertex()));
            assert_eq!(found.count(), expected.len() as u64);
        }
        listed.sort_unstable();
        assert!(listed == expected);
    });
}

#[test]
fn a_row_too_long_for_one_task_is_listed_whole() {
    // With even degrees the ids are the ranks, so the rows of one side hold all of the other.
    let across = (0..400).flat_map(|a| (400..800).map(move |b| [a, b]));
    let edges: Vec<_> = across.chain((0..399).map(|a| [a, a + 1])).collect();
    let mut listed = BTreeSet::new();
    let query = Query::new().list(|corners| {
        assert!(listed.insert(corners.map(number)));
        Ok(())
    });
    query.run(&edges, &mut Runner::default()).unwrap();
    assert_eq!(listed.len(), 399 * 400);
}

#[test]
fn each_vertex_of_a_clique_is_in_a_triangle_with_every_pair_of_others() {
    let clique: Vec<_> = (0..700).flat_map(|a| (0..a).map(move |b| [a, b])).collect();
    let found = Query::new().per_vertex(true).run(&clique, &mut Runner::default()).unwrap();
    let counts: Vec<_> = found.per_vertex().unwrap().map(|vertex| vertex.triangles).collect();
    assert_eq!(counts, [699 * 698 / 2; 700]);
}

#[test]
fn vertices_that_only_a_header_declares_take_their_place() {
    for method in METHODS {
        let text = b"p edge 5 3\ne 2 4\ne 4 5\ne 5 2\n";
        let graph = || Graph::read([Input::bytes("g.col", text)], &Options::default()).unwrap();
        let found = components::find(graph(), &mut Runner::new(method)).unwrap();
        let members: Vec<Vec<_>> = found.members().map(|set| set.map(number).collect()).collect();
        assert_eq!(members, [vec![1], vec![2, 4, 5], vec![3]]);
        assert_eq!((found.count(), found.vertices()), (3, 5));

        let found = Query::new().per_vertex(true).run(graph(), &mut Runner::new(method)).unwrap();
        let counts: Vec<_> = found.per_vertex().unwrap().map(|vertex| vertex.triangles).collect();
        assert_eq!(counts, [0, 1, 0, 1, 1]);
    }
}

#[test]
fn the_first_malformed_line_is_the_error() {
    let text = "1 2\n".repeat(50_000) + "3\n" + &"1 2\n".repeat(50_000) + "4\n";
    let mut random = Rng::with_seed(3);
    for method in METHODS {
        let options = Options::default().block_bytes(1000);
        let graph = Graph::read([Input::bytes("g.txt", text.as_bytes())], &options).unwrap();
        let Err(Error::Input(error)) =
            triangles::count(graph, &mut random_runner(method, &mut random))
        else {
            panic!("{method:?} gave no input error");
        };
        assert_eq!((error.file(), error.line()), (Some("g.txt"), Some(50_001)));
    }
}

#[test]
fn an_error_from_the_listener_ends_the_job() {
    let edges: Vec<_> = generate::gnp(200, 0.9, 1).collect();
    for method in METHODS {
        let query = Query::new().list(|_| Err(io::ErrorKind::StorageFull.into()));
        let error = query.run(&edges, &mut Runner::new(method)).unwrap_err();
        assert!(matches!(error, Error::Io(error) if error.kind() == io::ErrorKind::StorageFull));
    }
}

#[test]
fn every_parallel_phase_uses_the_workers() {
    let edges: Vec<_> = generate::kron(18, 1 << 18, 1).collect();
    let mut runner = Runner::new(Method::Pipe).config(Config::new().workers(3).trace(true));
    triangles::count(&edges, &mut runner).unwrap();
    components::find(&edges, &mut runner).unwrap();
    for stage in
        ["absorb", "counting degrees", "ranking", "grouping", "indexing", "counting", "labelling"]
    {
        let lanes = runner.trace().iter().filter(|it| &*it.name == stage && it.lane.is_some());
        let workers: BTreeSet<_> = lanes.map(|event| event.worker).collect();
        assert!(workers.len() > 1, "{stage} ran on {workers:?}");
    }
}

#[test]
fn ids_that_keep_growing_are_united_across_forests() {
    let text: String =
        (0..100_000).filter(|n| n % 40_000 != 0).map(|n| format!("{n} {}\n", n + 1)).collect();
    let mut random = Rng::with_seed(5);
    for method in [Method::Pipe, Method::Sequential] {
        let input = Input::reader("g", "0 0\n".as_bytes().chain(text.as_bytes()));
        let graph = Graph::read([input], &Options::default().block_bytes(500)).unwrap();
        let found = components::find(graph, &mut random_runner(method, &mut random)).unwrap();
        assert_eq!((found.vertices(), found.count(), found.largest()), (100_001, 4, 40_000));
    }
}
