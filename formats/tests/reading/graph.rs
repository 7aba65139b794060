//! The three steps run to their end. The fuzz targets use this file too.

use std::collections::HashSet;

use dynpipe_formats::{Block, Error, Input, Name, Numbering, Options, Reader, Report, Side};

/// All that reading gives, in a form that does not depend on ids.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Graph {
    /// Each as `source~target`, in the order of the input. The right side's names end in `'`.
    pub edges: Vec<String>,
    pub vertices: u64,
    pub report: Report,
}

pub(crate) fn read_all<'a>(
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &Options,
) -> Result<Graph, Error> {
    read_with(Reader::new(inputs, options)?, options)
}

pub(crate) fn read_with(mut reader: Reader<'_>, options: &Options) -> Result<Graph, Error> {
    let mut numbering = Numbering::new(options);
    let (mut block, mut edges) = (Block::default(), Vec::new());
    while reader.read(&mut block)? {
        numbering.number(&mut block)?;
        edges.extend_from_slice(block.edges());
    }
    let used: HashSet<u32> = edges.iter().flatten().copied().collect();
    assert!(used.iter().all(|&id| (id as usize) < numbering.id_bound()));
    let (names, report) = numbering.finish()?;
    let distinct: HashSet<_> = used.iter().map(|&id| names.name(id)).collect();
    assert_eq!(distinct.len(), used.len(), "a name has two ids");
    let show = |id| show(names.name(id));
    Ok(Graph {
        edges: edges.iter().map(|&[from, to]| format!("{}~{}", show(from), show(to))).collect(),
        vertices: used.len() as u64 + names.unused_count(|id| used.contains(&id)),
        report,
    })
}

fn show(name: Name<'_>) -> String {
    format!("{name}{}", if name.side() == Some(Side::Right) { "'" } else { "" })
}
