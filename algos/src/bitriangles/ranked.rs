//! The simple graph, with its vertices numbered by rising degree.

use std::ops::Range;

use dynpipe_formats::Edge;

use crate::bits::Bits;
use crate::group::Groups;

pub(super) struct Ranked {
    /// The neighbours of each rank, in ascending order.
    rows: Groups<u32>,
    ids: Vec<u32>,
    left_ids: Bits,
    /// The query is about the bitriangles whose top is one of these: all ranks, the last, or none.
    pub(super) tops: Range<u32>,
    /// The left and the right end of an edge that they must also go through.
    pub(super) edge: Option<[u32; 2]>,
}

impl Ranked {
    /// The ids to go `through` get the last ranks, so that one is the top of all their bitriangles.
    /// They are the ends of an edge, or a vertex, or none for a vertex that has no id.
    pub(super) fn new(edges: Vec<Edge>, id_bound: usize, through: Option<&[u32]>) -> Self {
        let mut left_ids = Bits::default();
        edges.iter().for_each(|&[left, _]| left_ids.insert(left));
        let ends = || edges.iter().flat_map(|&[a, b]| [(a as usize, b), (b as usize, a)]);
        let mut by_id = Groups::new(id_bound, ends);
        drop(edges);
        drop_repeats(&mut by_id);

        let degree = |id| by_id.get(id as usize).len();
        let mut ids = Vec::from_iter((0..id_bound as u32).filter(|&id| degree(id) > 0));
        let is_chosen = |id| through.is_some_and(|chosen| chosen.contains(&id));
        ids.sort_by_cached_key(|&id| if is_chosen(id) { u32::MAX } else { degree(id) as u32 });
        let mut ranks = vec![0; id_bound];
        ids.iter().zip(0..).for_each(|(&id, rank)| ranks[id as usize] = rank);
        // Each rank joins the rows of its neighbours in turn, which leaves those sorted.
        let (ranks, by_id) = (&ranks, &by_id);
        let entries = || {
            ids.iter().zip(0..).flat_map(|(&id, rank)| {
                by_id
                    .get(id as usize)
                    .iter()
                    .map(move |&other| (ranks[other as usize] as usize, rank))
            })
        };
        let rows = Groups::new(ids.len(), entries);

        let end = ids.len() as u32;
        let chosen = u32::from(ids.last().is_some_and(|&id| is_chosen(id)));
        let tops = if through.is_some() { end - chosen..end } else { 0..end };
        let edge = through.and_then(|chosen| <[u32; 2]>::try_from(chosen).ok());
        let edge = edge.map(|ends| ends.map(|id| ranks[id as usize]));
        Self { rows, ids, left_ids, tops, edge }
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn edge_count(&self) -> usize {
        self.rows.items.len() / 2
    }

    #[inline]
    pub(super) fn id(&self, vertex: u32) -> u32 {
        self.ids[vertex as usize]
    }

    #[inline]
    pub(super) fn is_left(&self, vertex: u32) -> bool {
        self.left_ids.contains(self.id(vertex))
    }

    #[inline]
    pub(super) fn neighbours(&self, vertex: u32) -> &[u32] {
        self.rows.get(vertex as usize)
    }

    /// The neighbours whose rank is below `bound`.
    #[inline]
    pub(super) fn below(&self, vertex: u32, bound: u32) -> &[u32] {
        let row = self.neighbours(vertex);
        &row[..row.partition_point(|&other| other < bound)]
    }
}

fn drop_repeats(Groups { items, starts }: &mut Groups<u32>) {
    let rows = starts.len() - 1;
    let (mut last_row_of, mut start, mut kept) = (vec![u32::MAX; rows], 0, 0);
    for (row, end) in (0..).zip(&mut starts[1..]) {
        for at in start..*end {
            let entry = items[at];
            items[kept] = entry;
            kept += usize::from(last_row_of[entry as usize] != row);
            last_row_of[entry as usize] = row;
        }
        (*end, start) = (kept, *end);
    }
}
