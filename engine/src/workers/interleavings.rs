//! Whole runs under the model checker, which `.ci/loom` starts. A lost wake-up shows as a deadlock.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use loom::{explore, stop_exploring};

use super::inbox::Inbox;
use crate::balance::plan::Plan;
use crate::{
    Config, Context, ErrorKind, Filter, Generator, Migration, Outcome, Pipe, Pipeline, Place, Pool,
    Receiver, Sender, Spawner, Stage, Step, Waiting, layers,
};

/// Appends its digit to each number, so that a result spells out the filters that it passed.
struct Digit(u32, #[expect(dead_code)] Alive);

impl Filter for Digit {
    type Item = u32;
    type Out = u32;

    fn item(&mut self, number: u32, cx: &mut Context<Self>) -> Outcome {
        cx.pass(number.checked_mul(10).ok_or("too large")? + self.0);
        Ok(Step::Next)
    }
}

struct Echo;

impl Generator for Echo {
    type Filter = Digit;

    fn item(&mut self, number: u32, cx: &mut Spawner<Digit>) -> Outcome {
        cx.emit(number);
        Ok(Step::Next)
    }
}

type Alive = Arc<()>;

/// Filters 1 and 2.
fn pipe(alive: &Alive) -> Pipe<Echo> {
    Pipe::new(Echo).with_filters([1, 2].map(|digit| Digit(digit, Arc::clone(alive))))
}

/// Links hold one item.
fn config(workers: usize) -> Config {
    let config = Config::new().workers(workers).batch_items(1).ring_slots(1);
    config.waiting(Waiting::Park).migration(Migration::Off)
}

/// A second worker begins with the second filter.
fn start(pipe: Pipe<Echo>, workers: usize) -> (Sender<u32>, Receiver<u32>) {
    let layout = (workers > 1).then(|| Place::new(0, 1));
    Pipeline::new(pipe).config(config(workers)).layout(layout).start().unwrap()
}

/// Runs `test` on every schedule with up to so many preemptions. No filter may outlive it.
///
/// Schedules vary only between `explore` and `stop_exploring`, since those of a run's start, its
/// work and its shutdown would multiply.
fn check(preemptions: usize, test: fn(&Alive)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 10_000;
    model.expect_explicit_explore = true;
    let executions = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&executions);
    model.check(move || {
        counter.fetch_add(1, Relaxed);
        let alive = Alive::default();
        test(&alive);
        assert_eq!(Arc::strong_count(&alive), 1);
    });
    println!("{} executions", executions.load(Relaxed));
    assert!(executions.load(Relaxed) > 1);
}

/// Does what the balancer does with a new plan.
fn replan(sender: &Sender<u32>, epoch: usize, second_worker_from: Option<Place>) {
    let mut plan = Plan::contiguous(second_worker_from, 0..2);
    plan.epoch = epoch;
    sender.control().0.publish(&Arc::new(plan));
}

#[test]
fn a_run_starts_and_shuts_down() {
    check(1, |alive| {
        explore();
        start(pipe(alive), 1);
    });
}

#[test]
fn a_lone_item_wakes_the_worker_and_then_the_receiver() {
    check(3, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 1);
        explore();
        sender.send(7).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(712));
    });
}

#[test]
fn room_wakes_the_sender_and_the_worker() {
    check(2, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 1);
        sender.send(7).unwrap();
        sender.send(8).unwrap();
        explore();
        sender.send(9).unwrap();
        assert!(receiver.iter().take(2).map(Result::unwrap).eq([712, 812]));
        stop_exploring();
    });
}

#[test]
fn a_checkpoint_that_is_read_wakes_the_sender_of_a_third() {
    check(2, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive).stateless(), 1);
        (0..2).for_each(|_| sender.checkpoint([]).unwrap());
        let reader = loom::thread::spawn(move || receiver.recv_token().map(|_| receiver));
        explore();
        sender.checkpoint([]).unwrap();
        stop_exploring();
        drop(reader.join().unwrap());
    });
}

#[test]
fn the_end_is_not_overtaken_by_the_halt_after_it() {
    check(3, |alive| {
        let (sender, mut receiver) = start(pipe(alive), 1);
        explore();
        sender.finish();
        assert_eq!(receiver.recv().unwrap(), None);
    });
}

#[test]
fn nor_is_a_failure() {
    check(3, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 1);
        explore();
        sender.send(u32::MAX).unwrap();
        let stage = receiver.recv().unwrap_err().stage();
        assert_eq!(stage, Some(Stage::Filter { pipe: 0, number: 0 }));
    });
}

#[test]
fn wake_ups_follow_a_segment_that_moves_and_joins() {
    check(1, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 2);
        explore();
        replan(&sender, 1, Some(Place::new(0, 0)));
        sender.send(7).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(712));
        stop_exploring();
    });
}

/// The first plan joins the two segments, and the second splits them again.
#[test]
fn two_plans_in_a_row_settle() {
    check(1, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 2);
        explore();
        replan(&sender, 1, Some(Place::new(0, 0)));
        replan(&sender, 2, Some(Place::new(0, 1)));
        sender.send(7).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(712));
        stop_exploring();
    });
}

/// As if the publisher had lost its core after reaching one worker. The other must learn the plan
/// from the segment that it is sent, or the two would pass that segment back and forth for ever.
#[test]
fn a_plan_that_is_half_published_causes_no_livelock() {
    check(1, |alive| {
        let (mut sender, mut receiver) = start(pipe(alive), 2);
        let (run, mut plan) = (sender.control().0, Plan::contiguous([Place::new(0, 0)], 0..2));
        plan.epoch = 1;
        explore();
        run.plans[0].put(Arc::new(plan));
        sender.send(7).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(712));
        sender.send(8).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(812));
        stop_exploring();
    });
}

fn start_parallel_map(alive: &Alive) -> (Sender<u32>, Receiver<u32>) {
    let alive = Arc::clone(alive);
    let double = layers::par_map_with(move || Arc::clone(&alive), |_, number: u32| 2 * number);
    Pipeline::new(double).config(config(2)).start().unwrap()
}

#[test]
fn a_parallel_map_starts_a_lane_on_another_worker() {
    check(1, |alive| {
        let (mut sender, mut receiver) = start_parallel_map(alive);
        explore();
        sender.send(1).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(2));
        stop_exploring();
    });
}

#[test]
fn a_parallel_map_keeps_the_order_and_ends_its_lanes() {
    check(0, |alive| {
        let (mut sender, mut receiver) = start_parallel_map(alive);
        sender.send(1).unwrap();
        sender.send(2).unwrap();
        sender.finish();
        explore();
        assert!(receiver.iter().map(Result::unwrap).eq([2, 4]));
        stop_exploring();
    });
}

fn start_partition(alive: &Alive) -> (Sender<u32>, Receiver<u32>) {
    let by_parity = layers::partition(2, |number| u64::from(*number), |_| pipe(alive));
    Pipeline::new(by_parity).config(config(2)).start().unwrap()
}

#[test]
fn a_partition_wakes_a_lane_on_another_worker() {
    check(1, |alive| {
        let (mut sender, mut receiver) = start_partition(alive);
        explore();
        sender.send(8).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(812));
        stop_exploring();
    });
}

#[test]
fn a_partition_merges_its_lanes_in_order() {
    check(0, |alive| {
        let (mut sender, mut receiver) = start_partition(alive);
        explore();
        sender.send(8).unwrap();
        sender.send(7).unwrap();
        assert!(receiver.iter().take(2).map(Result::unwrap).eq([812, 712]));
        stop_exploring();
    });
}

#[test]
fn keyed_lanes_run_their_shards_and_retire() {
    check(0, |alive| {
        let sums = |_| {
            layers::keyed((Arc::clone(alive), 0), |_: &u32, (_, sum), amount: u32| {
                *sum += amount;
                Some(*sum)
            })
        };
        let by_parity = layers::partition(2, |(key, _): &(u32, u32)| u64::from(*key), sums);
        let (mut sender, mut receiver) =
            Pipeline::new(by_parity).config(config(2)).start().unwrap();
        sender.send((0, 1)).unwrap();
        sender.send((0, 2)).unwrap();
        sender.finish();
        explore();
        assert!(receiver.iter().map(Result::unwrap).eq([1, 3]));
        stop_exploring();
    });
}

#[test]
fn a_pool_ends_one_pipeline_and_starts_the_next() {
    check(1, |alive| {
        let pool = Pool::new(config(1)).unwrap();
        let first = Pipeline::new(pipe(alive)).on(&pool).start().unwrap();
        explore();
        let (mut sender, mut receiver) = Pipeline::new(pipe(alive)).on(&pool).start().unwrap();
        drop(first);
        assert_eq!(Arc::strong_count(alive), 3, "only the second pipeline's filters are left");
        sender.send(7).unwrap();
        assert_eq!(receiver.recv().unwrap(), Some(712));
        drop(receiver);
        stop_exploring();
    });
}

#[test]
fn a_pool_that_is_dropped_strands_no_pipeline() {
    check(2, |alive| {
        let pool = Pool::new(config(1)).unwrap();
        let pipeline = Pipeline::new(pipe(alive)).on(&pool);
        explore();
        let owner = loom::thread::spawn(move || drop(pool));
        let (_sender, mut receiver) = pipeline.start().unwrap();
        assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::Cancelled);
        drop(receiver);
        owner.join().unwrap();
    });
}

#[test]
fn an_inbox_loses_nothing_between_two_pushers() {
    check(3, |_| {
        let inbox = Arc::new(Inbox::default());
        inbox.push(0);
        explore();
        let pushers = [1, 2].map(|value| {
            let inbox = Arc::clone(&inbox);
            loom::thread::spawn(move || inbox.push(value))
        });
        let mut taken = inbox.take_news();
        pushers.into_iter().for_each(|pusher| pusher.join().unwrap());
        taken.extend(inbox.take_news());
        taken.sort_unstable();
        assert_eq!(taken, [0, 1, 2]);
    });
}

#[test]
fn a_cut_hands_the_filters_over() {
    check(1, |alive| {
        let mut pipe = pipe(alive);
        let cut = pipe.on_cut();
        let (sender, mut receiver) = start(pipe, 2);
        explore();
        sender.cut();
        assert_eq!(receiver.recv().unwrap(), None);
        stop_exploring();
        assert!(cut.take().unwrap().filters().iter().map(|filter| filter.0).eq([1, 2]));
    });
}

#[test]
fn a_shutdown_catches_segments_in_an_inbox() {
    check(2, |alive| {
        let (sender, receiver) = start(pipe(alive), 2);
        explore();
        replan(&sender, 1, None);
        drop(receiver);
    });
}

#[test]
fn a_dropped_sender_wakes_the_receiver() {
    check(2, |alive| {
        let (sender, mut receiver) = start(pipe(alive), 1);
        explore();
        let producer = loom::thread::spawn(move || drop(sender));
        assert_eq!(receiver.recv().unwrap_err().kind(), ErrorKind::Cancelled);
        producer.join().unwrap();
    });
}

#[test]
fn a_dropped_receiver_wakes_the_sender() {
    check(1, |alive| {
        let (mut sender, receiver) = start(pipe(alive), 1);
        explore();
        let producer = loom::thread::spawn(move || while sender.send(7).is_ok() {});
        drop(receiver);
        producer.join().unwrap();
    });
}
