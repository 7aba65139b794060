//! Which logical cores share a physical core, a NUMA node or a socket, and placing workers by that.

use std::path::Path;
use std::{fmt, fs};

use clap::ValueEnum;
use dynpipe::Config;
use itertools::Itertools;

use super::status_field;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Placement {
    /// Fill each physical core, then each NUMA node, then each socket
    Compact,
    /// Spread over sockets and NUMA nodes, and use SMT siblings last
    Scatter,
}

/// One logical core. The fields are in order of distance, for sorting.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Core {
    socket: usize,
    node: usize,
    /// The lowest number among its SMT siblings.
    physical: usize,
    id: usize,
    governor: Option<String>,
}

/// The cores that this process may use, nearest neighbours side by side.
pub(crate) struct Topology(Vec<Core>);

impl Topology {
    pub(crate) fn this() -> Self {
        // The emulator changes what the system calls say, but not this file.
        let allowed = status_field("/proc/self/status", "Cpus_allowed_list");
        let allowed = allowed.and_then(|list| Config::parse_cores(&list).ok());
        let allowed = allowed.unwrap_or_else(|| (0..Config::new().parallelism()).collect());
        Self::read(Path::new("/sys/devices/system/cpu"), &allowed)
    }

    fn read(root: &Path, allowed: &[usize]) -> Self {
        let describe = |&id: &usize| {
            let folder = root.join(format!("cpu{id}"));
            let text = |file| Some(fs::read_to_string(folder.join(file)).ok()?.trim().to_owned());
            let first_number = |file| text(file)?.split([',', '-']).next()?.parse().ok();
            let node = fs::read_dir(&folder).into_iter().flatten().find_map(|entry| {
                entry.ok()?.file_name().to_str()?.strip_prefix("node")?.parse().ok()
            });
            Core {
                socket: first_number("topology/physical_package_id").unwrap_or(0),
                node: node.unwrap_or(0),
                physical: first_number("topology/thread_siblings_list").unwrap_or(id),
                id,
                governor: text("cpufreq/scaling_governor"),
            }
        };
        // The mask may name cores that are offline, or that could be plugged in.
        let is_online =
            |id: &&usize| !root.exists() || root.join(format!("cpu{id}/topology")).exists();
        Self(allowed.iter().filter(is_online).map(describe).sorted().collect())
    }

    pub(crate) fn ids(&self) -> Vec<usize> {
        self.0.iter().map(|core| core.id).collect()
    }

    /// Within a container's quota, and whatever number of cores is emulated.
    pub(super) fn real_parallelism(&self) -> usize {
        Config::new().parallelism().min(self.0.len().max(1))
    }

    /// Only these cores.
    pub(crate) fn among(mut self, ids: &[usize]) -> Self {
        self.0.retain(|core| ids.contains(&core.id));
        self
    }

    /// Up to `count` cores. Those of one node stay side by side, as neighbours in a pipe should.
    pub(crate) fn place(&self, placement: Placement, count: usize) -> Vec<usize> {
        let mut chosen = Vec::from_iter(&self.0);
        if placement == Placement::Scatter {
            // Each core's turn among the threads of its physical core, the physical cores of its
            // node, and the nodes of its socket.
            chosen.sort_by_cached_key(|core| {
                let rank = |is_peer: &dyn Fn(&Core) -> bool, number: fn(&Core) -> usize| {
                    let peers = self.0.iter().filter(|other| is_peer(other)).map(number);
                    peers.filter(|&peer| peer < number(core)).unique().count()
                };
                (
                    rank(&|other| other.physical == core.physical, |it| it.id),
                    rank(&|other| other.node == core.node, |it| it.physical),
                    rank(&|other| other.socket == core.socket, |it| it.node),
                )
            });
        }
        chosen.into_iter().take(count).sorted().map(|core| core.id).collect()
    }

    pub(super) fn governors(&self) -> Option<String> {
        let governors = self.0.iter().filter_map(|core| core.governor.as_deref()).sorted();
        let each =
            governors.dedup_with_count().map(|(count, name)| format!("{name} on {count} cores"));
        each.reduce(|all, next| format!("{all}, {next}"))
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: fn(&Core) -> usize| self.0.iter().map(number).unique().count();
        write!(f, "sockets {}, NUMA nodes {}, ", count(|it| it.socket), count(|it| it.node))?;
        write!(f, "physical cores {}, threads {}", count(|it| it.physical), self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::Placement::{Compact, Scatter};
    use super::*;

    /// A host with two threads on each of `physical` cores, numbered as Linux does on x86.
    fn host(physical: usize, socket_and_node: fn(usize) -> (usize, usize)) -> Topology {
        let root = tempfile::tempdir().unwrap();
        for id in 0..2 * physical {
            let (first, folder) = (id % physical, root.path().join(format!("cpu{id}")));
            let (socket, node) = socket_and_node(first);
            for inner in ["topology", "cpufreq", &format!("node{node}")] {
                fs::create_dir_all(folder.join(inner)).unwrap();
            }
            let write = |file, text: String| fs::write(folder.join(file), text + "\n").unwrap();
            write("topology/physical_package_id", socket.to_string());
            write("topology/thread_siblings_list", format!("{first},{}", first + physical));
            write("cpufreq/scaling_governor", "ondemand".into());
        }
        Topology::read(root.path(), &Vec::from_iter(0..2 * physical + 8))
    }

    /// The numbering of two EPYC 7451, as util-linux records it for its tests of lscpu.
    #[test]
    fn two_sockets_of_four_nodes() {
        let epyc = host(48, |core| (core / 24, core / 6));
        assert_eq!(epyc.to_string(), "sockets 2, NUMA nodes 8, physical cores 48, threads 96");
        assert_eq!(epyc.governors().unwrap(), "ondemand on 96 cores");
        assert_eq!(epyc.place(Compact, 4), [0, 48, 1, 49]);
        assert_eq!(epyc.place(Scatter, 2), [0, 24]);
        assert_eq!(epyc.place(Scatter, 10), [0, 1, 6, 12, 18, 24, 25, 30, 36, 42]);
        assert_eq!(epyc.place(Scatter, 48), Vec::from_iter(0..48));
        assert_eq!(epyc.among(&[5, 6, 7, 53]).place(Scatter, 3), [5, 6, 7]);
    }

    /// The numbering of two Xeon E5-2650 v3, where even and odd cores are on different sockets.
    #[test]
    fn two_sockets_that_take_turns() {
        let xeon = host(20, |core| (core % 2, core % 2));
        assert_eq!(xeon.place(Compact, 4), [0, 20, 2, 22]);
        assert!(xeon.place(Compact, 20).iter().all(|core| core % 2 == 0));
        assert_eq!(xeon.place(Scatter, 4), [0, 2, 1, 3]);
        assert_eq!(xeon.place(Scatter, 99).len(), 40);
    }
}
