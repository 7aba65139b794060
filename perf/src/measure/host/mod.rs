//! Where, and from what, a measurement was made.

mod load;
pub(super) mod topology;

use std::env::consts::{ARCH, OS};
use std::fs;
use std::process::Command;

use serde::{Deserialize, Serialize};

pub(super) use self::load::Load;
use self::topology::Topology;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Machine {
    pub(super) processor: String,
    pub(super) cores: usize,
    memory: String,
    system: String,
    load_before: String,
    pub(super) commit: String,
    compiler: String,
    opt_level: String,
    #[serde(default = "unknown")]
    pub(super) host: String,
    #[serde(default = "unknown")]
    topology: String,
    #[serde(default = "unknown")]
    governor: String,
}

fn unknown() -> String {
    "unknown".into()
}

pub(super) fn commit_of_working_directory() -> String {
    let git = Command::new("git").args(["describe", "--always", "--dirty", "--abbrev=12"]).output();
    let answer = git.ok().filter(|answer| answer.status.success());
    answer.map_or_else(unknown, |answer| String::from_utf8_lossy(&answer.stdout).trim().into())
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
    pub(super) fn this(commit: &str) -> Self {
        let known = |value: Option<String>| value.unwrap_or_else(unknown);
        let memory = status_mib("/proc/meminfo", "MemTotal");
        let release = status_field("/proc/sys/kernel/osrelease", "").unwrap_or_default();
        let loads = status_field("/proc/loadavg", "");
        let topology = Topology::this();
        Self {
            processor: known(status_field("/proc/cpuinfo", "model name")),
            cores: topology.real_parallelism(),
            memory: known(memory.map(|mib| format!("{:.1} GiB", mib / 1024.0))),
            system: format!("{ARCH} {OS} {release}").trim().into(),
            load_before: known(loads.and_then(|loads| loads.split(' ').next().map(Into::into))),
            commit: commit.into(),
            compiler: env!("BUILT_COMPILER").into(),
            opt_level: env!("BUILT_OPT_LEVEL").into(),
            host: known(status_field("/proc/sys/kernel/hostname", "")),
            topology: topology.to_string(),
            governor: known(topology.governors()),
        }
    }

    pub(super) fn hardware(&self) -> String {
        format!("{}, {} cores", self.processor, self.cores)
    }

    pub(super) fn name(&self) -> String {
        format!("{}: {}", self.host, self.hardware())
    }

    pub(super) fn describe(&self) -> String {
        let Self { processor, cores, memory, system, load_before, host, topology, .. } = self;
        let Self { governor, commit, compiler, opt_level, .. } = self;
        format!(
            "Host {host}: {processor}, {cores} cores, {memory}, {system}. Topology: {topology}. \
             Governor: {governor}. Load {load_before} before the run. Commit {commit}, built by \
             {compiler} at opt-level {opt_level}."
        )
    }
}
