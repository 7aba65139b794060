//! The `graph` crate, which uses every core that the process may.

use dynpipe_formats::Edge;
use graph::prelude::*;

use super::Source;

/// Builds a graph of any of the crate's types, whose bounds are too long to spell in a function.
macro_rules! build {
    ($source:expr, $layout:expr) => {{
        let builder = GraphBuilder::new().csr_layout($layout);
        match $source {
            Source::Memory(edges) => {
                builder.edges(edges.iter().map(|&[a, b]: &Edge| (a, b))).build()
            }
            Source::File(path) => {
                builder.file_format(EdgeListInput::default()).path(path).build().expect("it parses")
            }
        }
    }};
}

pub(super) fn components(source: Source<'_>) -> u64 {
    let graph: DirectedCsrGraph<u32> = build!(source, CsrLayout::Unsorted);
    let labels = wcc_afforest(&graph, WccConfig::default());
    // The crate takes each gap in the numbering for a vertex.
    let is_named = |id| graph.out_degree(id) > 0 || graph.in_degree(id) > 0;
    (0..graph.node_count()).filter(|&id| labels.component(id) == id && is_named(id)).count() as u64
}

pub(super) fn triangles(source: Source<'_>) -> u64 {
    let mut graph: UndirectedCsrGraph<u32> = build!(source, CsrLayout::Deduplicated);
    relabel_graph(&mut graph);
    global_triangle_count(&graph)
}
