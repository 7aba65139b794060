//! Pipelines that share the workers of a pool.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use dynpipe::{Error, ErrorKind, Pipeline, Pool, layers};

use crate::support::{Counter, Ledger, boom, config, eventually, keyed_stage, par_stage, stage};

fn pool(workers: usize) -> Pool<'static> {
    Pool::new(config().workers(workers)).unwrap()
}

#[track_caller]
fn assert_usable(pool: &Pool<'_>) {
    let chain = par_stage(|n| n + 1).then(keyed_stage(3, |n| n + 1)).on(pool);
    assert!(chain.run(0..100, |all| all.eq(2..102)).unwrap());
}

/// A chain of every kind of stage, each of which is on the ledger.
fn on_ledger(ledger: &Ledger) -> Pipeline<'static, u64, u64> {
    let entry = Arc::new(ledger.entry());
    let pass = move |n| {
        let _held = &entry;
        n
    };
    stage(pass.clone()).then(par_stage(pass.clone())).then(keyed_stage(3, pass))
}

fn kind<T>(ending: Result<T, Error>) -> Option<ErrorKind> {
    ending.err().map(|error| error.kind())
}

#[test]
fn a_bad_ending_spares_the_other_pipelines() {
    for pool in [pool(1), pool(3)] {
        let (mut sender, mut receiver) = par_stage(|n| n).on(&pool).start().unwrap();
        let mut check = |ending: Result<usize, Error>, expected| {
            assert_eq!(kind(ending), Some(expected));
            sender.send(7).unwrap();
            assert_eq!(receiver.recv().unwrap(), Some(7));
            assert_usable(&pool);
        };
        let panics = par_stage(|n| if n == 50 { boom() } else { n });
        check(panics.on(&pool).run(0.., |all| all.count()), ErrorKind::Panicked);

        let fails = Pipeline::new(layers::try_map(u8::try_from));
        check(fails.on(&pool).run(0u64.., |all| all.count()), ErrorKind::Failed);

        let cancelled = stage(|n| n).on(&pool).run(0.., |all| {
            all.nth(50);
            all.control().cancel();
            all.count()
        });
        check(cancelled, ErrorKind::Cancelled);

        let hasty = stage(|n| n).config(config().timeout(Duration::from_millis(10)));
        check(hasty.on(&pool).run(0.., |all| all.count()), ErrorKind::TimedOut);
    }
}

#[test]
fn an_endless_pipeline_starves_no_other() {
    for pool in [pool(1), pool(2)] {
        let calls = Arc::new(Counter::default());
        let counted = Arc::clone(&calls);
        // It has no results, so it never waits for its consumer.
        let busy = Pipeline::new(layers::sink(move |_: u64| counted.add())).on(&pool);
        let ending = busy.run(0.., |_| {
            for _ in 0..5 {
                let before = calls.get();
                eventually("the busy pipeline works", || calls.get() > before);
                assert_usable(&pool);
            }
        });
        ending.unwrap();
    }
}

#[test]
fn runs_start_no_threads() {
    let started = Arc::new(Counter::default());
    let counted = Arc::clone(&started);
    let hooked = config().workers(3).thread_name("pooled").on_worker_start(move |_| counted.add());
    let pool = Pool::new(hooked).unwrap();
    let is_pooled = |()| thread::current().name().is_some_and(|name| name.starts_with("pooled"));
    for _ in 0..100 {
        // With no configuration of its own, any thread that it started would call the hook.
        let pipeline = Pipeline::new(layers::par_map(is_pooled)).on(&pool);
        assert_eq!(pipeline.collect::<Vec<_>>([(); 5]).unwrap(), [true; 5]);
    }
    drop(pool);
    assert_eq!(started.get(), 3);
}

#[test]
fn the_stages_of_a_scoped_pool_may_borrow() {
    let (table, mut seen) = (vec![10, 20, 30], Vec::new());
    let record = layers::sink(|n| seen.push(n));
    let chain = par_stage(|n| table[n as usize]).then(record);
    let ending = Pool::scope(config().workers(2), |pool| chain.on(pool).collect::<()>([2, 0, 1]));
    ending.unwrap().unwrap();
    assert_eq!(seen, [30, 10, 20]);
}

#[test]
fn dropping_the_pool_cancels_its_pipelines() {
    let ledger = Ledger::default();
    let pool = Pool::new(ledger.watch(config().workers(2))).unwrap();
    let mut runs = [(); 3].map(|()| on_ledger(&ledger).on(&pool).start().unwrap());
    runs[0].0.send(1).unwrap();
    assert_eq!(runs[0].1.recv().unwrap(), Some(1));
    drop(pool);
    ledger.assert_clear("the pool is gone");
    for (sender, receiver) in &mut runs {
        assert_eq!(kind(receiver.recv()), Some(ErrorKind::Cancelled));
        assert!(sender.send(2).is_err());
    }
}

#[test]
fn a_run_on_a_dropped_pool_ends_with_an_error() {
    let (ledger, pool) = (Ledger::default(), pool(2));
    let [collected, driven, started] = [(); 3].map(|()| on_ledger(&ledger).on(&pool));
    drop(pool);
    assert_eq!(kind(collected.collect::<Vec<_>>(0..9)), Some(ErrorKind::Cancelled));
    assert_eq!(kind(driven.drive(0..9, |all| all.count())), Some(ErrorKind::Cancelled));
    let ending = started.start().and_then(|(_sender, mut receiver)| receiver.recv());
    assert_eq!(kind(ending), Some(ErrorKind::Cancelled));
    ledger.assert_clear("the pool was gone");
}

#[test]
fn stages_are_dropped_with_their_run() {
    let (ledger, pool) = (Ledger::default(), pool(3));
    for round in 0..50 {
        on_ledger(&ledger).on(&pool).collect::<Vec<_>>(0..round).unwrap();
        ledger.assert_clear("collected");
        on_ledger(&ledger).on(&pool).run(0.., |all| all.nth(round as usize)).unwrap();
        ledger.assert_clear("left early");
        let (mut sender, receiver) = on_ledger(&ledger).on(&pool).start().unwrap();
        sender.send_batch(&mut (0..round % 4).collect()).unwrap();
        drop(receiver);
        ledger.assert_clear("the receiver was dropped");
    }
}

#[test]
fn a_stage_cannot_start_a_pipeline_on_its_own_pool() {
    let pool = pool(2);
    let nested =
        layers::map(|inner: Pipeline<'static, u64, u64>| kind(inner.collect::<Vec<_>>([1])));
    let inners = [stage(|n| n).on(&pool), stage(|n| n).on_calling_thread()];
    let kinds: Vec<_> = Pipeline::new(nested).on(&pool).collect(inners).unwrap();
    assert_eq!(kinds, [Some(ErrorKind::Setup), None]);
}
