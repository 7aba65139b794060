//! Choosing cores, and pinning to them.

use core_affinity::CoreId;

/// The size of the mask that `core_affinity` indexes without a check.
const MOST_CORES: usize = if cfg!(target_os = "linux") { 1024 } else { usize::BITS as usize };

/// Pins the calling thread, and tells whether the system agreed.
pub(super) fn pin_to(core: usize) -> bool {
    core < MOST_CORES && core_affinity::set_for_current(CoreId { id: core })
}

#[derive(Clone, Copy, Default)]
struct Core {
    id: usize,
    node: usize,
    /// Shares a physical core with a lower-numbered one that we may use.
    is_sibling: bool,
}

/// The cores that the calling thread may use.
pub(super) fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap_or_default().into_iter().map(|core| core.id).collect()
}

/// Up to `count` of the [`allowed`] cores.
pub(super) fn choose(count: usize) -> Vec<usize> {
    let allowed = allowed();
    pick(allowed.iter().map(|&id| describe(id, &allowed)).collect(), count)
}

/// Physical cores before their siblings, on few nodes; then by node, so that neighbours share one.
fn pick(mut cores: Vec<Core>, count: usize) -> Vec<usize> {
    cores.sort_by_key(|core| (core.is_sibling, core.node, core.id));
    cores.truncate(count);
    cores.sort_by_key(|core| (core.node, core.is_sibling, core.id));
    cores.into_iter().map(|core| core.id).collect()
}

#[cfg(target_os = "linux")]
fn describe(id: usize, allowed: &[usize]) -> Core {
    let folder = format!("/sys/devices/system/cpu/cpu{id}");
    let node = std::fs::read_dir(&folder)
        .into_iter()
        .flatten()
        .find_map(|entry| entry.ok()?.file_name().to_str()?.strip_prefix("node")?.parse().ok());
    let siblings = std::fs::read_to_string(format!("{folder}/topology/thread_siblings_list"));
    let siblings = siblings.unwrap_or_default();
    let mut siblings = siblings.trim().split([',', '-']).filter_map(|id| id.parse().ok());
    let is_sibling = siblings.any(|sibling: usize| sibling < id && allowed.contains(&sibling));
    Core { id, node: node.unwrap_or(0), is_sibling }
}

#[cfg(not(target_os = "linux"))]
fn describe(id: usize, _: &[usize]) -> Core {
    Core { id, ..Core::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn physical_cores_come_first_and_nodes_stay_together() {
        let host =
            || (0..8).map(|id| Core { id, node: id / 2 % 2, is_sibling: id % 2 == 1 }).collect();
        assert_eq!(pick(host(), 2), [0, 4]);
        assert_eq!(pick(host(), 4), [0, 4, 2, 6]);
        assert_eq!(pick(host(), 5), [0, 4, 1, 2, 6]);
    }
}
