//! The table and the plots of a sweep.

use super::{Case, DEFAULT_BATCH, Setting, Sweep};
use crate::Result;
use crate::measure::job::{Job, SEQUENTIAL};
use crate::measure::options::too_many_workers;
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use crate::measure::runs::{Spread, status};
use crate::measure::{diagnosis, emulate};

impl Sweep<'_> {
    pub(super) fn report(&self, job: &Job, cases: &[Case]) -> Result<ReportPart> {
        let title = &cases[0].title;
        let mut part = ReportPart::about(title);
        let runs = self.common.runs();
        part.note(format!(
            "{runs} runs of each case. Every answer is compared with the sequential one."
        ));
        if self.options.weak {
            part.note("The input grows with the workers, and the sequential program runs on each.");
        }
        let most = self.counts[self.counts.len() - 1];
        part.warn(too_many_workers(most, self.cores));
        if self.options.emulate.is_some() {
            part.note(emulate::CAVEAT);
            part.warn(emulate::lateness_warning()?);
        }
        part.table(self.table(job, cases));

        let is_widest = |it: Setting| it.workers == most && self.is_default(it);
        let widest = cases.iter().find(|case| case.setting.is_some_and(is_widest));
        if let Some(Case { title, outcome: Ok(samples), .. }) = widest {
            let mut samples = Vec::from_iter(samples);
            samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            diagnosis::add(&mut part, title, &samples[samples.len() / 2].stats);
        }
        part.plot(&job.name, self.plot(title, cases, |setting| self.placement_label(setting)));
        if cases.iter().any(|case| case.setting.is_some_and(|it| it.batch != DEFAULT_BATCH)) {
            let label = |it: Setting| {
                let is_shown = it.batch != DEFAULT_BATCH || self.is_default(it);
                let remark = if it.batch == DEFAULT_BATCH { " (default)" } else { "" };
                is_shown.then(|| format!("batches of {}{remark}", it.batch))
            };
            part.plot(&format!("{}-batches", job.name), self.plot(title, cases, label));
        }
        Ok(part)
    }

    fn table(&self, job: &Job, cases: &[Case]) -> ReportTable {
        let columns =
            "job,method,workers,pinned,migration,batch,status,median_s,min_s,max_s,speedup,default";
        let caveat = self.options.emulate.map(|_| format!(". {}", emulate::CAVEAT));
        let title = format!("Time by workers and settings{}", caveat.unwrap_or_default());
        let mut table = ReportTable::new("times", &title, columns);
        for Case { title, setting, outcome, baseline } in cases {
            let time = table.sum_up(outcome.iter().flatten().map(|sample| sample.seconds));
            let method = setting.map_or(SEQUENTIAL, |_| &self.options.method);
            let workers = setting.map(|it| it.workers);
            let (pinned, migration) = setting.map(|it| (it.is_pinned, it.migrates)).unzip();
            let batch = setting.filter(|_| job.uses_batch_size).map(|it| it.batch);
            let how = (title, method, workers, pinned, migration, batch);
            let is_default = setting.map(|it| self.is_default(it));
            row!(table, how, status(outcome), time.cells(), baseline / time.median, is_default);
        }
        table
    }

    /// For the default, and for each setting that differs from it in one way.
    fn placement_label(&self, setting: Setting) -> Option<String> {
        let label = match setting {
            _ if self.is_default(setting) => "default",
            _ if self.is_default(Setting { is_pinned: false, ..setting }) => "pinned",
            _ if self.is_default(Setting { migrates: true, ..setting }) => "no migration",
            _ => return None,
        };
        Some(label.into())
    }

    fn plot(&self, title: &str, cases: &[Case], label: impl Fn(Setting) -> Option<String>) -> Plot {
        let counts = self.counts.iter().map(|&count| count as f64);
        let x = Axis::log_with_ticks("workers", counts.clone());
        let caption = if self.options.emulate.is_some() { emulate::CAVEAT } else { "" };
        let y = Axis::log("speed-up over the sequential program");
        let mut plot = Plot::new(title, x, y, Style::Line).caption(caption);
        let Spread { min: first, max: last, .. } = Spread::of(counts);
        // With one count of workers, the guides would have no length.
        let (first, last) = if first < last { (first, last) } else { (first / 2.0, last * 2.0) };
        plot.guide("sequential", [(first, 1.0), (last, 1.0)]);
        plot.guide("ideal", [(first, first), (last, last)]);
        for Case { setting, outcome, baseline, .. } in cases {
            if let Some((setting, label)) = setting.and_then(|it| Some((it, label(it)?))) {
                let speedups = outcome.iter().flatten().map(|run| baseline / run.seconds);
                plot.add_runs(&label, setting.workers as f64, Spread::of(speedups));
            }
        }
        plot
    }
}
