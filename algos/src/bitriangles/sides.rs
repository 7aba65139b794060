//! One id for each vertex of either side, and its name.

use dynpipe_formats::{Edge, Name, Naming, Report, Side};

use crate::bits::Bits;
use crate::graph::Vertices;
use crate::{Error, Graph, Runner};

pub(super) struct Sides {
    vertices: Vertices,
    /// Text has ids of their own for its targets. Those from memory have this added to them.
    shift: Option<u32>,
}

impl Sides {
    /// Reads the edges, each as its left and its right end.
    pub(super) fn load(graph: Graph<'_>, runner: &mut Runner) -> Result<(Vec<Edge>, Self), Error> {
        let is_text = graph.is_text();
        let (mut edges, names) = runner.job(graph.bytes(), |job| graph.load(job))?;
        if is_text && !names.naming().bipartite {
            return Err(Error::Query("bitriangles need a graph that is read as bipartite".into()));
        }
        let shift = (!is_text).then_some(names.id_bound() as u32);
        if let Some(shift) = shift {
            if shift.checked_mul(2).is_none() {
                return Err(Error::Query("the two sides have too many vertices together".into()));
            }
            edges.iter_mut().for_each(|[_, right]| *right += shift);
        }
        let mut in_edges = Bits::default();
        edges.as_flattened().iter().for_each(|&id| in_edges.insert(id));
        edges.retain(|[left, right]| left != right);
        Ok((edges, Self { vertices: Vertices::new(names, in_edges), shift }))
    }

    /// Every id is below this.
    pub(super) fn bound(&self) -> usize {
        self.vertices.naming.id_bound() + self.shift.unwrap_or(0) as usize
    }

    pub(super) fn count(&self) -> u64 {
        self.vertices.count
    }

    pub(super) fn naming(&self) -> Naming {
        self.vertices.naming.naming()
    }

    #[inline]
    pub(super) fn name(&self, id: u32) -> Name<'_> {
        self.vertices.naming.name(self.shift.and_then(|shift| id.checked_sub(shift)).unwrap_or(id))
    }

    fn side(&self, id: u32) -> Side {
        let by_id =
            if self.shift.is_some_and(|shift| id >= shift) { Side::Right } else { Side::Left };
        self.name(id).side().unwrap_or(by_id)
    }

    /// The id of a vertex, or none if only a header declares it.
    pub(super) fn find(&self, name: &str, side: Option<Side>) -> Result<Option<u32>, Error> {
        let is_match = |other: Name<'_>, other_side| {
            side.is_none_or(|side| side == other_side) && other.to_string() == name
        };
        let known = self.vertices.ids().map(|id| (self.name(id), self.side(id), Some(id)));
        let declared = self.vertices.declared().filter_map(|it| Some((it, it.side()?, None)));
        let matches = known.chain(declared).filter(|&(name, side, _)| is_match(name, side));
        let mut matches = Vec::from_iter(matches.map(|(_, side, id)| (side, id)));
        matches.sort_unstable();
        if matches.iter().any(|(side, _)| *side != matches[0].0) {
            return Err(Error::Query(format!(
                "both sides have a vertex `{name}`; --side says which is meant"
            )));
        }
        matches.first().map(|&(_, id)| id).ok_or_else(|| {
            let place = side.map_or("the graph".into(), |side| format!("the {side} side"));
            Error::Query(format!("{place} has no vertex `{name}`"))
        })
    }

    /// The ids of the left and the right end of one of the `edges`.
    pub(super) fn find_edge(&self, left: &str, right: &str, edges: &[Edge]) -> Result<Edge, Error> {
        match (self.find(left, Some(Side::Left))?, self.find(right, Some(Side::Right))?) {
            (Some(left), Some(right)) if edges.contains(&[left, right]) => Ok([left, right]),
            _ => Err(Error::Query(format!("the graph has no edge from `{left}` to `{right}`"))),
        }
    }

    pub(super) fn into_report(self) -> Report {
        self.vertices.naming.report().clone()
    }
}
