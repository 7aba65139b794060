//! A flamegraph, sampled inside this process, which needs neither root nor another program.

use clap::Args;

use super::job::{self, Job, PIPE};
use super::options::{Common, positive};
use super::report::Part;
use crate::Result;

#[derive(Args)]
pub(crate) struct Options {
    /// What to run [default: the first job]
    #[arg(long)]
    job: Option<String>,
    /// Which of its programs, such as `sequential`
    #[arg(long, default_value = PIPE)]
    method: String,
    /// Repeat the job for at least this long, since a profile of a few samples says nothing
    #[arg(long, default_value_t = 5.0, value_parser = positive::<100_000>)]
    seconds: f64,
}

pub(super) fn measure(options: &Options, jobs: &[Job], common: &Common) -> Result<Part> {
    let job = job::find(jobs, options.job.as_deref())?;
    job.check_method(&options.method)?;
    #[cfg(has_profiler)]
    return profiler::run(options, &job.prepare(common.size(), common)?, common);
    #[cfg(not(has_profiler))]
    return Err("flamegraphs need Unix on x86-64, AArch64, RISC-V or LoongArch".into());
}

#[cfg(has_profiler)]
mod profiler {
    use std::collections::BTreeMap;
    use std::time::Instant;

    use dynpipe::Config;
    use pprof::{Frames, ProfilerGuardBuilder, Report, Symbol, flamegraph};

    use super::{Common, Options, Part, Result};
    use crate::measure::job::Prepared;
    use crate::measure::options::too_many_workers;
    use crate::measure::report::{Table, row};

    /// A prime, so that sampling does not fall into step with a timer.
    const HERTZ: i32 = 997;
    /// Unwinding from a signal inside these libraries can deadlock, so such samples are skipped.
    const UNSAFE_TO_UNWIND: [&str; 4] = ["libc", "libgcc", "pthread", "vdso"];
    /// The frames outside these are the same in every sample.
    const ROOTS: [&str; 2] = ["__rust_begin_short_backtrace", "measure::job::timed"];

    pub(super) fn run(options: &Options, prepared: &Prepared, common: &Common) -> Result<Part> {
        let title = prepared.title_by(&options.method);
        eprintln!("{title}: sampling for {} s", options.seconds);
        let builder = ProfilerGuardBuilder::default().frequency(HERTZ);
        let profiler = builder.blocklist(&UNSAFE_TO_UNWIND).build()?;
        let (mut runs, began) = (0, Instant::now());
        while runs < common.runs() || began.elapsed().as_secs_f64() < options.seconds {
            prepared.run_to_end(&options.method, Config::new().workers(common.workers()))?;
            runs += 1;
        }
        let profile = profiler.report().frames_post_processor(tidy).build()?;
        drop(profiler);

        let total: isize = profile.data.values().sum();
        if total == 0 {
            return Err("the profiler took no samples; raise --seconds".into());
        }
        let mut part = Part::about(&title);
        part.note(format!(
            "{total} samples of CPU time over {runs} runs. Time inside the C library and the kernel \
             is left out. Open the SVG file itself to zoom and search."
        ));
        part.warn(too_many_workers(common.workers(), Config::new().parallelism()));
        let (mut svg, mut style) = (Vec::new(), flamegraph::Options::default());
        (style.title, style.image_width) = (title, Some(1200));
        profile.flamegraph_with_options(&mut svg, &mut style)?;
        part.file("profile.svg", String::from_utf8(svg)?);
        part.table(hottest(&profile, total));
        Ok(part)
    }

    /// Puts all workers in one tower, and drops the frames that only start a thread or a run.
    fn tidy(stack: &mut Frames) {
        let last_word = stack.thread_name.rsplit('-').next();
        let is_worker = last_word.is_some_and(|word| word.parse::<u16>().is_ok());
        stack.thread_name = if is_worker { "workers" } else { "caller" }.into();

        let mut symbols = stack.frames.concat();
        let is_root = |symbol: &Symbol| ROOTS.iter().any(|root| symbol.name().contains(root));
        match symbols.iter().position(is_root) {
            Some(root) => symbols.truncate(root),
            None if !is_worker => {
                stack.thread_name = "harness".into();
                symbols.clear();
            }
            None => {}
        }
        let is_library = |symbol: &mut Symbol| {
            let name = symbol.name();
            ["std::", "core::"].iter().any(|it| name.trim_start_matches('<').starts_with(it))
        };
        while symbols.len() > 1 && symbols.pop_if(is_library).is_some() {}
        stack.frames = symbols.into_iter().map(|symbol| vec![symbol]).collect();
    }

    fn hottest(profile: &Report, total: isize) -> Table {
        let mut own_samples = BTreeMap::<_, isize>::new();
        for (stack, count) in &profile.data {
            let innermost = stack.frames.iter().flatten().next();
            let name = innermost.map_or_else(|| stack.thread_name.clone(), Symbol::name);
            *own_samples.entry(name).or_default() += count;
        }
        let mut hottest = Vec::from_iter(own_samples);
        hottest.sort_by_key(|(_, count)| -count);
        let mut table =
            Table::new("functions", "The hottest functions", "function,samples,percent");
        for (function, count) in hottest.into_iter().take(25) {
            row!(table, function, count, 100.0 * count as f64 / total as f64);
        }
        table
    }
}
