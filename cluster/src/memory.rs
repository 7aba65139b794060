//! How much memory this machine has to spare.

use std::fs;
use std::path::Path;

/// Assumed where the system does not say.
const GUESS: u64 = 2 << 30;

/// The bytes that can be allocated without swapping or exceeding a control group's limit.
pub(crate) fn free() -> u64 {
    let available = fs::read_to_string("/proc/meminfo").ok().and_then(|text| available(&text));
    available.unwrap_or(GUESS).min(group_limit().unwrap_or(u64::MAX))
}

fn available(meminfo: &str) -> Option<u64> {
    let line = meminfo.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}

/// The tightest limit on this process's group and those above it.
fn group_limit() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let root = Path::new("/sys/fs/cgroup");
    let version_2 = Path::new(own).ancestors().map(|group| root.join(group).join("memory.max"));
    let files = version_2.chain([root.join("memory/memory.limit_in_bytes")]);
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_the_available_memory() {
        let meminfo = "MemFree:  10 kB\nMemAvailable:     2048 kB\nBuffers: 1 kB\n";
        assert_eq!(super::available(meminfo), Some(2 << 20));
        assert_eq!(super::available("MemFree: 10 kB\n"), None);
    }
}
