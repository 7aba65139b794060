//! Channels, actor stacks, rounds and transforms.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use dynpipe::layers::{self, Actor, Stack, Template};
use dynpipe::{
    Context, Fault, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step, Token, reference,
};
use fastrand::Rng;

use crate::support::schedule;

/// A channel and a value.
type Datum = (usize, u64);

/// Tells what each of its four actors sees. The value 0 retires an actor, and a value of 100 or
/// more has it count up to there, which takes several calls.
#[derive(Default)]
struct Diary(Range<u64>);

impl Diary {
    fn actor<const NAME: char>(channels: &[usize]) -> Actor<Self> {
        let actor =
            Actor::new(channels.iter().copied(), |diary: &mut Self, (channel, value), cx| {
                cx.emit(format!("{NAME} {channel}:{value}"));
                diary.0 = 100..value;
                if value == 0 { Ok(Step::Die) } else { diary.count(cx) }
            });
        actor.on_resume(Self::count).on_mark(|diary, mark, cx| {
            cx.emit(format!("{NAME} {mark:?}"));
            diary.0 = 0..0;
            Ok(Step::More)
        })
    }

    fn count(&mut self, cx: &mut Context<Stack<Self>>) -> Outcome {
        Ok(cx.emit_from(&mut self.0.by_ref().map(|n| n.to_string())))
    }
}

impl Template for Diary {
    type Item = Datum;
    type Out = String;

    fn actors() -> impl AsRef<[Actor<Self>]> {
        [
            Self::actor::<'a'>(&[0]),
            Self::actor::<'b'>(&[1, 2]),
            Self::actor::<'c'>(&[3]).for_one_round(),
            Self::actor::<'d'>(&[0, 3]),
        ]
    }

    fn channel(datum: &Datum) -> usize {
        datum.0
    }
}

/// Tells what gets past the filters.
struct Past;

impl Generator for Past {
    type Filter = Stack<Diary>;

    fn item(&mut self, (channel, value): Datum, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(format!("past {channel}:{value}"));
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.emit(format!("past {mark:?}"));
        Ok(Step::Next)
    }
}

/// Runs words such as `1:7` (an item), `1.` (the end of a channel) and `|` (that of a round).
fn diary(script: &str, filters: usize, seed: u64) -> String {
    let token = |word: &str| match word.split_once([':', '.']) {
        None => Token::Mark(Mark::Round),
        Some((channel, "")) => Token::Mark(Mark::Channel(channel.parse().unwrap())),
        Some((channel, value)) => Token::Item((channel.parse().unwrap(), value.parse().unwrap())),
    };
    let tokens = || script.split_whitespace().map(token);
    let pipe = || Pipe::new(Past).with_filters((0..filters).map(|_| Stack::new(Diary::default())));
    let (mut sender, mut receiver) = Pipeline::new(pipe()).config(schedule(seed)).start().unwrap();
    let lines: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for token in tokens() {
                match token {
                    Token::Item(datum) => sender.send(datum).unwrap(),
                    Token::Mark(Mark::Channel(channel)) => sender.end_channel(channel).unwrap(),
                    Token::Mark(_) => sender.end_round().unwrap(),
                }
            }
            sender.finish();
        });
        receiver.iter().map(Result::unwrap).collect()
    });
    let (mut expected, _) = reference::run_tokens(pipe(), tokens().chain([Token::Mark(Mark::End)]));
    expected.retain(|token| matches!(token, Token::Item(_)));
    assert!(lines.iter().cloned().map(Token::Item).eq(expected), "{script}, seed {seed}");
    lines.join(", ")
}

#[track_caller]
fn check(script: &str, expected: &str) {
    (0..6).for_each(|seed| assert_eq!(diary(script, 1, seed), expected));
}

#[test]
fn items_wait_in_order_for_a_later_actor_and_unread_channels_pass() {
    check(
        "1:1 0:2 2:3 99:4 99. 0. 1:5",
        "a 0:2, past 99:4, past Channel(99), a Channel(0), b 1:1, b 2:3, b 1:5, b End, c End, \
         d Channel(0), past Channel(0), d End, past End",
    );
}

#[test]
fn an_actor_retires_once_all_its_channels_have_ended() {
    check(
        "0:0 3:1 1. 2:2 2. 1:3",
        "a 0:0, b Channel(1), past Channel(1), b 2:2, b Channel(2), past Channel(2), c 3:1, \
         past 1:3, c End, d End, past End",
    );
}

#[test]
fn a_round_retires_only_an_actor_that_asks_for_it() {
    check(
        "| 0:0 1:0 3:1 | 3:2 | 3:3",
        "a Round, past Round, a 0:0, b 1:0, c 3:1, c Round, past Round, d 3:2, d Round, \
         past Round, d 3:3, d End, past End",
    );
}

#[test]
fn the_filter_dies_with_its_last_actor_and_lets_go_of_what_waited() {
    check(
        "3:0 3:0 3:1 3. 1:0 0:0 0:2",
        "a 0:0, b 1:0, c 3:0, d 3:0, past 3:1, past Channel(3), past 0:2, past End",
    );
}

#[test]
fn an_actor_finishes_its_answer_before_anything_else() {
    check(
        "1:103 1:1 0:102",
        "a 0:102, 100, 101, a End, b 1:103, 100, 101, 102, b 1:1, b End, c End, d End, past End",
    );
}

#[test]
fn stacks_take_every_item_once_on_any_schedule() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let word = |_| match (random.u8(..20), random.u8(..5)) {
            (0, _) => "|".to_owned(),
            (1, channel) => format!("{channel}."),
            (2..5, channel) => format!("{channel}:0"),
            (_, channel) => format!("{channel}:{}", random.u8(..110)),
        };
        let script = (0..80).map(word).collect::<Vec<_>>().join(" ");
        let lines = diary(&script, 3, seed);
        assert_eq!(lines.matches(':').count(), script.matches(':').count(), "{script}");
    }
}

/// Connected components: edges travel on channel 0, and sets of vertices on channel 1.
struct Component(BTreeSet<u8>);

type Vertices = (usize, BTreeSet<u8>);

impl Component {
    fn absorb(&mut self, (channel, mut set): Vertices, cx: &mut Context<Stack<Self>>) -> Outcome {
        if self.0.is_disjoint(&set) {
            cx.pass((channel, set))
        } else {
            self.0.append(&mut set)
        }
        Ok(Step::Next)
    }
}

impl Template for Component {
    type Item = Vertices;
    type Out = BTreeSet<u8>;

    fn actors() -> impl AsRef<[Actor<Self>]> {
        let merge = Actor::new([1], Self::absorb).on_mark(|own, _, cx| {
            cx.pass((1, mem::take(&mut own.0)));
            Ok(Step::Next)
        });
        [Actor::new([0], Self::absorb), merge]
    }

    fn channel(item: &Vertices) -> usize {
        item.0
    }
}

struct Components;

impl Generator for Components {
    type Filter = Stack<Component>;

    fn item(&mut self, (_, edge): Vertices, cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.spawn(Stack::new(Component(edge)));
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, _: &mut Spawner<Self::Filter>) -> Outcome {
        Ok(Step::Die)
    }

    fn forward((_, set): Vertices) -> Result<BTreeSet<u8>, Fault> {
        Ok(set)
    }
}

#[test]
fn two_channels_and_a_generator_that_dies_find_the_components() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let edges: Vec<_> =
            (0..50).map(|_| BTreeSet::from([random.u8(..80), random.u8(..80)])).collect();
        let mut expected = BTreeSet::<BTreeSet<u8>>::new();
        for edge in &edges {
            let touched = expected.extract_if(.., |set| !set.is_disjoint(edge));
            let merged = touched.flatten().chain(edge.iter().copied()).collect();
            expected.insert(merged);
        }
        let pipeline =
            Pipeline::new(layers::end_channels(2)).then(Components).config(schedule(seed));
        let mut found: Vec<_> = pipeline.collect(edges.into_iter().map(|edge| (0, edge))).unwrap();
        found.sort();
        assert_eq!(found, Vec::from_iter(expected));
    }
}

#[test]
fn rounds_replay_the_input_with_a_mark_after_each() {
    for (seed, rounds) in (0..16).zip((0..4).cycle()) {
        let pipeline = Pipeline::new(layers::rounds(rounds)).then(Past).config(schedule(seed));
        let lines: Vec<_> = pipeline.collect((0..seed).map(|value| (0, value))).unwrap();
        let round =
            (0..seed).map(|value| format!("past 0:{value}, ")).collect::<String>() + "past Round, ";
        assert_eq!(lines.join(", "), round.repeat(rounds) + "past End");
    }
}

#[test]
fn transforms_stand_before_and_after_a_pipe() {
    let mut lengths = Vec::new();
    let error = Pipeline::new(layers::try_map(|word: &str| word.parse().map(|value| (0, value))))
        .then(Past)
        .then(layers::filter_map(|line: String| (!line.ends_with('0')).then_some(line.len())))
        .run(["1", "20", "333", "x", "4"], |results| lengths.extend(results))
        .unwrap_err();
    assert_eq!(lengths, [8, 10]);
    assert!(error.fault().is::<std::num::ParseIntError>());
}
