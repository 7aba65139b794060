//! The keyed methods against an oracle, on random schedules, with errors, panics, cuts and restores.

mod oracle;

use std::num::NonZeroU64;
use std::ops::Range;
use std::{mem, panic, thread};

use dynpipe::checkpoint::Checkpoint;
use dynpipe::layers::{self, NoFilter, Windowed, Windows};
use dynpipe::methods::{Call, Side};
use dynpipe::{Config, Mark, Pipeline, Sender, Spawner, Step, Token, reference};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use self::oracle::Oracle;
use crate::case::Case;

/// The value at which a keyed step panics, or in `process` fails.
const POISON: u64 = 13;
/// The value at which the first function stage fails.
const REFUSED: u64 = 17;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Event {
    key: String,
    time: i64,
    value: u64,
}

/// Any method's result: a key, some times and a value.
type Line = (String, Range<i64>, u64);

/// The results and the marks, and the message of the failure after them.
type Output = (Vec<Token<Line>>, Option<String>);

impl Event {
    fn checked(&self) -> &Self {
        // Without the hook, which would print a backtrace each time.
        if self.value == POISON { panic::resume_unwind(Box::new("poison")) } else { self }
    }

    /// A hash of the value and of what came before.
    fn after(&self, memory: u64) -> u64 {
        Rng::with_seed(memory.rotate_left(1) ^ self.value).u64(..)
    }

    fn is_left(&self) -> bool {
        self.value.is_multiple_of(8)
    }

    /// Now and then, many more than a batch holds.
    fn copies(&self) -> i64 {
        if self.value.is_multiple_of(997) { 3000 } else { (self.value % 3) as i64 }
    }

    fn alarm(&self) -> i64 {
        self.time.saturating_add((self.value % 40) as i64 - 10)
    }

    fn side(&self) -> Side<u64, Self> {
        if self.checked().is_left() { Side::Left(self.value) } else { Side::Right(self.clone()) }
    }

    fn admit(self) -> Result<Self, &'static str> {
        if self.value == REFUSED { Err("refused") } else { Ok(self) }
    }

    fn echoes(self) -> impl Iterator<Item = Self> {
        let count = [1, 1, 1, 1, 1, 0, 3][self.value as usize / 32 % 7];
        (0..count).map(move |nth| Self { time: self.time.saturating_sub(nth), ..self.clone() })
    }
}

#[derive(Clone, Copy, Debug)]
enum Time {
    Fixed { length: u64, step: u64, offset: i64 },
    Session { gap: u64 },
}

impl Time {
    fn windows(self) -> Windows {
        let positive = |time| NonZeroU64::new(time).unwrap();
        match self {
            Self::Fixed { length, step, offset } => {
                Windows::sliding(positive(length), positive(step)).offset(offset)
            }
            Self::Session { gap } => Windows::session(positive(gap)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Scan,
    Fold,
    Aggregate,
    Process,
    Join,
    WindowFold(Time),
    WindowAggregate(Time),
    WindowJoin(Time),
}

#[derive(Clone, Copy, Debug)]
struct Program {
    kind: Kind,
    lateness: u64,
    /// Whether aggregated windows are a pipe apart from the function stages.
    is_apart: bool,
}

fn line<V>(result: Windowed<String, Event, V>, flatten: fn(V) -> u64) -> Line {
    match result {
        Windowed::Closed { key, time, value } => (key, time, flatten(value)),
        Windowed::Late(key, item) => (key, item.time..item.time, item.value),
    }
}

impl Program {
    fn random(random: &mut Rng) -> Self {
        let step = random.u64(1..12);
        let length = [step, step, 3 * step, random.u64(1..60)][random.usize(..4)];
        let fixed = Time::Fixed { length, step, offset: random.i64(-30..30) };
        let kinds = [
            Kind::Scan,
            Kind::Fold,
            Kind::Aggregate,
            Kind::Process,
            Kind::Join,
            Kind::WindowFold(fixed),
            Kind::WindowAggregate(fixed),
            Kind::WindowAggregate(Time::Fixed {
                length: 40 + length,
                step: step.div_ceil(4),
                offset: 0,
            }),
            Kind::WindowAggregate(Time::Session { gap: step }),
            Kind::WindowJoin(fixed),
        ];
        let kind = kinds[random.usize(..kinds.len())];
        Self { kind, lateness: [0, 4, 40][random.usize(..3)], is_apart: random.bool() }
    }

    fn build(self) -> Pipeline<'static, Event, Line> {
        let functions = || {
            let admitted = dynpipe::input().persistent().try_map(Event::admit);
            admitted.flat_map(Event::echoes).watermarks(|event| event.time, self.lateness)
        };
        if matches!(
            (self.kind, self.is_apart),
            (Kind::Process, _) | (Kind::WindowAggregate(_), true)
        ) {
            return Pipeline::from(functions()).then(self.keyed_alone());
        }
        let keyed = functions().key_by_ref(|event| event.key.as_str());
        let ordered = |memory: &mut u64, item: &Event| *memory = item.checked().after(*memory);
        let add = |sum: &mut u64, item: &Event| *sum = sum.wrapping_add(item.checked().value);
        let merge = |sum: &mut u64, more: &u64| *sum = sum.wrapping_add(*more);
        let pair = |(left, right): (u64, Event)| right.after(left);
        match self.kind {
            Kind::Scan => keyed
                .scan(0, move |key, memory, item| {
                    ordered(memory, &item);
                    let (key, memory) = (key.clone(), *memory);
                    (0..item.copies()).map(move |nth| (key.clone(), nth..nth, memory))
                })
                .into(),
            Kind::Fold => keyed.fold(0, ordered).map(|(key, value)| (key, 0..0, value)).into(),
            Kind::Aggregate => {
                keyed.aggregate(0, add, merge).map(|(key, sum)| (key, 0..0, sum)).into()
            }
            Kind::Join => {
                keyed.join(Event::side).map(move |(key, it)| (key, 0..0, pair(it))).into()
            }
            Kind::Process => unreachable!("it stands alone"),
            Kind::WindowFold(time) => {
                let windows = keyed.window(time.windows(), |event| event.time);
                windows.fold(0, ordered).map(|result| line(result, |value| value)).into()
            }
            Kind::WindowAggregate(time) => {
                let windows = keyed.window(time.windows(), |event| event.time);
                windows.aggregate(0, add, merge).map(|result| line(result, |sum| sum)).into()
            }
            Kind::WindowJoin(time) => {
                let windows = keyed.window(time.windows(), |event| event.time);
                windows.join(Event::side).map(move |result| line(result, pair)).into()
            }
        }
    }

    /// Aggregated windows or `process`, with an owned key and no function stage in their pipe.
    fn keyed_alone(self) -> Pipeline<'static, Event, Line> {
        let keyed = dynpipe::input().persistent().key_by(|event: &Event| event.key.clone());
        if let Kind::WindowAggregate(time) = self.kind {
            let add = |sum: &mut u64, item: &Event| *sum = sum.wrapping_add(item.checked().value);
            let windows = keyed.window(time.windows(), |event| event.time);
            let sums = windows.aggregate(0, add, |sum, more| *sum = sum.wrapping_add(*more));
            return sums.map(|result| line(result, |sum| sum)).into();
        }
        let held = keyed.process(Vec::new(), |key, values, call, cx| {
            match call {
                Call::Item(item) if item.value == POISON => return Err("poison".into()),
                Call::Item(item) if item.value.is_multiple_of(7) => cx.remove(),
                Call::Item(item) => {
                    values.push(item.value);
                    cx.wake_at(item.alarm());
                }
                Call::Timer(time) => {
                    let (key, time, last) = (key.clone(), time..cx.watermark(), values.pop());
                    let line = move |value| (key.clone(), time.clone(), value);
                    cx.emit_all(mem::take(values).into_iter().map(line.clone()));
                    last.into_iter().for_each(|last| cx.emit(line(last)));
                    cx.remove();
                }
                Call::End => cx.emit((key.clone(), 0..0, values.len() as u64)),
            }
            Ok(())
        });
        held.into()
    }

    fn expected(self, input: Vec<Token<Event>>) -> Output {
        let echoes = layers::generator(|event: Event, cx: &mut Spawner<NoFilter<_, _>>| {
            event.admit()?.echoes().for_each(|echo| cx.emit(echo));
            Ok(Step::Next)
        });
        let (events, first) = reference::run_tokens(echoes, input);
        let timed = layers::watermarks(|event: &Event| event.time, self.lateness);
        let events = reference::run_tokens(timed, events).0;
        let (mut lines, second) = reference::run_tokens(Oracle::new(self.kind), events);
        lines.pop_if(|last| *last == Token::Mark(Mark::End));
        (lines, second.and(first).err().map(|error| error.fault().to_string()))
    }
}

fn random_input(random: &mut Rng) -> Vec<Token<Event>> {
    let (count, keys) = match random.u8(..20) {
        0 => (random.i64(0..2500), 1500),
        _ => (random.i64(0..250), [1, 3, 40][random.usize(..3)]),
    };
    let first = [0, -100, i64::MIN, i64::MAX - 200][random.usize(..4)];
    let (disorder, faults, marks) = (random.i64(1..12), random.u8(..4) == 0, random.bool());
    let token = |nth: i64| {
        let time = first.saturating_add(nth / 2).saturating_sub(random.i64(0..disorder));
        // A watermark at the very end of time is left out, since no timer can be set for it.
        let time = time.min(i64::MAX - 1);
        let value = match random.u8(..) {
            0 if marks => return Token::Mark(Mark::Round),
            1..12 if marks => return Token::Mark(Mark::Watermark(time)),
            12 if faults => POISON,
            13 if faults => REFUSED,
            _ => random.u64(100..),
        };
        Token::Item(Event { key: random.u32(..keys).to_string(), time, value })
    };
    (0..count).map(token).collect()
}

/// Also gives the checkpoint, if one came, with the number of tokens before it.
fn run(
    pipeline: Pipeline<'static, Event, Line>,
    config: Config,
    input: &[Token<Event>],
    end: fn(Sender<Event>),
) -> (Output, Option<(usize, Checkpoint)>) {
    let (mut sender, mut receiver) = pipeline.config(config).start().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || {
            for token in input.iter().cloned() {
                let _ = match token {
                    Token::Item(event) => sender.send(event).is_ok(),
                    Token::Mark(Mark::Watermark(time)) => sender.send_watermark(time).is_ok(),
                    Token::Mark(Mark::Checkpoint) => sender.checkpoint([]).is_ok(),
                    Token::Mark(_) => sender.end_round().is_ok(),
                };
            }
            end(sender);
        });
        let (mut tokens, mut checkpoint) = (Vec::new(), None);
        loop {
            match receiver.recv_token() {
                Ok(Some(Token::Mark(Mark::Checkpoint))) => {
                    checkpoint = Some((tokens.len(), receiver.take_checkpoint().unwrap()));
                }
                Ok(Some(token)) => tokens.push(token),
                ending => {
                    return ((tokens, ending.err().map(|it| it.fault().to_string())), checkpoint);
                }
            }
        }
    })
}

/// Runs a random program to its end with a checkpoint, from that checkpoint, and up to a cut there.
pub(crate) fn check(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let (program, input) = (Program::random(&mut random), random_input(&mut random));
    let configs = [seed, !seed].map(|seed| Case::new(seed, false, false).config);
    let compare = |what: &str, actual: &Output, expected: &Output| {
        let at = actual.0.iter().zip(&expected.0).take_while(|(a, b)| a == b).count();
        let [is, should] = [actual, expected].map(|output| (output.0.get(at), &output.1));
        assert!(
            actual == expected,
            "seed {seed}, {what}, token {at}: {is:?}, not {should:?}, for {program:?} with {configs:?}"
        );
    };
    let (before, after) = input.split_at(random.usize(..=input.len()));
    let marked = [before, &[Token::Mark(Mark::Checkpoint)]].concat();
    let expected = program.expected([&input[..], &[Token::Mark(Mark::End)]].concat());

    let whole = [&marked, after].concat();
    let (output, checkpoint) = run(program.build(), configs[0].clone(), &whole, Sender::finish);
    compare("whole", &output, &expected);

    let (output, same) = run(program.build(), configs[1].clone(), &marked, Sender::cut);
    compare("cut", &output, &program.expected(before.to_vec()));
    assert_eq!(checkpoint.is_some(), output.1.is_none(), "seed {seed}");
    assert_eq!(checkpoint.is_some(), same.is_some(), "seed {seed}");

    if let Some((earlier, checkpoint)) = checkpoint {
        let restored = program.build().restore(checkpoint);
        let ((tokens, failure), _) = run(restored, configs[1].clone(), after, Sender::finish);
        compare("restored", &([&expected.0[..earlier], &tokens].concat(), failure), &expected);
    }
}

#[test]
fn every_keyed_method_gives_what_its_oracle_does() {
    (7000..7400).for_each(check);
}
