//! How much memory this machine has to spare.

use std::fs;
use std::path::Path;

/// The bytes that this process can still allocate, without swapping and within the limits of its control
/// groups and of `ulimit`. Only Linux tells.
pub fn free_memory() -> Option<u64> {
    free_under(Path::new("/"))
}

fn free_under(root: &Path) -> Option<u64> {
    let available = field(&root.join("proc/meminfo"), "MemAvailable:").map(|kib| kib << 10);
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let in_groups = groups.lines().filter_map(|line| free_in_groups(root, line));
    let limits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
    let in_limits = limits.into_iter().filter_map(|(limit, used)| {
        let limit = field(&root.join("proc/self/limits"), limit)?;
        let used = field(&root.join("proc/self/status"), used).unwrap_or(0) << 10;
        // These limits count addresses. An allocator has reserved some that are still free, and
        // reserves more than it uses.
        Some(limit.saturating_sub(used).max(limit / 2) / 2)
    });
    in_groups.chain(in_limits).chain(available).min()
}

/// The least room in the group that a line of `/proc/self/cgroup` names, and in those above it.
///
/// A container may see only some of them, with its own group at the top.
fn free_in_groups(root: &Path, line: &str) -> Option<u64> {
    let (controllers, own) = line.split_once(':')?.1.split_once(":/")?;
    let (folder, limit, usage, prefix) = if controllers.is_empty() {
        ("", "memory.max", "memory.current", "")
    } else if controllers.split(',').any(|name| name == "memory") {
        ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
    } else {
        return None;
    };
    let room = |group: &Path| {
        let group = root.join("sys/fs/cgroup").join(folder).join(group);
        // The usage includes cached files, which the kernel drops before it kills anything.
        let cached = |list| field(&group.join("memory.stat"), &format!("{prefix}{list}_file "));
        let cache = cached("active").unwrap_or(0) + cached("inactive").unwrap_or(0);
        let used = field(&group.join(usage), "").unwrap_or(0).saturating_sub(cache);
        Some(field(&group.join(limit), "")?.saturating_sub(used))
    };
    Path::new(own).ancestors().filter_map(room).min()
}

/// The number after `prefix`, in the first line that starts with it.
fn field(file: &Path, prefix: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(prefix))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `files` are under `/sys/fs/cgroup`, on a machine with 2 MiB available.
    fn free_with(groups: &str, files: &[(&str, &str)]) -> u64 {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("proc/meminfo", "MemFree:  10 kB\nMemAvailable:     2048 kB\n");
        write("proc/self/cgroup", groups);
        files.iter().for_each(|(name, text)| write(&format!("sys/fs/cgroup/{name}"), text));
        free_under(root.path()).unwrap()
    }

    #[test]
    fn without_a_limit_it_is_what_is_available() {
        assert_eq!(free_with("0::/job\n", &[("job/memory.max", "max\n")]), 2 << 20);
        assert_eq!(free_under(Path::new("no such folder")), None);
    }

    #[test]
    fn half_of_what_a_limit_on_addresses_leaves_is_free() {
        let limits = "Max data size  unlimited  unlimited\nMax address space  10240  unlimited\n";
        let files =
            [("../../../proc/self/limits", limits), ("../../../proc/self/status", "VmSize: 2 kB")];
        assert_eq!(free_with("", &files), 4096);
    }

    #[test]
    fn version_2_counts_what_is_in_use_but_not_the_cache() {
        let files = [
            ("a/b/memory.max", "800\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.current", "700\n"),
            ("a/memory.stat", "anon 500\ninactive_file 150\nactive_file 50\n"),
        ];
        assert_eq!(free_with("0::/a/b\n", &files), 500);
    }

    #[test]
    fn version_1_is_found_on_a_host_and_in_a_container() {
        let groups = "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/\n";
        let on_host = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/slurm/job/memory.limit_in_bytes", "1000\n"),
            ("memory/slurm/job/memory.usage_in_bytes", "400\n"),
            ("memory/slurm/job/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n"),
        ];
        assert_eq!(free_with(groups, &on_host), 700);
        assert_eq!(free_with(groups, &[("memory/memory.limit_in_bytes", "900\n")]), 900);
    }
}
