//! What a careful programmer writes first: one thread, small integer ids, no checks.

use std::cmp::Ordering;
use std::fs;
use std::path::Path;

use dynpipe_formats::Edge;

pub(super) fn read(path: &Path) -> Vec<Edge> {
    let text = fs::read(path).expect("the file was just written");
    let mut numbers = (text.split(|byte| !byte.is_ascii_digit()).filter(|word| !word.is_empty()))
        .map(|digits| digits.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')));
    std::iter::from_fn(|| Some([numbers.next()?, numbers.next()?])).collect()
}

fn id_bound(edges: &[Edge]) -> usize {
    edges.as_flattened().iter().max().map_or(0, |&id| id as usize + 1)
}

/// Union by size, with path halving. A size of 0 marks an id that no edge names.
pub(super) fn components(edges: &[Edge]) -> u64 {
    let mut parents: Vec<u32> = (0..id_bound(edges) as u32).collect();
    let mut sizes = vec![0u32; parents.len()];
    let mut count = 0;
    for edge in edges {
        let [a, b] = edge.map(|id| {
            let mut id = id as usize;
            while parents[id] as usize != id {
                parents[id] = parents[parents[id] as usize];
                id = parents[id] as usize;
            }
            if sizes[id] == 0 {
                sizes[id] = 1;
                count += 1;
            }
            id
        });
        if a != b {
            let (small, large) = if sizes[a] < sizes[b] { (a, b) } else { (b, a) };
            parents[small] = large as u32;
            sizes[large] += sizes[small];
            count -= 1;
        }
    }
    count
}

/// The forward algorithm: point each edge at its end of higher degree, and merge sorted lists.
pub(super) fn triangles(edges: &[Edge]) -> u64 {
    let mut degrees = vec![0u32; id_bound(edges)];
    edges.as_flattened().iter().for_each(|&id| degrees[id as usize] += 1);
    let mut lists = vec![Vec::new(); degrees.len()];
    for &[a, b] in edges {
        match (degrees[a as usize], a).cmp(&(degrees[b as usize], b)) {
            Ordering::Less => lists[a as usize].push(b),
            Ordering::Greater => lists[b as usize].push(a),
            Ordering::Equal => {}
        }
    }
    for list in &mut lists {
        list.sort_unstable();
        list.dedup();
    }
    let at_vertex =
        |list: &Vec<u32>| list.iter().map(|&b| common(list, &lists[b as usize])).sum::<u64>();
    lists.iter().map(at_vertex).sum()
}

fn common(a: &[u32], b: &[u32]) -> u64 {
    let (mut i, mut j, mut count) = (0, 0, 0);
    while let (Some(x), Some(y)) = (a.get(i), b.get(j)) {
        count += u64::from(x == y);
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    count
}
