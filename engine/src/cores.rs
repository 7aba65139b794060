//! Choosing cores, and pinning to them.

use std::cell::OnceCell;
use std::fs;
use std::path::Path;

use core_affinity::CoreId;

use crate::error::{Error, ErrorKind};

/// Where Linux describes the cores. Other systems have no such files, and all their cores look alike.
const TOPOLOGY: &str = "/sys/devices/system/cpu";
/// The size of the mask that `core_affinity` indexes without a check.
const MOST_CORES: usize = if cfg!(target_os = "linux") { 1024 } else { usize::BITS as usize };

thread_local! {
    static TEAM_CORES: OnceCell<Vec<usize>> = const { OnceCell::new() };
}

/// Pins the calling thread to one of its team's cores, and tells whether the system agreed.
pub(crate) fn pin_to(core: usize, of_team: &[usize]) -> bool {
    let is_pinned = core < MOST_CORES && core_affinity::set_for_current(CoreId { id: core });
    is_pinned && TEAM_CORES.with(|cores| cores.set(of_team.into())).is_ok()
}

/// If the calling thread is a pinned worker, the cores of its team. A pipeline that a stage starts is
/// spread over those, since its threads would otherwise all inherit the worker's one.
pub(crate) fn of_team() -> Option<Vec<usize>> {
    TEAM_CORES.with(|cores| cores.get().cloned())
}

/// The cores among which the engine chooses.
pub(crate) struct Allowed {
    /// Those that the calling thread may use.
    pub(crate) of_thread: Vec<usize>,
    /// The rest of the process's, if the thread's are too few.
    others: Vec<usize>,
}

impl Allowed {
    pub(crate) fn for_workers(workers: usize) -> Self {
        let of_thread = of_team().unwrap_or_else(|| {
            core_affinity::get_core_ids().into_iter().flatten().map(|core| core.id).collect()
        });
        let mut others = if of_thread.len() < workers { of_process() } else { Vec::new() };
        others.retain(|id| !of_thread.contains(id));
        Self { of_thread, others }
    }

    pub(crate) fn len(&self) -> usize {
        self.of_thread.len() + self.others.len()
    }

    /// Up to `count` different cores.
    pub(crate) fn choose(&self, count: usize) -> Vec<usize> {
        self.choose_in(Path::new(TOPOLOGY), count)
    }

    fn choose_in(&self, topology: &Path, count: usize) -> Vec<usize> {
        let all = [&self.of_thread[..], &self.others].concat();
        // A pinned caller probably keeps its own core busy, whatever the number of that is.
        let rank = |id: usize| (!self.of_thread.contains(&id), id);
        let describe = |&id: &usize| {
            let folder = topology.join(format!("cpu{id}"));
            let node = fs::read_dir(&folder).into_iter().flatten().find_map(|entry| {
                entry.ok()?.file_name().to_str()?.strip_prefix("node")?.parse().ok()
            });
            let siblings = read_list(&folder.join("topology/thread_siblings_list"));
            let comes_first = |it: &usize| all.contains(it) && rank(*it) < rank(id);
            Core {
                id,
                node: node.unwrap_or(0),
                is_sibling: siblings.iter().flatten().any(comes_first),
                is_callers: self.of_thread.contains(&id),
            }
        };
        pick(all.iter().map(describe).collect(), count)
    }
}

/// The cores of the main thread. Linux has no mask for a whole process, and `taskset` sets this one.
fn of_process() -> Vec<usize> {
    let status = fs::read("/proc/self/status").unwrap_or_default();
    // The file begins with the program's name, which need not be UTF-8.
    let status = String::from_utf8_lossy(&status);
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let mut cores = list.and_then(|list| parse_list(list).ok()).unwrap_or_default();
    // The mask may name cores that are not plugged in.
    if let Some(online) = read_list(&Path::new(TOPOLOGY).join("online")) {
        cores.retain(|id| online.contains(id));
    }
    cores
}

/// Reads a list such as `0-3,8`.
pub(crate) fn parse_list(list: &str) -> Result<Vec<usize>, Error> {
    /// No kernel numbers its cores higher, and a range is expanded in memory.
    const LONGEST_RANGE: usize = 1 << 16;
    let mut cores = Vec::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match (first.trim().parse::<usize>(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last && last - first < LONGEST_RANGE => {
                cores.extend(first..=last);
            }
            _ => {
                let cause = format!("`{range}` is neither a core nor a range such as 2-5");
                return Err(Error::new(ErrorKind::Setup, cause));
            }
        }
    }
    Ok(cores)
}

fn read_list(file: &Path) -> Option<Vec<usize>> {
    parse_list(&fs::read_to_string(file).ok()?).ok()
}

#[derive(Clone, Copy, Default)]
struct Core {
    id: usize,
    node: usize,
    /// Shares a physical core with a pinned caller's, or with a lower-numbered one that we may use.
    is_sibling: bool,
    /// The calling thread may use it. If it may not use all, it probably keeps this one busy.
    is_callers: bool,
}

/// Physical cores before their siblings, on few nodes; then by node, so that neighbours share one.
fn pick(mut cores: Vec<Core>, count: usize) -> Vec<usize> {
    cores.sort_by_key(|core| (core.is_callers, core.is_sibling, core.node, core.id));
    cores.truncate(count);
    cores.sort_by_key(|core| (core.node, core.is_sibling, core.id));
    cores.into_iter().map(|core| core.id).collect()
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn physical_cores_come_first_and_nodes_stay_together() {
        let core = |id| Core { id, node: id / 2 % 2, is_sibling: id % 2 == 1, is_callers: true };
        let host = || (0..8).map(core).collect();
        assert_eq!(pick(host(), 2), [0, 4]);
        assert_eq!(pick(host(), 4), [0, 4, 2, 6]);
        assert_eq!(pick(host(), 5), [0, 4, 1, 2, 6]);
    }

    /// Chooses on a host that has one physical core for each list of siblings.
    fn choose(host: &[&str], of_thread: &[usize], others: &[usize], count: usize) -> Vec<usize> {
        let topology = tempfile::tempdir().unwrap();
        for siblings in host {
            for id in parse_list(siblings).unwrap() {
                let folder = topology.path().join(format!("cpu{id}/topology"));
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join("thread_siblings_list"), format!("{siblings}\n")).unwrap();
            }
        }
        let allowed = Allowed { of_thread: of_thread.into(), others: others.into() };
        allowed.choose_in(topology.path(), count)
    }

    #[test]
    fn a_range_of_siblings_includes_the_cores_between_its_ends() {
        assert_eq!(choose(&["0-3", "4-7"], &[1, 2, 5, 6], &[], 2), [1, 5]);
        assert_eq!(choose(&["0,4", "1,5"], &[0, 4, 5], &[], 2), [0, 5]);
        assert_eq!(choose(&["0-2,8-10", "11"], &[1, 9, 10, 11], &[], 2), [1, 11]);
    }

    #[test]
    fn the_core_of_a_pinned_caller_is_taken_last() {
        let host = ["0", "1", "2"];
        assert_eq!(choose(&host, &[0], &[1, 2], 2), [1, 2]);
        assert_eq!(choose(&host, &[0], &[1, 2], 3), [0, 1, 2]);
        assert_eq!(choose(&host, &[0], &[1, 2], 4), [0, 1, 2]);
    }

    #[test]
    fn the_sibling_of_a_pinned_caller_comes_after_the_idle_physical_cores() {
        let host = ["0,3", "1,4", "2,5"];
        assert_eq!(choose(&host, &[0], &[1, 2, 3, 4, 5], 2), [1, 2]);
        assert_eq!(choose(&host, &[3], &[0, 1, 2, 4, 5], 2), [1, 2]);
    }

    #[test]
    fn a_host_without_a_description_has_its_cores_in_order() {
        assert_eq!(choose(&[], &[0, 1, 2], &[], 2), [0, 1]);
    }
}
