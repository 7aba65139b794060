//! The table and the plots of a sweep.

use super::{Case, DEFAULT_BATCH, Setting, Sweep};
use crate::Result;
use crate::measure::job::{Job, SEQUENTIAL};
use crate::measure::options::too_many_workers;
use crate::measure::report::{Axis, Part, Plot, Style, Table, row};
use crate::measure::runs::{Spread, status};
use crate::measure::{diagnosis, emulate};

impl Sweep<'_> {
    pub(super) fn report(&self, job: &Job, cases: &[Case]) -> Result<Part> {
        let title = &cases[0].title;
        let mut part = Part::about(title);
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
            samples.sort_by(|a, b| a.0.total_cmp(&b.0));
            diagnosis::add(&mut part, title, &samples[samples.len() / 2].1);
        }
        part.plot(&job.name, self.plot(title, cases, |setting| self.placement_labels(setting)));
        if cases.iter().any(|case| case.setting.is_some_and(|it| it.batch != DEFAULT_BATCH)) {
            let label = |it: Setting| {
                let is_shown = it.batch != DEFAULT_BATCH || self.is_default(it);
                let remark = if it.batch == DEFAULT_BATCH { " (default)" } else { "" };
                Vec::from_iter(is_shown.then(|| format!("batches of {}{remark}", it.batch)))
            };
            part.plot(&format!("{}-batches", job.name), self.plot(title, cases, label));
        }
        Ok(part)
    }

    fn table(&self, job: &Job, cases: &[Case]) -> Table {
        let columns =
            "job,method,workers,pinned,migration,batch,status,median_s,min_s,max_s,speedup,default";
        let caveat = self.options.emulate.map(|_| format!(". {}", emulate::CAVEAT));
        let title = format!("Time by workers and settings{}", caveat.unwrap_or_default());
        let mut table = Table::new("times", &title, columns);
        for Case { title, setting, outcome, baseline } in cases {
            let seconds = || outcome.iter().flatten().map(|sample| sample.0);
            let time = outcome.is_ok().then(|| Spread::of(seconds()));
            row!(
                table,
                title,
                setting.map_or(SEQUENTIAL, |_| &self.options.method),
                setting.map(|setting| setting.workers),
                setting.map(|setting| setting.is_pinned),
                setting.map(|setting| setting.migrates),
                setting.filter(|_| job.uses_batch_size).map(|setting| setting.batch),
                status(outcome),
                time.map(|time| time.median),
                time.map(|time| time.min),
                time.map(|time| time.max),
                time.map(|time| baseline / time.median),
                setting.map(|setting| self.is_default(setting)),
            );
            table.keep_samples(seconds());
        }
        table
    }

    fn placement_labels(&self, setting: Setting) -> Vec<String> {
        let is_chosen = setting.is_pinned && self.placed(1).is_none();
        let labels = [
            ("default", self.is_default(setting)),
            ("pinned", is_chosen && setting.migrates),
            (
                "no migration",
                !setting.migrates && self.is_default(Setting { migrates: true, ..setting }),
            ),
        ];
        labels.into_iter().filter(|label| label.1).map(|label| label.0.into()).collect()
    }

    fn plot(&self, title: &str, cases: &[Case], labels: impl Fn(Setting) -> Vec<String>) -> Plot {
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
            let Some(setting) = *setting else { continue };
            for label in labels(setting) {
                let x = setting.workers as f64;
                match outcome {
                    Ok(runs) => {
                        plot.add(&label, x, Spread::of(runs.iter().map(|run| baseline / run.0)))
                    }
                    Err(_) => plot.over_limit(&label, x),
                }
            }
        }
        plot
    }
}
