//! A turn ends on time when items suddenly become costly, so a result does not wait for its batch.

use std::thread;
use std::time::Duration;

use dynpipe::{Context, Filter, Outcome, Pipe, Pipeline, Spawner, Step, layers};

use crate::support::{Counter, config, par_stage, stage};

const FREE: u64 = 0;
const COSTLY: u64 = 1;

type Work<'a> = &'a (dyn Fn(u64) -> u64 + Sync);

fn check(make: for<'a> fn(Work<'a>) -> Pipeline<'a, u64, u64>) {
    for workers in [1, 2] {
        let begun = Counter::default();
        let work = |item| {
            if item == COSTLY {
                begun.add();
                thread::sleep(Duration::from_millis(1));
            }
            item
        };
        let pipeline = make(&work).config(config().workers(workers));
        let ending = pipeline.scope(|mut sender, mut receiver| {
            thread::scope(|scope| {
                scope.spawn(|| sender.send_batch(&mut vec![FREE; 100_000]).unwrap());
                assert_eq!(receiver.iter().take(100_000).flatten().count(), 100_000);
            });
            let mut items = vec![COSTLY; 1000];
            items[0] = FREE;
            thread::scope(|scope| {
                // The link may be shorter than the batch, so this may block until the cancel.
                scope.spawn(|| sender.send_batch(&mut items));
                let first = (receiver.recv().unwrap(), begun.get());
                receiver.control().cancel();
                first
            })
        });
        let (first, begun) = ending.unwrap();
        assert_eq!(first, Some(FREE));
        assert!(
            begun < 300,
            "the free result waited for {begun} costly items on {workers} workers"
        );
    }
}

#[test]
fn in_a_map() {
    check(|work| stage(work));
}

#[test]
fn in_a_parallel_map() {
    check(|work| par_stage(work));
}

#[test]
fn in_a_filter() {
    struct Works<'a>(Work<'a>);
    impl Filter for Works<'_> {
        type Item = u64;
        type Out = u64;
        fn item(&mut self, item: u64, cx: &mut Context<Self>) -> Outcome {
            cx.pass(self.0(item));
            Ok(Step::Next)
        }
    }
    check(|work| {
        let last = layers::generator(|item, cx: &mut Spawner<Works<'_>>| {
            cx.emit(item);
            Ok(Step::Next)
        });
        Pipe::new(last).with_filters([Works(work)]).into()
    });
}
