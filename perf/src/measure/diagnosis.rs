//! Where a run's time went.

use std::time::Duration;

use dynpipe::Stats;

use super::report::{ReportPart, ReportTable, row};

/// Adds each stage's times, and the sentence that names the bottleneck.
pub(super) fn add(part: &mut ReportPart, job: &str, stats: &Stats) {
    let Some(diagnosis) = stats.diagnosis() else { return };
    let workers = stats.workers.len();
    part.note(format!("Diagnosis of {job}, on {workers} worker(s). {diagnosis}"));
    let columns = "job,workers,stage,busy_s,starved_s,blocked_s";
    let title = "Each stage's time: at work, without input, and with its output full";
    let mut table = ReportTable::new("stages", title, columns);
    for stage in &stats.stages {
        let times = [stage.busy, stage.starved, stage.blocked];
        let [busy, starved, blocked] = times.each_ref().map(Duration::as_secs_f64);
        row!(table, job, workers, *stage.name, busy, starved, blocked);
    }
    part.table(table);
    part.warn(stats.warnings.iter().map(|warning| format!("{job}: {warning}")));
}
