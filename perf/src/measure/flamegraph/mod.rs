//! A flamegraph by stage, sampled inside this process, which needs neither root nor another program.

pub(super) mod folded;
#[cfg(has_profiler)]
mod frames;
#[cfg(has_profiler)]
mod profiler;

use clap::Args;

use super::job::{self, Job, PIPE};
use super::options::{Common, positive};
use super::report::ReportPart;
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
    /// Keep the frames of the engine and of the standard library between a stage and your code, and the
    /// engine's waiting
    #[arg(long)]
    engine_frames: bool,
}

pub(super) fn measure(options: &Options, jobs: &[Job], common: &Common) -> Result<ReportPart> {
    let job = job::find(jobs, options.job.as_deref())?;
    #[cfg(has_profiler)]
    return profiler::run(options, &job.prepare(&options.method, common.size(), common)?, common);
    #[cfg(not(has_profiler))]
    return Err("flamegraphs need Unix on x86-64, AArch64, RISC-V or LoongArch".into());
}
