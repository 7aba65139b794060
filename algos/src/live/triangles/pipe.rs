//! The second pipe of a triangle count: a filter for each share of the graph that is not empty.

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};

use super::{GraphShare, Triangles};
use crate::live::Report;
use crate::live::change::ChangeSink;
use crate::live::chunk::{Chunk, HeapSize};

impl GraphShare {
    /// Applies a chunk, and tells whether the share still holds anything.
    fn serve(&mut self, chunk: &mut Chunk) -> bool {
        for (index, &change) in chunk.changes.iter().enumerate() {
            self.prefetch(&chunk.changes[index..]);
            self.change(change);
        }
        chunk.unserved &= !(1 << self.index);
        chunk.gain = chunk.gain.wrapping_add(std::mem::take(&mut self.balance));
        self.entries > 0
    }
}

impl Filter for GraphShare {
    type Item = Chunk;
    type Out = Report;

    fn item(&mut self, mut chunk: Chunk, cx: &mut Context<Self>) -> Outcome {
        let lives = self.serve(&mut chunk);
        cx.pass(chunk);
        Ok(if lives { Step::Next } else { Step::Die })
    }

    fn item_bytes(chunk: &Chunk) -> usize {
        chunk.bytes()
    }
}

/// Spawns the shares that a chunk has found missing, and completes its report.
pub(in crate::live) struct TriangleCount {
    pub job: Triangles,
    pub total: u64,
}

impl Generator for TriangleCount {
    type Filter = GraphShare;

    fn item(&mut self, mut chunk: Chunk, cx: &mut Spawner<GraphShare>) -> Outcome {
        while chunk.unserved != 0 {
            let mut share = self.job.share(chunk.unserved.trailing_zeros());
            if share.serve(&mut chunk) {
                cx.spawn(share);
            }
        }
        self.total = self.total.wrapping_add(chunk.gain);
        chunk.report.into_iter().for_each(|report| cx.emit(Report { count: self.total, ..report }));
        Ok(Step::Next)
    }
}
