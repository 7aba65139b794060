//! What a burst allocates, with and without `preallocate`.

use std::thread;

use dynpipe::{Pipeline, layers};

use crate::allocator::{bytes_allocated, count_this_thread, peak_of};
use crate::{Command, MILLION, config, members, stall};

/// Checks what the workers allocate while every link fills up, and is then drained.
fn check<T: Send + 'static>(
    workers: usize,
    chain: fn() -> Pipeline<'static, T, u64>,
    item: fn(u64) -> T,
) {
    let [lazy, eager] = [false, true].map(|preallocate| {
        let config = config().workers(workers).preallocate(preallocate);
        let pipeline = chain().config(config.on_worker_start(|_| count_this_thread(true)));
        let mut bytes = 0;
        peak_of(|| {
            let (mut sender, mut receiver) = pipeline.start().unwrap();
            sender.beacon().unwrap();
            receiver.recv_token().unwrap();
            let (before, sent) = (bytes_allocated(), stall(&mut sender, 10 * MILLION, item));
            thread::spawn(move || {
                (sent..sent + 100_000).for_each(|n| sender.send(item(n)).unwrap());
                sender.finish();
            });
            assert!(receiver.iter().map(Result::unwrap).count() as u64 >= sent + 99_000);
            bytes = bytes_allocated() - before;
        });
        bytes
    });
    // What is left is the keys, and the scheduler's own records.
    assert!(eager < lazy / 20, "{workers} workers: {eager} bytes against {lazy}");
}

#[test]
fn a_burst_allocates_no_batch_in_a_pipe_of_filters() {
    check(1, || members(4), Command::Echo);
}

#[test]
fn nor_in_function_and_keyed_stages() {
    let chain = || {
        let timed = dynpipe::input::<u64>().map(|n| n + 1).watermarks(|n| *n as i64 / 4, 0);
        let sums =
            timed.key_by(|n| n % 50).scan(0, |_, sum, n| Some(n + std::mem::replace(sum, n)));
        sums.map(|n| n / 2).then(layers::map(|n: u64| n))
    };
    [1, 2, 4].into_iter().for_each(|workers| check(workers, chain, |n| n));
}
