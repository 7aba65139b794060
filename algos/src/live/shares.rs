//! The second pipe: a filter for each share of the graph that is not empty.

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};

use super::Report;
use super::chunk::{Change, Chunk};

/// A way to divide a graph into at most 64 shares, and to count from what they find.
pub(super) trait Job: Copy + Send + Sized {
    type Share: Send;
    /// What the shares add to a chunk as it passes.
    type Findings: Default + Send;
    /// What the end of the pipe remembers.
    type Total: Default + Send;

    /// A bit for each share that stores something of this change.
    fn shares_of(self, change: Change) -> u64;

    /// An empty share.
    fn share(self, index: u32) -> Self::Share;

    /// Applies a chunk to a share, and tells whether it still holds anything. `is_touched` is false
    /// if the share stores nothing of the chunk.
    fn visit(share: &mut Self::Share, chunk: &mut Chunk<Self>, is_touched: bool) -> bool;

    /// Takes a chunk that every share has seen, and gives the count if it has a query.
    fn count(total: &mut Self::Total, chunk: Chunk<Self>) -> Option<u64>;

    /// The heap that findings own.
    fn bytes(_: &Self::Findings) -> usize {
        0
    }
}

pub(super) struct Holder<J: Job> {
    index: u32,
    share: J::Share,
}

impl<J: Job> Holder<J> {
    /// False once the share is empty.
    pub(super) fn serve(&mut self, chunk: &mut Chunk<J>) -> bool {
        let is_touched = chunk.unserved >> self.index & 1 == 1;
        chunk.unserved &= !(1 << self.index);
        J::visit(&mut self.share, chunk, is_touched)
    }
}

impl<J: Job> Filter for Holder<J> {
    type Item = Chunk<J>;
    type Out = Report;

    fn item(&mut self, mut chunk: Chunk<J>, cx: &mut Context<Self>) -> Outcome {
        let lives = self.serve(&mut chunk);
        cx.pass(chunk);
        Ok(if lives { Step::Next } else { Step::Die })
    }

    fn item_bytes(chunk: &Chunk<J>) -> usize {
        chunk.bytes()
    }
}

/// The generator.
pub(super) struct Tally<J: Job> {
    job: J,
    total: J::Total,
}

impl<J: Job> Tally<J> {
    pub(super) fn new(job: J) -> Self {
        Self { job, total: J::Total::default() }
    }

    /// Spawns the holders that the chunk found missing, and completes its report.
    pub(super) fn settle(
        &mut self,
        mut chunk: Chunk<J>,
        mut spawn: impl FnMut(Holder<J>),
    ) -> Option<Report> {
        while chunk.unserved != 0 {
            let index = chunk.unserved.trailing_zeros();
            let mut holder = Holder { index, share: self.job.share(index) };
            if holder.serve(&mut chunk) {
                spawn(holder);
            }
        }
        let query = chunk.query;
        let count = J::count(&mut self.total, chunk)?;
        Some(Report { count, ..query?.report })
    }
}

impl<J: Job> Generator for Tally<J> {
    type Filter = Holder<J>;

    fn item(&mut self, chunk: Chunk<J>, cx: &mut Spawner<Holder<J>>) -> Outcome {
        if let Some(report) = self.settle(chunk, |holder| cx.spawn(holder)) {
            cx.emit(report);
        }
        Ok(Step::Next)
    }
}
