//! Threads, cores, waiting, statistics, and several pipelines side by side.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::thread;

use dynpipe::{Config, ErrorKind, Migration, Pipeline, Place, TraceKind, Waiting};

use crate::probe::{FILTERS, Parcel, Probe, Trap};
use crate::support::{Ledger, config, eventually, schedule, stage};

fn assert_runs(config: Config) {
    let pipeline = stage(|n| n + 1).then(stage(|n| n * 2)).config(config);
    assert!(pipeline.drive(0..300, |results| results.eq((1..=300).map(|n| n * 2))).unwrap());
}

#[test]
fn every_way_of_waiting_works() {
    for waiting in [Waiting::Adaptive, Waiting::Spin, Waiting::Park] {
        assert_runs(config().workers(3).batch_items(16).ring_slots(2).waiting(waiting));
    }
}

#[test]
fn pipelines_share_a_process_and_fail_alone() {
    let (doomed, mut receiver) = stage(|n| n).start().unwrap();
    thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || assert_runs(schedule(seed).pin(true)));
        }
        drop(doomed);
    });
    assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn named_workers_run_the_hook_before_any_item() {
    let started = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&started);
    let config = config().workers(3).thread_name("mill").on_worker_start(move |worker| {
        log.lock().unwrap().push(format!("{worker} is {}", thread::current().name().unwrap()));
    });
    let hooks_run = stage(|_| started.lock().unwrap().len() as u64).config(config);
    assert_eq!(hooks_run.collect::<Vec<_>>(0..1).unwrap(), [3]);
    let mut started = started.lock().unwrap();
    started.sort();
    assert_eq!(*started, ["0 is mill-0", "1 is mill-1", "2 is mill-2"]);
}

/// Recurses until the stack has grown by so many bytes from `top`.
fn use_stack(top: &u8, bytes: usize) -> u64 {
    let frame = black_box([1u8; 4096]);
    let used = frame.as_ptr().addr().abs_diff(std::ptr::from_ref(top).addr());
    if used < bytes { use_stack(top, bytes) * u64::from(black_box(&frame)[0]) } else { 1 }
}

#[test]
fn a_stage_has_the_stack_that_is_set() {
    for (config, bytes) in [(config(), 7 << 20), (config().stack_bytes(32 << 20), 31 << 20)] {
        let deep = || stage(move |n| use_stack(&black_box(n as u8), bytes)).config(config.clone());
        assert_eq!(deep().collect::<Vec<_>>(0..1).unwrap(), [1]);
        let (mut sender, mut receiver) = deep().start().unwrap();
        sender.send(0).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(1));
    }
    assert_runs(config().stack_bytes(256 << 10));
}

#[test]
fn a_bad_setting_fails_before_an_item_is_taken() {
    let cases = [
        (config().cores([1023]), "core 1023 does not exist"),
        (config().cores([usize::MAX]), "does not exist"),
        (config().cores([]), "the list of cores is empty"),
        (config().workers(0), "the number of workers"),
        (config().workers(513), "the number of workers"),
        (config().batch_items(0), "at least 1"),
        (config().batch_bytes(0), "at least 1"),
        (config().ring_slots(0), "at least 1"),
        (config().ring_slots(usize::MAX), "at most"),
        (config().stack_bytes(8192), "stack_bytes must be from"),
        (config().stack_bytes(usize::MAX), "stack_bytes must be from"),
        (config().thread_name("a\0b"), "NUL"),
    ];
    for (config, expected) in cases {
        let mut source = 0..10;
        let error = stage(|n| n).config(config).collect::<Vec<_>>(&mut source).unwrap_err();
        assert_eq!((error.kind(), source), (ErrorKind::Setup, 0..10));
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn statistics_are_live_and_outlast_the_run() {
    let ledger = Ledger::default();
    let config = config().workers(2).migration(Migration::Off).trace(true);
    let pipeline = Pipeline::new(Probe::new(Trap::NONE, &ledger)).config(config);
    let (mut sender, mut receiver) = pipeline.layout([Place::new(0, 0)]).start().unwrap();
    let control = sender.control();
    for value in 0..FILTERS {
        sender.send(Parcel::new(value, Trap::NONE, &ledger)).unwrap();
        eventually("the spawn is counted", || control.stats().filters_alive == value + 1);
    }
    sender.finish();
    assert_eq!(receiver.iter().flatten().count() as u64, 2 * FILTERS);
    drop(receiver);

    let stats = control.stats();
    assert_eq!(
        (stats.filters_spawned, stats.filters_peak, stats.filters_alive),
        (FILTERS, FILTERS, 0)
    );
    assert_eq!(
        stats.workers.iter().map(|worker| worker.busy.is_zero()).collect::<Vec<_>>(),
        [true, false]
    );
    let spawned = control.trace().into_iter().map(|event| match event.kind {
        TraceKind::Ran { spawned, .. } if event.worker == 1 => spawned,
        _ => panic!("the layout was not kept: {event:?}"),
    });
    assert_eq!(spawned.sum::<u64>(), FILTERS);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::path::PathBuf;
    use std::process::Command;
    use std::time::Duration;
    use std::{env, fs};

    use dynpipe::Warning;

    use super::*;

    fn status(thread: impl Into<PathBuf>, field: &str) -> String {
        let status = fs::read_to_string(thread.into().join("status")).unwrap();
        status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().into()
    }

    fn own_cores() -> String {
        status("/proc/thread-self", "Cpus_allowed_list:")
    }

    fn first_core() -> usize {
        Config::parse_cores(&own_cores()).unwrap()[0]
    }

    /// The core of each worker, as the statistics give it and the system confirms, and the warnings.
    fn placement(config: Config) -> (Vec<Option<usize>>, Vec<Warning>) {
        let masks = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&masks);
        let config =
            config.on_worker_start(move |worker| log.lock().unwrap().push((worker, own_cores())));
        let stats = stage(|n| n).config(config).run(0..1, |it| it.control().stats()).unwrap();
        let cores: Vec<_> = stats.workers.iter().map(|worker| worker.core).collect();
        for (worker, mask) in masks.lock().unwrap().iter() {
            assert_eq!(*mask, cores[*worker].map_or_else(own_cores, |core| core.to_string()));
        }
        (cores, stats.warnings)
    }

    #[test]
    fn a_pinned_thread_spreads_its_workers_over_the_cores_of_the_process() {
        let all = Config::parse_cores(&own_cores()).unwrap();
        let (workers, id) = (all.len(), all[0]);
        let expected: Vec<_> = all.into_iter().map(Some).collect();
        let pinned = thread::spawn(move || {
            assert!(core_affinity::set_for_current(core_affinity::CoreId { id }));
            for config in [config().pin(true), config().pin_if_full()] {
                assert_eq!(config.clone().workers(workers).parallelism(), workers);
                let (mut cores, warnings) = placement(config.clone().workers(workers));
                cores.sort();
                assert_eq!((&cores, warnings), (&expected, vec![]));
                assert_eq!(placement(config), (vec![Some(id)], vec![]));
            }
            assert_eq!(config().workers(workers + 1).pin_if_full().parallelism(), 1);
            assert_eq!(own_cores(), id.to_string());
        });
        pinned.join().unwrap();
    }

    #[test]
    fn a_pipeline_that_a_pinned_worker_starts_has_the_cores_of_that_team() {
        let all = Config::parse_cores(&own_cores()).unwrap();
        for team in [&all[..], &all[all.len() - 1..]] {
            let nested = dynpipe::input().map(|()| placement(config()).0);
            let found = nested.config(config().cores(team.to_vec())).run([()], |it| it.next());
            let mut cores = Vec::from_iter(found.unwrap().unwrap().into_iter().flatten());
            cores.sort();
            assert_eq!(cores, team);
        }
    }

    #[test]
    fn workers_that_share_a_named_core_are_reported() {
        let core = first_core();
        let shared = (vec![Some(core); 2], vec![Warning::WorkersShareCores]);
        assert_eq!(placement(config().cores([core]).workers(2)), shared);
    }

    #[test]
    fn workers_are_pinned_and_the_caller_is_not() {
        let (before, core) = (own_cores(), first_core());
        let pinned_to = stage(|_| own_cores().parse().unwrap()).config(config().cores([core]));
        let found = pinned_to.run(0..1, |results| (results.next(), results.control().stats()));
        let (found, stats) = found.unwrap();
        assert_eq!((found, stats.workers[0].core), (Some(core as u64), Some(core)));
        assert_eq!(own_cores(), before);
    }

    #[test]
    fn an_idle_pipeline_sleeps() {
        let threads = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&threads);
        let config = Config::new().workers(2).on_worker_start(move |_| {
            log.lock().unwrap().push(fs::canonicalize("/proc/thread-self").unwrap());
        });
        let (mut sender, mut receiver) =
            stage(|n| n).then(stage(|n| n)).config(config).start().unwrap();
        sender.send(1).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(1));
        for thread in threads.lock().unwrap().iter() {
            let look = || ["State:", "voluntary_ctxt_switches:"].map(|field| status(thread, field));
            eventually("a worker sleeps without a break", || {
                let before = look();
                thread::sleep(Duration::from_millis(100));
                before[0].starts_with('S') && look() == before
            });
        }
    }

    #[test]
    fn one_core_is_enough() {
        let child = Command::new("taskset")
            .args(["--cpu-list", &first_core().to_string()])
            .arg(env::current_exe().unwrap())
            .args(["--ignored", "--exact", "settings::linux::on_one_core"])
            .output()
            .expect("taskset is installed");
        let printed = String::from_utf8_lossy(&child.stdout);
        assert!(child.status.success() && printed.contains("1 passed"), "{printed}");
    }

    #[test]
    #[ignore = "`one_core_is_enough` runs it under taskset"]
    fn on_one_core() {
        assert_eq!(Config::new().parallelism(), 1);
        let shared = (vec![Some(first_core()); 2], vec![Warning::WorkersShareCores]);
        assert_eq!(placement(config().workers(2).pin(true)), shared);
        assert_eq!(placement(config().workers(2).pin_if_full()), (vec![None; 2], vec![]));
        assert_runs(config());
        assert_runs(config().workers(4).waiting(Waiting::Spin));
        (0..10).for_each(|seed| assert_runs(schedule(seed).pin(seed < 5)));
    }
}
