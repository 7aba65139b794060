//! A flamegraph, sampled inside this process, which needs neither root nor another program.

use crate::Result;
use crate::options::Common;
use crate::report::Section;
use crate::workload::Choice;

#[cfg(not(unix))]
pub(crate) fn measure(_: &Choice, _: &Common) -> Result<Section> {
    Err("flamegraphs need a Unix system".into())
}

#[cfg(unix)]
pub(crate) fn measure(choice: &Choice, common: &Common) -> Result<Section> {
    use std::collections::BTreeMap;

    use crate::report::{Table, row};

    /// A prime, so that sampling does not fall into step with a timer.
    const HERTZ: i32 = 997;
    /// Short workloads are repeated, as a profile of a few samples says nothing.
    const LEAST_SECONDS: f64 = 0.25;

    let mut section = Section::new("flamegraph");
    let (workload, method) = choice.prepare(common)?;
    // Unwinding from a signal inside these libraries can deadlock, so such samples are skipped.
    let unsafe_to_unwind = ["libc", "libgcc", "pthread", "vdso"];
    let profiler = pprof::ProfilerGuardBuilder::default()
        .frequency(HERTZ)
        .blocklist(&unsafe_to_unwind)
        .build()?;
    let (mut runs, mut seconds) = (0, 0.0);
    while runs < common.runs() || seconds < LEAST_SECONDS {
        let config = dynpipe::Config::new().workers(common.workers());
        seconds += workload.run_to_end(method, config)?.seconds;
        runs += 1;
    }
    // One tower for all workers, not one for each thread of each run.
    let merge = |frames: &mut pprof::Frames| {
        let is_worker =
            frames.thread_name.rsplit('-').next().is_some_and(|n| n.parse::<u16>().is_ok());
        frames.thread_name = if is_worker { "workers" } else { "caller" }.into();
    };
    let profile = profiler.report().frames_post_processor(merge).build()?;
    drop(profiler);

    let mut own_samples = BTreeMap::<_, isize>::new();
    for (stack, count) in &profile.data {
        let innermost = stack.frames.first().and_then(|inlined| inlined.first());
        *own_samples.entry(innermost.map_or("unknown".into(), |f| f.name())).or_default() += count;
    }
    let total: isize = own_samples.values().sum();
    if total == 0 {
        return Err("the profiler took no samples; raise --size".into());
    }
    section.note(format!(
        "{total} samples of CPU time over {runs} runs of {}. Time inside the C library and the \
         kernel is left out. Open the SVG file itself to zoom and search.",
        workload.title
    ));
    let (mut svg, mut options) = (Vec::new(), pprof::flamegraph::Options::default());
    (options.title, options.image_width) = (workload.title.clone(), Some(1200));
    profile.flamegraph_with_options(&mut svg, &mut options)?;
    section.file("profile.svg", String::from_utf8(svg)?);

    let mut hottest: Vec<_> = own_samples.into_iter().collect();
    hottest.sort_by_key(|(_, count)| -count);
    let mut table = Table::new("functions", "The hottest functions", "function,samples,percent");
    for (function, count) in hottest.into_iter().take(25) {
        row!(table, function, count, 100.0 * count as f64 / total as f64);
    }
    section.table(table);
    Ok(section)
}
