//! What limits a run, in one sentence.

use std::time::Duration;

use super::Stats;

/// What takes this share of the time is the bottleneck beyond doubt.
const MOST: f64 = 0.75;
/// If nothing does, this share is enough.
const MUCH: f64 = 0.4;

impl Stats {
    /// One sentence that names the bottleneck, and the most that more cores could give. The wording
    /// may change. There is none if no stage has run.
    ///
    /// ```
    /// use dynpipe::{Pipe, Pipeline, layers};
    ///
    /// let square = Pipe::new(layers::map(|n: u64| n * n)).named("square");
    /// let control = Pipeline::new(square).run(0..1000, |results| {
    ///     results.for_each(drop);
    ///     results.control()
    /// })?;
    /// assert_eq!(&*control.stats().stages[1].name, "square");
    /// assert!(control.stats().diagnosis().is_some());
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn diagnosis(&self) -> Option<String> {
        let busiest = &self.stages.iter().max_by_key(|stage| stage.busy)?.name;
        let most_serial = self.stages.iter().max_by_key(|stage| stage.serial)?;
        if self.elapsed.is_zero() || self.serial.is_zero() {
            return None;
        }
        let share = |time: Duration| time.div_duration_f64(self.elapsed).min(1.0);
        let all_busy: Duration = self.workers.iter().map(|worker| worker.busy).sum();
        let used = share(all_busy / self.workers.len().max(1) as u32);
        let (mut serial, caller) = (share(self.serial), share(self.waiting_for_caller));

        let bottleneck = if serial < MOST && used >= MOST {
            format!(
                "The bottleneck is the number of cores: the workers are busy {}, mostly in \"{busiest}\"",
                of_the_time(used)
            )
        } else if caller >= MUCH && caller > share(most_serial.serial) {
            serial = serial.max(caller);
            format!("The bottleneck is the caller, for which the run waits {}", of_the_time(caller))
        } else if serial >= MUCH {
            format!(
                "The bottleneck is \"{}\", which works on one core {}",
                most_serial.name,
                of_the_time(share(most_serial.serial))
            )
        } else {
            format!(
                "No one stage is the bottleneck, yet the workers are busy only {}",
                of_the_time(used)
            )
        };
        Some(format!(
            "{bottleneck}; more cores could make it at most {:.1} times as fast.",
            1.0 / serial
        ))
    }
}

fn of_the_time(share: f64) -> String {
    format!("{:.0}% of the time", 100.0 * share)
}

#[cfg(test)]
mod tests {
    use super::super::{StageStats, WorkerStats};
    use super::*;

    /// A run of 100 ms on four workers, with a parallel stage and a serial one.
    fn diagnosis(parallel: u64, serial: u64, caller: u64) -> String {
        let [parallel, serial, caller] = [parallel, serial, caller].map(Duration::from_millis);
        let stages = vec![
            StageStats { name: "parse".into(), busy: parallel, ..StageStats::default() },
            StageStats { name: "sum".into(), busy: serial, serial, ..StageStats::default() },
        ];
        let workers = vec![WorkerStats { core: None, busy: (parallel + serial) / 4 }; 4];
        let elapsed = Duration::from_millis(100);
        let stats = Stats {
            stages,
            workers,
            elapsed,
            serial,
            waiting_for_caller: caller,
            ..Stats::default()
        };
        stats.diagnosis().unwrap()
    }

    #[test]
    fn each_bottleneck_is_named_with_its_bound() {
        for (found, cause, bound) in [
            (diagnosis(360, 20, 0), "busy 95% of the time, mostly in \"parse\"", "5.0"),
            (diagnosis(300, 90, 0), "is \"sum\", which works on one core 90%", "1.1"),
            (diagnosis(100, 50, 10), "is \"sum\", which works on one core 50%", "2.0"),
            (diagnosis(40, 5, 80), "the caller, for which the run waits 80%", "1.2"),
            (diagnosis(110, 10, 0), "busy only 30%", "10.0"),
        ] {
            assert!(
                found.contains(cause) && found.contains(&format!("at most {bound} times")),
                "{found}"
            );
        }
        assert_eq!(Stats::default().diagnosis(), None);
    }
}
