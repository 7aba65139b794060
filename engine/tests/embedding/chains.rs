//! Whole chains, with side outputs and control items, against the reference interpreter.

use std::{iter, thread};

use dynpipe::layers::{Windowed, Windows};
use dynpipe::methods::{Call, Lateness, To};
use dynpipe::{Error, InputItem, Mark, Pipeline, SideOutput, Token, reference};
use fastrand::Rng;

use crate::support::schedule;

/// A time and a number.
type Item = (i64, u64);
type Chain = Pipeline<'static, Item, Item>;

fn steered(chain: Chain, keys: u64, fatal: u64) -> Chain {
    let route = |item: Item| match item.1 % 40 {
        0 => To::All(item),
        1 | 2 => To::Shared(item),
        _ => To::Key(item),
    };
    let update = |shared: &mut u64, control: &Item| *shared = dynpipe::key(&(*shared, control));
    let by_key =
        chain.persistent().broadcast(0, update, route).key_by(move |item| item.1 / 40 % keys);
    let processed = by_key.process(0, move |key, state: &mut u64, call, cx| {
        let (time, number) = match call {
            Call::Item(item) | Call::Control(&item) => item,
            Call::Timer(time) => (time, 0),
            Call::End => (i64::MAX, 0),
        };
        *state = dynpipe::key(&(key, *state, number, cx.shared()));
        match *state % 9 {
            _ if *state % 5000 == fatal => return Err("fatal".into()),
            0 => cx.remove(),
            1 if number > 0 => cx.wake_at(time.saturating_add(20)),
            2..6 => cx.emit((time, *state)),
            _ => {}
        }
        Ok(())
    });
    processed.into()
}

fn random_chain(seed: u64, may_fail: bool) -> (Chain, Vec<SideOutput<Item>>) {
    let (mut random, mut sides) = (Rng::with_seed(seed), Vec::new());
    let lateness = [Lateness::new(3), Lateness::new(3).max_jump(30)][random.usize(..2)];
    let mut chain: Chain = dynpipe::input().watermarks(|item: &Item| item.0, lateness).into();
    for _ in 0..random.usize(2..7) {
        let (keys, fatal) =
            ([1, 5, 60][random.usize(..3)], if may_fail { random.u64(..5000) } else { 5000 });
        let mut keep = |side: SideOutput<Item>| sides.push(side.capacity(keys as usize));
        chain = match random.u8(..7) {
            0 => {
                let (chain, side) = chain.tee();
                keep(side);
                chain.into()
            }
            1 | 2 => {
                let (chain, side) =
                    chain.divert(move |it| if it.1 % 61 < keys { Err(it) } else { Ok(it) });
                keep(side);
                chain.into()
            }
            3 | 4 => steered(chain, keys, fatal),
            5 => {
                let copies = chain.flat_map(|it| (0..it.1 % 3).map(move |n| (it.0, it.1 ^ n << 7)));
                copies
                    .try_map(move |it| if it.1 % 5000 == fatal { Err("fatal") } else { Ok(it) })
                    .into()
            }
            _ => {
                let windows = Windows::tumbling(5.try_into().unwrap());
                let by_key = chain.persistent().key_by(move |item| item.1 % keys);
                let folded = by_key
                    .window(windows, |it| it.0)
                    .fold(0, |sum, it| *sum = dynpipe::key(&(*sum, it)));
                let items = folded.map(|result| match result {
                    Windowed::Closed { time, value, .. } => (time.end, value),
                    Windowed::Late(_, item) => item,
                });
                items.into()
            }
        };
    }
    (chain, sides)
}

fn random_input(seed: u64) -> Vec<Item> {
    let mut random = Rng::with_seed(seed);
    let mut item = |n: i64| {
        let time = if random.u8(..200) == 0 { n + 1000 } else { n / 3 + random.i64(-6..=0) };
        (time, random.u64(..))
    };
    (0..1500).map(&mut item).collect()
}

/// The results, each with the watermark that it came behind, and the item that met any error.
type Seen = (Vec<(Item, i64)>, Option<Option<InputItem>>);

fn see(mut next: impl FnMut() -> Result<Option<Token<Item>>, Error>) -> Seen {
    let (mut results, mut watermark) = (Vec::new(), i64::MIN);
    loop {
        match next() {
            Ok(Some(Token::Item(item))) => results.push((item, watermark)),
            Ok(Some(Token::Mark(Mark::Watermark(time)))) => watermark = time,
            Ok(Some(Token::Mark(_))) => {}
            ending => return (results, ending.err().map(|error| error.item())),
        }
    }
}

fn interpret(seed: u64, may_fail: bool) -> (Seen, Vec<Seen>) {
    let (chain, sides) = random_chain(seed, may_fail);
    let (tokens, ending) =
        reference::run_chain(chain, random_input(seed).into_iter().map(Token::Item));
    let mut tokens = tokens.into_iter().map(|it| Ok(Some(it))).chain([ending.map(|()| None)]);
    let sides = sides.into_iter().map(|mut side| see(|| side.recv_token()));
    (see(|| tokens.next().unwrap()), sides.collect())
}

fn run(seed: u64, may_fail: bool) -> (Seen, Vec<Seen>) {
    let (chain, sides) = random_chain(seed, may_fail);
    let (mut sender, mut receiver) = chain.config(schedule(seed)).start().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || sender.send_batch(&mut random_input(seed)).map(|()| sender.finish()));
        let read = |mut side: SideOutput<Item>| scope.spawn(move || see(|| side.recv_token()));
        let sides = Vec::from_iter(sides.into_iter().map(read));
        (see(|| receiver.recv_token()), sides.into_iter().map(|it| it.join().unwrap()).collect())
    })
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CHAIN_SEEDS").map_or(60, |count| count.parse().unwrap())
}

#[test]
fn every_output_is_the_interpreter_s_on_any_schedule() {
    for seed in seeds() {
        assert!(run(seed, false) == interpret(seed, false), "seed {seed}");
    }
}

#[test]
fn a_failure_comes_after_the_same_results_and_names_the_same_item() {
    let mut named = 0;
    for seed in seeds() {
        let (seen, expected) = (run(seed, true).0, interpret(seed, true).0);
        assert_eq!(seen.1, expected.1, "seed {seed}");
        assert!(seen == expected, "seed {seed}");
        named += usize::from(matches!(seen.1, Some(Some(_))));
    }
    assert!(named >= 5, "only {named} runs named an item");
}

#[test]
fn a_restore_on_another_schedule_gives_each_output_its_rest() {
    for seed in seeds() {
        let (input, at) = (random_input(seed), Rng::with_seed(seed).usize(..1500));
        let (chain, sides) = random_chain(seed, false);
        drop(sides);
        let (mut sender, mut receiver) = chain.config(schedule(seed)).start().unwrap();
        let mut before = input[..at].to_vec();
        let feeding = thread::spawn(move || {
            sender.send_batch(&mut before).and_then(|()| sender.checkpoint([])).map(|()| sender)
        });
        let saved = iter::repeat_with(|| receiver.recv_token().map(|_| receiver.take_checkpoint()))
            .find_map(Result::unwrap)
            .unwrap();
        saved.wait().unwrap();
        drop(feeding.join());

        let (chain, sides) = random_chain(seed, false);
        let side_counts =
            (1..=sides.len()).map(|n| saved.side_results(&format!("side {n}")).unwrap());
        let counts = Vec::from_iter(iter::once(saved.results()).chain(side_counts));
        let mut rest: Vec<Vec<Item>> = vec![
            chain.config(schedule(!seed)).restore(saved).collect(input[at..].to_vec()).unwrap(),
        ];
        rest.extend(sides.into_iter().map(|mut side| side.iter().map(Result::unwrap).collect()));
        let (main, sides) = interpret(seed, false);
        for ((expected, count), rest) in iter::once(main).chain(sides).zip(counts).zip(rest) {
            assert!(expected.0[count as usize..].iter().map(|it| it.0).eq(rest), "seed {seed}");
        }
    }
}
