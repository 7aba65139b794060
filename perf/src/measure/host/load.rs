//! Noticing that other programs ran during a measurement.

use std::fs;

use super::topology::Topology;

/// Less than this, in cores, is the system's usual housekeeping.
const TOLERATED_CORES: f64 = 0.15;
/// The counters are sampled, so a few ticks say nothing.
const LEAST_TICKS: f64 = 20.0;

/// Linux's counts of clock ticks on the cores that this process may use.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    cores: usize,
    all: f64,
    /// With the time that a hypervisor gave to other machines.
    busy: f64,
    /// Of this process and its children.
    own: f64,
}

impl Load {
    pub(crate) fn now() -> Option<Self> {
        let read = |path| fs::read_to_string(path).ok();
        Self::parse(&read("/proc/stat")?, &read("/proc/self/stat")?, &Topology::this().ids())
    }

    fn parse(system: &str, process: &str, cores: &[usize]) -> Option<Self> {
        let numbers = |text: &str| {
            Vec::from_iter(text.split_whitespace().map(|field| field.parse().unwrap_or(0.0)))
        };
        // The name of the program may hold spaces, so the fields are counted from its end.
        let own = numbers(process.rsplit_once(')')?.1).get(11..15)?.iter().sum();
        let mut load = Self { cores: cores.len(), all: 0.0, busy: 0.0, own };
        for core in cores {
            let name = format!("cpu{core} ");
            let ticks = numbers(system.lines().find_map(|line| line.strip_prefix(&name))?);
            let (all, idle) = (ticks.get(..8)?.iter().sum::<f64>(), ticks[3] + ticks[4]);
            load.all += all;
            load.busy += all - idle;
        }
        Some(load)
    }

    /// A warning, if others have taken a share of the cores since this reading.
    pub(crate) fn warning(self) -> Option<String> {
        self.warning_until(Self::now()?)
    }

    fn warning_until(self, now: Self) -> Option<String> {
        let others = (now.busy - self.busy) - (now.own - self.own);
        let taken = others / (now.all - self.all) * self.cores as f64;
        (others >= LEAST_TICKS && taken > TOLERATED_CORES).then(|| {
            format!(
                "Other programs took {taken:.1} of the {} cores on average, so the times are too \
                 long. Measure again on an idle machine.",
                self.cores
            )
        })
    }
}

#[test]
fn only_the_work_of_others_on_our_cores_counts() {
    let reading = |busy: u32, idle: u32, own: u32| {
        let core = format!("{busy} 0 0 {idle} 0 0 0 0 0 0");
        let system = format!("cpu  9 9 9 9\ncpu0 {core}\ncpu1 {core}\ncpu10 999999 0 0 0 0 0 0 0");
        let process = format!("7 (a b) c) R 1 1 1 0 -1 0 0 0 0 0 {own} 0 0 0 20 0");
        Load::parse(&system, &process, &[0, 1]).unwrap()
    };
    let before = reading(50, 50, 10);
    assert_eq!(before.warning_until(reading(950, 150, 1790)), None);
    let warning = before.warning_until(reading(1050, 50, 1010)).unwrap();
    assert!(warning.contains("took 1.0 of the 2 cores"), "{warning}");
}
