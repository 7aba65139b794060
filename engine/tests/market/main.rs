//! The feed handler of the examples, as a process that is killed and started again.

#![cfg(not(loom))]

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../examples/market.rs"]
mod market;
mod regions;

use std::path::Path;
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, fs, thread};

use dynpipe::{Config, Migration};
use fastrand::Rng;

const DIED_IN_UPGRADE: i32 = 77;

/// The service, as `FOLDER`, `REGIONS` and `SEED` describe it. With `DIE` it ends soon after an heir has begun to start.
#[test]
#[ignore = "the other tests run it as a process"]
fn service() {
    let Some(folder) = env::var_os("FOLDER") else { return };
    let number = |name| env::var(name).unwrap().parse::<u64>().unwrap();
    let (mut random, regions) = (Rng::with_seed(number("SEED")), number("REGIONS") as usize);
    let config = Config::new()
        .workers(random.usize(1..5))
        .batch_items([7, 100, 1024][random.usize(..3)])
        .migration(Migration::Forced { seed: random.u64(..) })
        .timeout(Duration::from_secs(120));
    let (runs, fatal_run) = (AtomicUsize::new(0), regions + random.usize(..regions));
    let delay = Duration::from_micros([0, 300, 3000, 10_000][random.usize(..4)]);
    let config = config.on_worker_start(move |worker| {
        if worker == 0 && runs.fetch_add(1, SeqCst) == fatal_run && env::var_os("DIE").is_some() {
            let dying = thread::spawn(move || {
                thread::sleep(delay);
                process::exit(DIED_IN_UPGRADE)
            });
            delay.is_zero().then(|| dying.join());
        }
    });
    [market::serve, regions::serve][regions - 1](folder.as_ref(), config).unwrap();
}

fn command(folder: &Path, regions: usize, seed: u64) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "service", "--ignored", "--nocapture"]).env("FOLDER", folder);
    command.env("REGIONS", regions.to_string()).env("SEED", seed.to_string());
    command
}

fn outputs(folder: &Path) -> [String; 3] {
    ["alerts", "archive", "dead"].map(|name| fs::read_to_string(folder.join(name)).unwrap())
}

/// Tells whether the service was still running by the time that its archive had this size.
fn kill_at(mut service: Child, folder: &Path, size: u64) -> bool {
    while fs::metadata(folder.join("archive")).map_or(0, |it| it.len()) < size {
        if let Some(status) = service.try_wait().unwrap() {
            assert!(status.success());
            return false;
        }
        thread::sleep(Duration::from_micros(200));
    }
    service.kill().unwrap();
    !service.wait().unwrap().success()
}

fn survives_kills(regions: usize) {
    let unbroken = tempfile::tempdir().unwrap();
    let said = command(unbroken.path(), regions, 0).output().unwrap();
    let text = String::from_utf8_lossy(&said.stdout);
    assert!(
        text.contains("version 2 could not start") && text.contains("upgrade to 3: Ok"),
        "{said:?}"
    );
    let expected = outputs(unbroken.path());
    assert!(said.status.success() && expected.iter().all(|it| it.lines().count() > 50));

    let (mut kills, mut deaths) = (0, 0);
    for seed in 0..env::var("KILL_SEEDS").map_or(6, |it| it.parse().unwrap()) {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let mut sizes = [0; 4].map(|_| random.u64(..expected[1].len() as u64));
        sizes.sort();
        let mut service = || {
            let mut command = command(folder.path(), regions, random.u64(..));
            command.stdout(Stdio::null());
            command
        };
        for (round, size) in sizes.into_iter().enumerate() {
            if round == 1 {
                let code = service().env("DIE", "").status().unwrap().code();
                assert!(matches!(code, Some(0 | DIED_IN_UPGRADE)), "seed {seed}");
                deaths += usize::from(code != Some(0));
            }
            kills += usize::from(kill_at(service().spawn().unwrap(), folder.path(), size));
        }
        assert!(service().status().unwrap().success(), "seed {seed}");
        assert!(outputs(folder.path()) == expected, "seed {seed}");
    }
    assert!(kills > 0 && deaths > 0, "{kills} kills, and {deaths} deaths in an upgrade");
}

#[test]
fn its_three_outputs_are_those_of_an_unbroken_run() {
    survives_kills(1);
}

#[test]
fn so_are_they_across_two_regions() {
    survives_kills(2);
}
