//! Cloned cards at ATMs (Martín-Canfrán, Benedí, Duch and Pasarella, 2025), by the filters' capacity
//! and the number of cores.

mod bank;
mod programs;

use std::iter;
use std::time::Instant;

use dynpipe::{Config, ErrorKind};

use self::bank::Bank;
use self::programs::Program;
use super::traces::Traces;
use crate::Result;
use crate::measure::options::{Common, scaled, too_many_workers};
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use crate::measure::runs::{Limit, Limited, interleave, status};

const CARDS: u64 = 10_000;
const TRANSACTIONS_EACH: u32 = 50;
/// The lengths of the pipe that are tried.
const FILTERS: [u32; 5] = [1, 5, 20, 100, 500];

/// The seconds that a run took, and those until each alert.
type Times = (f64, Vec<f64>);

fn run(
    bank: &Bank,
    (program, workers): (Program, usize),
    common: &Common,
) -> Result<Limited<Times>> {
    let config = Config::new().workers(workers).timeout(common.time_limit());
    let (mut alerts, began) = (Vec::with_capacity(bank.frauds.len()), Instant::now());
    match program.run(bank, config, |alert| alerts.push((alert, began.elapsed().as_secs_f64()))) {
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            return Ok(Err(Limit::Time(common.time_limit())));
        }
        outcome => outcome?,
    }
    let seconds = began.elapsed().as_secs_f64();
    let (alerts, times): (Vec<_>, _) = alerts.into_iter().unzip();
    if alerts != bank.frauds {
        return Err(format!("{}: the alerts are not the planted frauds", program.name()).into());
    }
    Ok(Ok((seconds, times)))
}

pub(super) fn measure(common: &Common) -> Result<ReportPart> {
    let bank = Bank::generate(scaled(CARDS, common.size()) as u32, TRANSACTIONS_EACH, 1);
    let title = format!("{} events of {} cards", bank.events.len(), bank.cards);
    let mut programs =
        Vec::from(FILTERS.map(|it| Program::Filters(bank.cards.div_ceil(it) as usize)));
    programs.dedup();
    programs.push(Program::KeyBy);
    let counts = common.worker_counts(Config::new().parallelism());
    let sweep = counts.iter().flat_map(|&workers| programs.iter().map(move |&it| (it, workers)));
    let cases = Vec::from_iter(iter::once((Program::Sequential, 1)).chain(sweep));
    let outcomes = interleave(&title, &cases, common.runs(), |&case| run(&bank, case, common))?;

    let mut part = ReportPart::about(&title);
    part.note(format!(
        "{} runs of each case, from events in memory. Each run's alerts are the {} frauds that were planted. \
         Traces are those of the median run, and dief@t is taken at the last alert of the slowest case.",
        common.runs(),
        bank.frauds.len()
    ));
    part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
    let x = Axis::log_with_ticks("workers", counts.iter().map(|&it| it as f64));
    let mut plot =
        Plot::new(&format!("Cloned cards: {title}"), x, Axis::log("seconds"), Style::Line);
    let columns = "input,approach,workers,status,median_s,min_s,max_s,events_a_second";
    let mut table =
        ReportTable::new("times", "Time by the filters' capacity and the workers", columns);
    let mut medians = Vec::new();
    for ((program, workers), outcome) in iter::zip(cases, outcomes) {
        let (name, time) = (program.name(), table.sum_up(outcome.iter().flatten().map(|it| it.0)));
        let rate = bank.events.len() as f64 / time.median;
        row!(table, title, name, workers, status(&outcome), time.cells(), rate);
        plot.add_runs(&name, workers as f64, time);
        let trace = outcome.map(|mut runs| {
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            runs.swap_remove(runs.len() / 2).1
        });
        medians.push((workers, (name, trace)));
    }
    part.plot("times", plot);
    part.table(table);

    let last_alerts =
        medians.iter().filter_map(|(_, (_, trace))| trace.as_ref().ok()?.last().copied());
    let (mut traces, t) = (Traces::new(), last_alerts.fold(0.0, f64::max));
    for workers in counts {
        let shown = medians.iter().enumerate().filter(|(at, it)| *at == 0 || it.0 == workers);
        let shown = Vec::from_iter(shown.map(|(_, it)| it.1.clone()));
        let plot =
            traces.add(&format!("cloned cards on {workers} worker(s)"), "alerts", &shown, t)?;
        part.plot(&format!("trace-{workers}"), plot);
    }
    traces.finish(&mut part);
    Ok(part)
}
