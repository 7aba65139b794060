use std::collections::HashSet;

use dynpipe_algos::{Runner, components, generate, triangles};
use dynpipe_formats::Edge;

fn digest(edges: impl Iterator<Item = Edge>) -> u64 {
    edges
        .flatten()
        .fold(0, |digest: u64, id| digest.wrapping_mul(1_000_003).wrapping_add(id.into()))
}

/// These figures are a promise to users, and must never be updated.
#[test]
fn a_seed_gives_the_same_edges_in_every_release() {
    let digests = [
        digest(generate::kron(11, 5000, 1)),
        digest(generate::uniform(1000, 5000, 1)),
        digest(generate::grid([60, 40], 0.65, 0.05, 1)),
        digest(generate::gnp(300, 0.1, 1)),
    ];
    assert_eq!(
        digests,
        [15006400955941362192, 9980515275057044837, 4079088672273690396, 11625704798853038017]
    );
}

#[test]
fn gnp_has_the_asked_density() {
    for (vertices, probability) in [(500, 0.5), (500, 0.9), (200_000, 1e-6), (5, 0.0), (0, 1.0)] {
        let edges: Vec<_> = generate::gnp(vertices, probability, 7).collect();
        assert!(
            edges.is_sorted_by(|a, b| a < b) && edges.iter().all(|&[a, b]| a < b && b < vertices)
        );
        let expected = probability * f64::from(vertices) * (f64::from(vertices) - 1.0) / 2.0;
        assert!((edges.len() as f64 - expected).abs() <= 4.0 * expected.sqrt());
    }
}

#[test]
fn the_shuffle_of_kron_reaches_every_id() {
    for scale in 0..=5 {
        let ids: HashSet<_> = generate::kron(scale, 20_000, 3).flatten().collect();
        assert_eq!(ids, (0..1 << scale).collect());
    }
}

#[test]
fn social_groups_are_separate_and_rich_in_triangles() {
    let (edges, runner) =
        (Vec::from_iter(generate::social(3, 3000, 30, 1)), &mut Runner::default());
    assert_eq!(digest(edges.iter().copied()), 1258183171448322248);
    assert!(edges.is_sorted_by(|[a, b], [c, d]| (b, a) < (d, c)));
    let found = triangles::count(&edges, runner).unwrap();
    assert!((29..=30).contains(&(2 * found.edges() / found.vertices())));
    assert!((0.1..0.2).contains(&found.transitivity()));
    assert_eq!(components::find(&edges, runner).unwrap().count(), 3);
    assert_eq!([0, 1, 2].map(|size| generate::social(9, size, 255, 1).count() <= 9), [true; 3]);
}

#[test]
fn a_full_grid_has_every_side_and_diagonal() {
    assert_eq!(generate::grid([4, 3], 1.0, 1.0, 1).count(), 3 * 3 + 4 * 2 + 3 * 2);
}
