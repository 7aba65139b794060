//! When each answer came: the traces, their plots and their diefficiency.

use std::fmt::Write;

use super::dief;
use crate::Result;
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use crate::measure::runs::{Limited, status};

const MOST_POINTS: usize = 400;

pub(super) struct Traces {
    csv: String,
    table: ReportTable,
}

impl Traces {
    pub(super) fn new() -> Self {
        let columns = "test,approach,status,first_answer_s,last_answer_s,t,dief_at_t,k,dief_at_k";
        let title = "Diefficiency: higher is better at t, and lower at k";
        Self {
            csv: "test,approach,answer,time\n".into(),
            table: ReportTable::new("dief", title, columns),
        }
    }

    /// Adds the traces of one test, and gives their plot. dief@t is taken at their last answer, or at `least_t`.
    pub(super) fn add(
        &mut self,
        test: &str,
        answers: &str,
        traces: &[(String, Limited<Vec<f64>>)],
        least_t: f64,
    ) -> Result<Plot> {
        let finished = || traces.iter().filter_map(|(_, trace)| trace.as_ref().ok());
        let t = finished().filter_map(|trace| trace.last().copied()).fold(least_t, f64::max);
        let k = finished().map(Vec::len).min().unwrap_or(0);
        let title = format!("Answers over time: {answers} of {test}");
        let mut plot = Plot::new(&title, Axis::log("seconds"), Axis::linear(answers), Style::Steps)
            .with_series(traces.iter().map(|(name, _)| name));
        for (name, outcome) in traces {
            let trace = outcome.as_ref().ok();
            let ends = [trace.and_then(|it| it.first()), trace.and_then(|it| it.last())];
            let areas = trace.map(|it| (dief::at_time(it, t), dief::at_answer(it, k))).unzip();
            row!(self.table, test, name, status(outcome), ends, t, areas.0, k, areas.1);
            let Some(trace) = trace else {
                plot.over_limit(name, t);
                continue;
            };
            let stride = trace.len().div_ceil(MOST_POINTS);
            for (index, &time) in trace.iter().enumerate() {
                writeln!(self.csv, "{test},{name},{},{time:.9}", index + 1)?;
                if index == 0 {
                    plot.add(name, time, 0.0);
                }
                if index % stride == 0 || index + 1 == trace.len() {
                    plot.add(name, time, (index + 1) as f64);
                }
            }
        }
        Ok(plot)
    }

    pub(super) fn finish(self, part: &mut ReportPart) {
        part.file("traces.csv", self.csv);
        part.table(self.table);
    }
}
