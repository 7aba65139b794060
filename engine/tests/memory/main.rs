//! How much memory a run holds, and how often it allocates. A binary apart, for its allocator.

mod allocator;
mod fan_out;
mod keys;
mod preallocation;

use std::ops::Range;
use std::time::Duration;

use allocator::peak_of;
use dynpipe::{
    Config, Context, Filter, Generator, Mark, Migration, Outcome, Pipe, Pipeline, Sender, Spawner,
    Step, layers,
};

const MIB: usize = 1 << 20;
const MILLION: u64 = 1_000_000;

fn config() -> Config {
    Config::new().workers(2).timeout(Duration::from_secs(300))
}

#[derive(Clone, Copy)]
enum Command {
    /// Passes every filter, and comes out.
    Echo(u64),
    /// Has the generator spawn a filter that watches so many keys, from the first on.
    Spawn { first: u64, keys: u64 },
    /// Has the filter that watches this key emit it.
    Poke(u64),
    /// Has the filter that watches this key die.
    Retire(u64),
    /// Has the first filter say so many things at once.
    Flood(u64),
}

#[derive(Default)]
struct Member(Range<u64>);

impl Filter for Member {
    type Item = Command;
    type Out = u64;

    fn item(&mut self, command: Command, cx: &mut Context<Self>) -> Outcome {
        match command {
            Command::Echo(_) | Command::Spawn { .. } => cx.pass(command),
            Command::Poke(key) => cx.emit(key),
            Command::Retire(_) => return Ok(Step::Die),
            Command::Flood(count) => self.0 = 0..count,
        }
        self.resume(cx)
    }

    fn resume(&mut self, cx: &mut Context<Self>) -> Outcome {
        Ok(cx.pass_from(&mut self.0.by_ref().map(Command::Echo)))
    }

    fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.emit(0);
        Ok(Step::Next)
    }

    fn keys(command: &Command) -> impl IntoIterator<Item = u64> {
        match *command {
            Command::Spawn { first: key, .. } | Command::Poke(key) | Command::Retire(key) => {
                Some(key)
            }
            Command::Echo(_) | Command::Flood(_) => None,
        }
    }
}

struct Spawning;

impl Generator for Spawning {
    type Filter = Member;

    fn item(&mut self, command: Command, cx: &mut Spawner<Member>) -> Outcome {
        match command {
            Command::Echo(value) => cx.emit(value),
            Command::Spawn { first, keys } => {
                cx.spawn_watching(Member::default(), first..first + keys)
            }
            _ => return Err("no filter took its command".into()),
        }
        Ok(Step::Next)
    }
}

fn members(count: u64) -> Pipeline<'static, Command, u64> {
    let mut pipe = Pipe::new(Spawning);
    (0..count).for_each(|key| pipe.push(Member::default(), [key]));
    Pipeline::new(pipe).config(config())
}

/// Sends until the pipeline has had no room for a while, which must be before `most` items.
fn stall<T>(sender: &mut Sender<T>, most: u64, item: impl Fn(u64) -> T) -> u64 {
    let refused =
        (0..most).find(|&n| sender.send_timeout(item(n), Duration::from_millis(100)).is_err());
    refused.expect("a stalled consumer must stop the source")
}

#[test]
fn a_stalled_consumer_stops_the_source() {
    let peak = peak_of(|| {
        let (mut sender, mut receiver) = members(4).start().unwrap();
        let sent = stall(&mut sender, MILLION, Command::Echo);
        sender.finish();
        assert!(receiver.iter().map(Result::unwrap).eq((0..sent).chain([0; 4])));
    });
    assert!(peak < 4 * MIB, "{peak} bytes");
}

#[test]
fn heavy_items_are_bounded_by_weight_on_every_link() {
    const HEAVY: usize = 64 << 10;
    let peak = peak_of(|| {
        let copy = || {
            Pipeline::new(layers::map(Vec::<u8>::into as fn(_) -> Vec<u8>)).input_bytes(Vec::len)
        };
        let pipeline = copy().then(copy()).output_bytes(Vec::len).config(config());
        let (mut sender, _receiver) = pipeline.start().unwrap();
        stall(&mut sender, 1000, |_| vec![0; HEAVY]);
    });
    assert!(peak < 10 * MIB, "{peak} bytes");

    let peak = peak_of(|| {
        let inflate = Pipeline::new(layers::map(|_: u64| vec![0u8; HEAVY]));
        let deflate =
            Pipeline::new(layers::map(|block: Vec<u8>| block.len())).input_bytes(Vec::len);
        let pipeline = inflate.then(deflate).config(config());
        assert_eq!(pipeline.run(0..5000, |sizes| sizes.sum::<usize>()).unwrap(), 5000 * HEAVY);
    });
    assert!(peak < 4 * MIB, "{peak} bytes");
}

#[test]
fn ten_million_items_at_once_take_no_more_room_than_a_few() {
    let peak = peak_of(|| {
        let expected = (0..10 * MILLION).chain([0; 2]);
        assert!(members(2).drive([Command::Flood(10 * MILLION)], |all| all.eq(expected)).unwrap());
    });
    assert!(peak < 4 * MIB, "{peak} bytes");
}

#[test]
fn a_million_filters_live_at_once_and_die_at_the_end() {
    let peak = peak_of(|| {
        let spawns = (0..MILLION).map(|first| Command::Spawn { first, keys: 1 });
        let ran = members(0).drive(spawns, |all| (all.control(), all.count()));
        let (stats, farewells) = ran.map(|(control, count)| (control.stats(), count)).unwrap();
        assert_eq!((farewells as u64, stats.filters_alive), (MILLION, 0));
        // The first may meet the end while the last are still to be born.
        assert!(stats.filters_peak > MILLION * 9 / 10, "{stats:?}");
    });
    assert!(peak < 400 * MILLION as usize, "{peak} bytes");
}

#[test]
fn retired_filters_leave_nothing_behind() {
    for (filters, keys) in [(MILLION, 1), (5000, 200), (30, 20_000)] {
        let peak = peak_of(|| {
            let lives = (0..filters).map(|filter| filter * keys);
            let commands =
                lives.flat_map(|first| [Command::Spawn { first, keys }, Command::Retire(first)]);
            let pipeline = members(0).config(config().batch_items(64));
            let stats =
                pipeline.drive(commands, |all| (all.control(), all.count())).unwrap().0.stats();
            assert_eq!((stats.filters_spawned, stats.filters_alive), (filters, 0));
        });
        assert!(peak < 8 * MIB, "{peak} bytes with {keys} keys each");
    }
}

/// Counts the allocations in a hundred windows of so many items, which are thousands of batches in all.
///
/// A buffer grows when the schedule first fills it, which may be late, so a few allocations remain.
/// With the balancer, each migration also makes new links, and only the windows between those are quiet.
fn assert_steady<T: Send + 'static>(
    window: usize,
    pipeline: impl Fn() -> Pipeline<'static, T, u64>,
    item: fn(u64) -> T,
) {
    const WINDOWS: usize = 100;
    for migration in [Migration::Off, Migration::Balanced] {
        peak_of(|| {
            let config = config().batch_items(256).ring_slots(4).migration(migration);
            let config = config.on_worker_start(|_| allocator::count_this_thread(true));
            let mut counts = [0; WINDOWS];
            allocator::count_this_thread(true);
            let at_first = allocator::allocations();
            let ran = pipeline().config(config).drive((0..).map(item), |all| {
                all.nth(10 * window).unwrap();
                assert!(allocator::allocations() > at_first, "the start was not counted");
                counts.fill_with(|| {
                    let before = allocator::allocations();
                    all.nth(window).unwrap();
                    allocator::allocations() - before
                });
            });
            allocator::count_this_thread(false);
            ran.unwrap();
            let quiet = counts.iter().filter(|&&count| count == 0).count();
            assert!(quiet >= WINDOWS / 3, "{migration:?}: {counts:?}");
            let total: usize = counts.iter().sum();
            assert!(migration == Migration::Balanced || total <= 200, "{counts:?}");
        });
    }
}

#[test]
fn nothing_is_allocated_in_steady_state() {
    assert_steady(
        10_000,
        || members(5),
        |n| if n % 16 == 0 { Command::Poke(n % 5) } else { Command::Echo(n) },
    );
}
