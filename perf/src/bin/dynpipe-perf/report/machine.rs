//! Where, and from what, a measurement was made.

use std::env::consts::{ARCH, OS};
use std::fs;

use dynpipe::Config;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Machine {
    processor: String,
    cores: usize,
    memory: String,
    system: String,
    load_before: String,
    commit: String,
    compiler: String,
    opt_level: String,
}

/// The rest of the first line of a Linux status file that starts with `name`.
fn status_field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
    Some(rest.trim_start_matches([':', ' ', '\t']).into())
}

/// Such a field in MiB, where it is given in kB.
pub(crate) fn status_mib(path: &str, name: &str) -> Option<f64> {
    Some(status_field(path, name)?.strip_suffix(" kB")?.parse::<f64>().ok()? / 1024.0)
}

impl Machine {
    pub(super) fn this() -> Self {
        let known = |value: Option<String>| value.unwrap_or("unknown".into());
        let memory = status_mib("/proc/meminfo", "MemTotal");
        let release = status_field("/proc/sys/kernel/osrelease", "").unwrap_or_default();
        let loads = status_field("/proc/loadavg", "");
        Self {
            processor: known(status_field("/proc/cpuinfo", "model name")),
            cores: Config::new().parallelism(),
            memory: known(memory.map(|mib| format!("{:.1} GiB", mib / 1024.0))),
            system: format!("{ARCH} {OS} {release}").trim().into(),
            load_before: known(loads.and_then(|loads| loads.split(' ').next().map(Into::into))),
            commit: env!("BUILT_COMMIT").into(),
            compiler: env!("BUILT_COMPILER").into(),
            opt_level: env!("BUILT_OPT_LEVEL").into(),
        }
    }

    pub(super) fn describe(&self) -> String {
        let Self { processor, cores, memory, system, load_before, commit, compiler, opt_level } =
            self;
        format!(
            "{processor}, {cores} cores, {memory}, {system}; load {load_before} before the run. \
             Commit {commit}, built by {compiler} at opt-level {opt_level}."
        )
    }
}
