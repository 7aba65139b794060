//! Taking a profile. Each stage's time comes from its threads' CPU clocks, which miss nothing. Samples
//! only divide that time among its functions.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use dynpipe::Config;
use itertools::Itertools;
use pprof::ProfilerGuardBuilder;
use rustix::time::{ClockId, clock_gettime};

use super::Options;
use super::folded::{self, Folded};
use super::frames::{self, Owner};
use crate::Result;
use crate::measure::job::Prepared;
use crate::measure::options::{Common, too_many_workers};
use crate::measure::report::{ReportPart, ReportTable, row};

/// A prime, so that sampling does not fall into step with a timer.
const HERTZ: i32 = 997;
/// Unwinding from a signal inside the unwinder or the loader can deadlock, so such samples are skipped.
const UNSAFE_TO_UNWIND: [&str; 4] = ["libgcc", "libunwind", "ld-linux", "vdso"];
/// Any later ones count as the last.
const MOST_STAGES: usize = 1024;
const CALLER: &str = "[the calling thread]";
const OTHERS: &str = "[waiting, scheduling and other threads]";

#[derive(Default)]
struct ProfiledStage {
    name: OnceLock<String>,
    turns: AtomicU64,
    nanos: AtomicU64,
}

fn cpu_nanos(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn take_turn(stages: &[ProfiledStage], name: &str, turn: &mut dyn FnMut()) {
    let index = stages.iter().position(|it| it.name.get_or_init(|| name.into()) == name);
    let index = index.unwrap_or(MOST_STAGES - 1);
    let began = cpu_nanos(ClockId::ThreadCPUTime);
    frames::call_marked(index, stages[index].turns.fetch_add(1, Relaxed), turn);
    stages[index].nanos.fetch_add(cpu_nanos(ClockId::ThreadCPUTime) - began, Relaxed);
}

pub(super) fn run(options: &Options, prepared: &Prepared, common: &Common) -> Result<ReportPart> {
    let title = prepared.title.clone();
    eprintln!("{title}: sampling for {} s", options.seconds);
    let stages: Arc<[ProfiledStage]> = (0..MOST_STAGES).map(|_| ProfiledStage::default()).collect();
    let shared = Arc::clone(&stages);
    let config = Config::new().workers(common.workers());
    let config = config.around_turn(move |name, turn| take_turn(&shared, name, turn));

    let builder = ProfilerGuardBuilder::default().frequency(HERTZ);
    let profiler = builder.blocklist(&UNSAFE_TO_UNWIND).build()?;
    let clocks = || [ClockId::ThreadCPUTime, ClockId::ProcessCPUTime].map(cpu_nanos);
    let (mut runs, began, before) = (0, Instant::now(), clocks());
    while runs < common.runs() || began.elapsed().as_secs_f64() < options.seconds {
        prepared.run_to_end(&options.method, config.clone())?;
        runs += 1;
    }
    let [of_caller, of_all] = std::array::from_fn(|clock| clocks()[clock] - before[clock]);
    let profile = profiler.report().build()?;
    drop(profiler);

    let mut samples = BTreeMap::<Owner, Vec<(Option<Vec<String>>, u64)>>::new();
    let caller = profile.data.keys().find(|it| frames::is_of_caller(it)).map(|it| it.thread_id);
    for (sample, &count) in &profile.data {
        let (owner, frames) = frames::read(sample, caller, options.engine_frames);
        samples.entry(owner).or_default().push((frames, count as u64));
    }
    let count = |owner| samples.get(&owner).into_iter().flatten().map(|it| it.1).sum::<u64>();
    let named = stages.iter().map_while(|it| Some((it.name.get()?, it.nanos.load(Relaxed))));
    let of_stages: u64 = named.clone().map(|(_, nanos)| nanos).sum();
    let of_job = count(Owner::Caller).max(1) as f64;
    let in_job = of_job / (of_job + count(Owner::Harness) as f64);
    let mut roots = Vec::from_iter(
        named.enumerate().map(|(at, (name, nanos))| (Owner::Stage(at), &**name, nanos)),
    );
    roots.push((Owner::Caller, CALLER, (of_caller as f64 * in_job) as u64));
    roots.push((Owner::Others, OTHERS, of_all.saturating_sub(of_caller + of_stages)));

    let mut stacks = Folded::new();
    for &(owner, name, nanos) in &roots {
        let unsampled = [((owner < Owner::Caller).then(Vec::new), 1)];
        for (frames, share) in samples.get(&owner).map_or(&unsampled[..], Vec::as_slice) {
            let Some(frames) = frames else { continue };
            let stack = frames.iter().fold(frames::frame(name), |stack, it| stack + ";" + it);
            let micros =
                nanos as f64 / 1e3 / runs as f64 * *share as f64 / count(owner).max(1) as f64;
            *stacks.entry(stack).or_default() += micros.round() as u64;
        }
    }
    stacks.retain(|_, micros| *micros > 0);
    if stacks.is_empty() {
        return Err("the profiler took no samples; raise --seconds".into());
    }

    let mut part = ReportPart::about(&title);
    part.note(format!(
        "The CPU time of {runs} runs, with that in the kernel, divided by {} samples. The engine's waiting \
         and scheduling are in the picture only with --engine-frames. Open the SVG \
         file itself to zoom and search.",
        profile.data.values().sum::<isize>()
    ));
    part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
    folded::add(&mut part, "profile", title, &stacks);
    part.table(shares(roots, runs, of_stages));
    part.table(hottest(&stacks));
    Ok(part)
}

fn shares(mut roots: Vec<(Owner, &str, u64)>, runs: usize, of_stages: u64) -> ReportTable {
    let columns = "stage,cpu_s_a_run,percent_of_stages,percent_of_all";
    let mut table = ReportTable::new("stages", "CPU time by stage", columns);
    let all = roots.iter().map(|it| it.2).sum();
    roots.sort_by_key(|&(owner, _, nanos)| (owner >= Owner::Caller, std::cmp::Reverse(nanos)));
    for (owner, name, nanos) in roots {
        let percent = |of: u64| 100.0 * nanos as f64 / of as f64;
        let among_stages = (owner < Owner::Caller).then(|| percent(of_stages));
        row!(table, name, nanos as f64 / 1e9 / runs as f64, among_stages, percent(all));
    }
    table
}

fn hottest(stacks: &Folded) -> ReportTable {
    let mut own_time = BTreeMap::<_, u64>::new();
    for (stack, micros) in stacks {
        let mut frames = stack.split(';');
        *own_time.entry((frames.next(), frames.next_back())).or_default() += micros;
    }
    let hottest = own_time.into_iter().sorted_by_key(|(_, micros)| std::cmp::Reverse(*micros));
    let mut table =
        ReportTable::new("functions", "The hottest functions", "function,percent,stage");
    let all = stacks.values().sum::<u64>() as f64;
    for ((stage, function), micros) in hottest.take(25) {
        let function = function.unwrap_or("(the stage's own loop)");
        row!(table, function, 100.0 * micros as f64 / all, stage);
    }
    table
}
