//! A graph in any format but a table of text, read block by block as a batch job reads it.

use super::Batch;
use crate::layout::{Body, Layout};
use crate::parse::Mark;
use crate::{Block, Error, Input, Numbering, Options, Reader};

pub(super) struct File<'a> {
    reader: Reader<'a>,
    /// Holds the file to what its header declares, and finds what deserves a warning.
    numbering: Numbering,
    block: Block,
    /// By id.
    vertices: Vec<Vertex>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Vertex {
    Absent,
    Alone,
    InEdge,
}

impl<'a> File<'a> {
    pub(super) fn new(input: Input<'a>, options: &Options) -> Result<Self, Error> {
        let (reader, numbering) = (Reader::new([input], options)?, Numbering::new(options));
        Ok(Self { reader, numbering, block: Block::default(), vertices: Vec::new() })
    }

    /// False at the end.
    pub(super) fn read(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        if !self.reader.read(&mut self.block)? {
            return Ok(false);
        }
        self.block.parse();
        if let Some((layout, _)) = &self.block.0.origin {
            batch.declared_vertices = batch.declared_vertices.max(declared_vertices(layout));
            batch.add(&self.block.0.parsed, &layout.report.name, false);
        }
        self.numbering.number(&mut self.block)?;
        self.vertices.resize(self.block.id_bound().max(self.vertices.len()), Vertex::Absent);
        let marks = self.block.0.parsed.marks.iter().filter(|(_, mark)| *mark == Mark::LoneVertex);
        let mut lone = marks.map(|&(edge, _)| edge).peekable();
        for (index, edge) in self.block.edges().iter().enumerate() {
            let kind =
                if lone.next_if_eq(&index).is_some() { Vertex::Alone } else { Vertex::InEdge };
            edge.iter()
                .for_each(|&id| self.vertices[id as usize] = self.vertices[id as usize].max(kind));
        }
        Ok(true)
    }

    pub(super) fn finish(self, batch: &mut Batch) -> Result<(), Error> {
        let (_, report) = self.numbering.finish()?;
        batch.warnings.extend(report.warnings);
        batch.skipped_lines += report.skipped_lines;
        let alone = self.vertices.iter().filter(|&&vertex| vertex == Vertex::Alone).count();
        if let (1.., 0, [file]) = (alone, batch.declared_vertices, &report.files[..]) {
            batch.warnings.push(format!(
                "{}: vertices without an edge are left out ({alone} in all), unless --vertices lists every vertex",
                file.name
            ));
        }
        Ok(())
    }
}

fn declared_vertices(layout: &Layout) -> u64 {
    match (&layout.body, layout.declared) {
        (Body::Matrix(matrix), _) if !layout.report.bipartite => matrix.names.len() as u64,
        (_, [sources, targets]) if layout.report.bipartite => sources + targets,
        (_, [vertices, _]) => vertices,
    }
}
