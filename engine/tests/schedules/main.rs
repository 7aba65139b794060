//! The engine against the reference interpreter, over random programs and random schedules.

mod case;
mod host;
mod keyed;
mod methods;
mod program;
mod recovery;
mod stages;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use case::{Case, Failure};
use dynpipe::Sender;
use fastrand::Rng;
use host::Host;
use stages::Shape;

/// Gives the number of migrations.
fn check_source(case: &Case, host: &Host) -> u64 {
    let (output, migrations) = host.pull(case);
    case.compare(&output, &case.expected());
    migrations
}

fn check_sender(case: &Case, host: &Host) {
    let output = host.push_and_pull(case, case.build().0, &case.input, Sender::finish);
    case.compare(&output, &case.expected());
}

fn check_cut(case: &Case, host: &Host) {
    let (before, after) = case.input.split_at(Rng::with_seed(case.seed).usize(..=case.input.len()));
    let ((chain, restart), mut expected) = (case.build(), case.expected());
    let mut output = host.push_and_pull(case, chain, before, Sender::cut);
    if output.1.is_none() {
        let (tokens, failure) = host.push_and_pull(case, restart(), after, Sender::finish);
        output.0.extend(tokens);
        output.1 = failure;
        // Filters are numbered afresh after a cut.
        output.1.iter_mut().chain(&mut expected.1).for_each(Failure::forget_filter_number);
    }
    case.compare(&output, &expected);
}

/// Runs four cases at once on one pool, and gives them.
fn check_crowd(seed: u64) -> ([Case; 4], Host) {
    let cases = [0, 1, 2, 3].map(|nth| Case::new(4 * seed + nth, seed % 4 < 2, nth >= 2));
    let host = Host::pool(&cases[0]);
    thread::scope(|scope| {
        scope.spawn(|| check_source(&cases[0], &host));
        scope.spawn(|| check_source(&cases[1], &host));
        scope.spawn(|| check_sender(&cases[2], &host));
        check_sender(&cases[3], &host);
    });
    (cases, host)
}

fn alone<R>(seed: u64, keyed: bool, with_marks: bool, check: fn(&Case, &Host) -> R) -> R {
    let case = Case::new(seed, keyed, with_marks);
    check(&case, &Host::random(&case))
}

#[test]
fn a_source_without_keys() {
    let migrations: u64 = (0..300).map(|seed| alone(seed, false, false, check_source)).sum();
    assert!(migrations > 1000, "only {migrations} migrations were forced");
}

#[test]
fn a_source_with_keys() {
    let migrations: u64 = (1000..1300).map(|seed| alone(seed, true, false, check_source)).sum();
    assert!(migrations > 1000, "only {migrations} migrations were forced");
}

#[test]
fn a_sender_with_marks() {
    (2000..2300).for_each(|seed| alone(seed, seed % 4 < 2, true, check_sender));
}

#[test]
fn a_cut_and_a_restart_change_nothing() {
    (3000..3300).for_each(|seed| alone(seed, seed % 4 < 2, true, check_cut));
}

#[test]
fn cases_that_share_a_pool() {
    (4000..4025).for_each(|seed| drop(check_crowd(seed)));
}

/// How many cases of each kind have run. One case is of several kinds.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, u64>);

impl Tally {
    fn count(&mut self, check: &'static str, case: &Case, host: &Host) {
        let has = |is: fn(Shape) -> bool| case.recipes.iter().any(|recipe| is(recipe.shape));
        let place = match host {
            Host::OwnThreads => "on their own threads",
            Host::Pool(_) => "on a pool",
            Host::NoThreads if check == "from a source" => "on the calling thread",
            Host::NoThreads => "on a stepper",
        };
        let has_threads = !matches!(host, Host::NoThreads);
        let kinds = [
            ("cases", true),
            (check, true),
            (place, true),
            ("with a plain pipe", has(|shape| matches!(shape, Shape::Pipe))),
            ("with a parallel map", has(|shape| matches!(shape, Shape::ParMap))),
            ("with a partition", has(|shape| matches!(shape, Shape::Partition { .. }))),
            ("with a keyed layer", has(|shape| matches!(shape, Shape::Keyed { .. }))),
            ("with 16 or 64 workers", has_threads && case.workers >= 16),
        ];
        for (kind, holds) in kinds {
            *self.0.entry(kind).or_default() += u64::from(holds);
        }
    }
}

#[test]
#[ignore = "runs for SOAK_SECONDS, ten minutes by default"]
fn soak() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(600, |text| text.parse().unwrap());
    let (began, mut tally, mut migrations) = (Instant::now(), Tally::default(), 0);
    for seed in (1_000_000..).take_while(|_| began.elapsed() < Duration::from_secs(seconds)) {
        let [plain, marked] = [false, true].map(|marks| Case::new(seed, seed % 4 < 2, marks));
        let host = Host::random(&plain);
        migrations += check_source(&plain, &host);
        tally.count("from a source", &plain, &host);
        check_sender(&marked, &host);
        tally.count("from a sender", &marked, &host);
        check_cut(&marked, &host);
        tally.count("cut and restarted", &marked, &host);
        methods::check(seed);
        *tally.0.entry("of the methods").or_default() += 1;
        if seed.is_multiple_of(4) {
            let restores = recovery::check(&marked, 1 + seed as usize / 4 % 3);
            *tally.0.entry("restored from a checkpoint").or_default() += restores as u64;
        }
        if seed.is_multiple_of(16) {
            let (cases, host) = check_crowd(seed);
            cases.iter().for_each(|case| tally.count("four at once", case, &host));
        }
    }
    tally.0.iter().for_each(|(kind, count)| println!("{count:>9} {kind}"));
    println!("{migrations:>9} migrations in the cases from a source");
}
