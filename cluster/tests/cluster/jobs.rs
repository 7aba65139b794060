//! The ready-made jobs against the plainest programs that do the same.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Cursor;

use dynpipe_cluster::{Error, Triangles};
use dynpipe_formats::{Input, Options};

use crate::on_hosts;

fn triangles(text: &str, budgets: &[Option<u64>]) -> Result<Triangles, Error> {
    let mut hosts = on_hosts(budgets.len(), |cluster, index| {
        let cluster = budgets[index].into_iter().fold(cluster, |cluster, b| cluster.memory(b));
        let input = Input::reader("graph", Cursor::new(text.to_owned()));
        cluster.triangles([input], &Options::default())
    });
    assert!(hosts.iter().all(|host| host.is_ok() == hosts[0].is_ok()));
    hosts.swap_remove(0).map(|finished| finished.answer.unwrap())
}

/// Skewed, with gaps in its ids, repeats, loops and both directions.
fn graph(seed: u64, vertices: u32, lines: usize) -> (Vec<[u32; 2]>, String) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut end = |()| 3 * (rng.f64().powi(2) * f64::from(vertices)) as u32;
    let edges: Vec<_> = (0..lines).map(|_| [(); 2].map(&mut end)).collect();
    let text = edges.iter().map(|[a, b]| format!("{a} {b}\n")).collect();
    (edges, text)
}

fn check(edges: &[[u32; 2]], found: &Triangles) {
    let mut neighbours = BTreeMap::<u32, BTreeSet<u32>>::new();
    for (a, b) in edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
        neighbours.entry(a).or_default().extend((a != b).then_some(b));
    }
    let (mut ends, mut wedges, mut closed) = (0, 0, 0);
    for of_a in neighbours.values() {
        ends += of_a.len() as u64;
        wedges += of_a.len() * of_a.len().saturating_sub(1);
        closed += of_a.iter().map(|b| of_a.intersection(&neighbours[b]).count()).sum::<usize>();
    }
    assert_eq!(
        (found.vertices, found.report.edges_read, found.edges, found.triangles),
        (neighbours.len() as u64, edges.len() as u64, ends / 2, closed as u64 / 6),
    );
    assert!((found.transitivity - closed as f64 / wedges.max(1) as f64).abs() < 1e-12);
}

#[test]
fn triangles_agree_with_set_intersection() {
    let cases = [(1, 0, 2), (1, 3, 2), (5, 30, 1), (300, 20_000, 3), (40_000, 60_000, 4)];
    for (seed, (vertices, lines, hosts)) in (0..).zip(cases) {
        let (edges, text) = graph(seed, vertices, lines);
        check(&edges, &triangles(&text, &vec![None; hosts]).unwrap());
    }
}

#[test]
fn hosts_with_small_and_uneven_budgets_use_their_disks() {
    let (edges, text) = graph(7, 1000, 30_000);
    check(&edges, &triangles(&text, &[Some(200_000), Some(5000), None]).unwrap());
}

#[test]
fn declared_vertices_count_and_bad_lines_fail() {
    let found = triangles("p edge 9 3\ne 1 2\ne 2 3\ne 3 1\n", &[None; 2]).unwrap();
    assert_eq!((found.vertices, found.triangles, found.transitivity), (9, 1, 1.0));
    let error = triangles("p edge 3 2\ne 1 2\ne 2 x\n", &[None; 2]).unwrap_err();
    assert!(error.to_string().contains("line 3"), "{error}");
}

#[test]
fn dedup_keeps_first_occurrences_of_a_stream() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut lines: Vec<_> =
        (0..60_000).map(|_| rng.u32(..20_000).to_string().into_bytes()).collect();
    lines.splice(0..0, [vec![], vec![0xff, 0, b'\r'], vec![b'x'; 100_000], vec![]]);
    // Neither file ends in a newline.
    let files = [&lines[..30_000], &lines[30_000..]].map(|lines| lines.join(&b'\n'));
    let mut seen = HashSet::new();
    let first = lines.iter().filter(|&line| seen.insert(line));
    let expected: Vec<u8> = first.flat_map(|line| line.iter().copied().chain([b'\n'])).collect();

    for (hosts, budget) in [(1, 300_000), (2, 10_000), (4, 300_000), (3, u64::MAX)] {
        let outputs = on_hosts(hosts, |cluster, index| {
            let mut output = Vec::new();
            let finished =
                cluster.memory(budget).dedup(files.clone().map(Cursor::new), &mut output);
            assert_eq!(finished.unwrap().answer.is_some(), index == 0);
            output
        });
        assert!(outputs[0] == expected && outputs[1..].iter().all(Vec::is_empty));
    }
}
