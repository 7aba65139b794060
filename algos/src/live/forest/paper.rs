//! DP_Kruskal behind the ledger.

use dynpipe::layers::NoFilter;
use dynpipe::{Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers};

use crate::forest::paper::{Message, Owners, Spanning};
use crate::live::Report;
use crate::live::change::Change;
use crate::live::chunk::Chunk;

/// Each weight is multiplied by `sign`.
pub(in crate::live) fn pipeline<'a>(sign: f64) -> Pipeline<'a, Chunk, Report> {
    let complete = move |(report, forest): (Report, Spanning)| {
        report.with_forest(forest.edges().len() as u64, forest.total().times_sign(sign))
    };
    Pipeline::new(Pipe::new(Messages { sign }).named("messages").stateless())
        .then(Pipe::new(Owners::growing()).named("owners").stateless())
        .then(Pipe::new(layers::map(complete)).named("reports").stateless())
}

/// Makes a message of each change and of each report.
struct Messages {
    sign: f64,
}

impl Generator for Messages {
    type Filter = NoFilter<Chunk, Message<Report>>;

    fn item(&mut self, chunk: Chunk, cx: &mut Spawner<Self::Filter>) -> Outcome {
        for Change { edge, is_insert, weight, .. } in chunk.changes {
            cx.emit(match is_insert {
                true => Message::Change(edge, self.sign * weight),
                false => Message::Delete(edge),
            });
        }
        chunk.report.into_iter().for_each(|it| cx.emit(Message::Query(it, Spanning::default())));
        Ok(Step::Next)
    }
}
