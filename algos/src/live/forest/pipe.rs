//! `changes → tasks → reports, in lanes → single reports`.

use std::vec;

use dynpipe::layers::{self, NoFilter};
use dynpipe::{Generator, Outcome, Pipe, Pipeline, Spawner, Step};

use super::{Reports, Spanning};
use crate::live::Report;
use crate::live::change::ChangeSink;
use crate::live::chunk::Chunk;

/// Each weight is multiplied by `sign`.
pub(in crate::live) fn pipeline<'a>(sign: f64) -> Pipeline<'a, Chunk, Report> {
    let complete = Pipe::new(layers::par_map(Reports::complete)).named("offline");
    let flatten = Pipe::new(Flatten::default()).named("reports").stateless();
    Pipeline::new(Pipe::new(Spanning::new(sign)).named("forest").stateless())
        .then(Pipeline::new(complete).input_bytes(Reports::bytes))
        .then(Pipeline::new(flatten).input_bytes(|reports| size_of_val(&reports[..])))
}

impl Generator for Spanning {
    type Filter = NoFilter<Chunk, Reports>;

    fn item(&mut self, chunk: Chunk, cx: &mut Spawner<Self::Filter>) -> Outcome {
        chunk.changes.iter().for_each(|&change| _ = self.change(change));
        chunk.report.into_iter().for_each(|report| self.ask(report));
        if chunk.is_flush {
            self.flush();
        }
        self.resume(cx)
    }

    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        emit_all(self.released(), cx)
    }
}

#[derive(Default)]
struct Flatten(vec::IntoIter<Report>);

impl Generator for Flatten {
    type Filter = NoFilter<Vec<Report>, Report>;

    fn item(&mut self, reports: Vec<Report>, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.0 = reports.into_iter();
        self.resume(cx)
    }

    fn resume(&mut self, cx: &mut Spawner<Self::Filter>) -> Outcome {
        emit_all(&mut self.0, cx)
    }
}

fn emit_all<I: Send, O: Send>(
    results: impl Iterator<Item = O>,
    cx: &mut Spawner<NoFilter<I, O>>,
) -> Outcome {
    for result in results {
        cx.emit(result);
        if cx.is_full() {
            return Ok(Step::More);
        }
    }
    Ok(Step::Next)
}
