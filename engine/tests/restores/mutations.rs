//! Programs that are changed at random between a save and a restore.

use std::fs;
use std::hash::Hash;

use dynpipe::checkpoint::Store;
use dynpipe::layers::{self, Windowed, Windows};
use dynpipe::{ErrorKind, Pipe, input};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Chain, program, schedule, try_checkpoint};

const KEYS: u8 = 100;

/// A key, a stage's id and its state.
type Report = (u8, i64, i64);

/// Has every stage set its key's state, or else report it.
#[derive(Clone, Debug, PartialEq)]
struct Row {
    key: u8,
    sets: bool,
    /// Each stage's id, with its state.
    reports: Vec<(i64, i64)>,
}

trait State: Clone + Default + Send + Sync + Serialize + DeserializeOwned + 'static {
    /// The nearest that it can hold.
    fn of(value: i64) -> Self;

    fn get(&self) -> i64;
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Plain {
    value: i64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Grown {
    #[serde(default)]
    extra: i64,
    value: i64,
}

macro_rules! states {
    ($($type:ty: $of:expr, $get:expr;)*) => {$(
        impl State for $type {
            fn of(value: i64) -> Self {
                $of(value)
            }

            fn get(&self) -> i64 {
                $get(self.clone())
            }
        }
    )*};
}

states! {
    i64: |it| it, |it| it;
    u64: i64::unsigned_abs, u64::cast_signed;
    f32: |it| it as f32, |it| it as i64;
    Option<i64>: Some, Option::unwrap_or_default;
    Plain: |value| Plain { value }, |it: Plain| it.value;
    Grown: |value| Grown { extra: 1, value }, |it: Grown| it.value;
}

#[derive(Clone, Debug)]
struct Stage {
    id: i64,
    name: Option<String>,
    /// An index of [`TYPES`].
    types: usize,
    /// None if it is no partition.
    lanes: Option<usize>,
    is_hashed: bool,
    follows_stateless: bool,
}

type Types = (fn(&Stage, i64) -> Chain<Row, Row>, fn(i64) -> i64);

const fn types<K: Key, S: State>() -> Types {
    (build::<K, S>, |value| S::of(value).get())
}

const TYPES: [Types; 6] = [
    types::<u32, i64>(),
    types::<u64, u64>(),
    types::<u8, f32>(),
    types::<u64, Option<i64>>(),
    types::<u32, Plain>(),
    types::<u64, Grown>(),
];

trait Key:
    Copy + From<u8> + Into<u64> + Hash + Eq + Send + Serialize + DeserializeOwned + 'static
{
}

impl<K: Copy + From<u8> + Into<u64> + Hash + Eq + Send + Serialize + DeserializeOwned + 'static> Key
    for K
{
}

fn value(id: i64, key: u8, scale: i64) -> i64 {
    (1000 * id + i64::from(key) + 1) * scale
}

fn build<K: Key, S: State>(
    &Stage { id, lanes, is_hashed, .. }: &Stage,
    scale: i64,
) -> Chain<Row, Row> {
    let step = move |_: &K, state: &mut S, mut row: Row| {
        if row.sets {
            *state = S::of(value(id, row.key, scale));
        }
        row.reports.push((id, state.get()));
        Some(row)
    };
    let pipe = |_| Pipe::new(layers::keyed(S::default(), step)).persistent();
    let lane = move |(key, _): &(K, Row)| if is_hashed { dynpipe::key(key) } else { (*key).into() };
    let keyed = input().then(layers::key_by(|row: &Row| K::from(row.key)));
    match lanes {
        Some(lanes) => keyed.then(layers::partition(lanes, lane, pipe)),
        None => keyed.then(pipe(0)),
    }
}

#[derive(Clone, Debug)]
struct Design {
    stages: Vec<Stage>,
    window: u64,
    scale: i64,
}

impl Design {
    fn chain(&self, seed: u64) -> Chain<Row, Windowed<(), Row, Vec<Report>>> {
        let mut chain = input();
        for stage in &self.stages {
            let mut next = TYPES[stage.types].0(stage, self.scale);
            if let Some(name) = &stage.name {
                next = next.named(name);
            }
            chain = if stage.follows_stateless {
                chain.map(|row| row).then(next)
            } else {
                chain.then(next)
            };
        }
        let windows = Windows::tumbling(self.window.try_into().unwrap());
        let by_window = input::<Row>().persistent().key_by(|_| ()).window(windows, |_| 0);
        let reports = by_window.fold(Vec::new(), |all, row| {
            all.extend(
                row.reports.iter().filter(|_| !row.sets).map(|&(id, state)| (row.key, id, state)),
            );
        });
        chain.then(reports.named("reports")).config(schedule(seed))
    }

    /// Makes one change, and tells whether a restore must take it. A stage without a name is known only
    /// by its place, so none is replaced, or changes places with another such.
    fn mutate(&mut self, old: &Self, random: &mut Rng) -> bool {
        let (at, other) = (random.usize(..self.stages.len()), random.usize(..self.stages.len()));
        let was_named =
            |stage: &Stage| old.stages.iter().any(|it| it.id == stage.id && it.name.is_some());
        let has_lost = self.stages.len() < old.stages.len();
        let stage = &mut self.stages[at];
        match random.u8(..9) {
            0 => stage.lanes = random.bool().then(|| random.usize(1..9)),
            1 => stage.is_hashed ^= true,
            2 => stage.follows_stateless ^= true,
            3 if was_named(stage) => {
                let moved = self.stages.remove(at);
                self.stages.insert(other, moved);
            }
            4 if !has_lost => {
                let new = Stage::new(random.i64(10..1000), true, random);
                self.stages.insert(at, new);
            }
            change => {
                match change {
                    5 => stage.name = Some(format!("renamed {}", stage.id)),
                    6 => self.window *= 5,
                    7 if self.stages.len() > 1 && self.stages.iter().all(|it| it.id < 10) => {
                        self.stages.remove(at);
                    }
                    _ => self.stages[at].types = random.usize(..TYPES.len()),
                }
                return false;
            }
        }
        true
    }
}

impl Stage {
    fn new(id: i64, is_named: bool, random: &mut Rng) -> Self {
        Self {
            id,
            name: is_named.then(|| format!("stage {id}")),
            types: random.usize(..TYPES.len()),
            lanes: random.bool().then(|| random.usize(1..9)),
            is_hashed: random.bool(),
            follows_stateless: random.bool(),
        }
    }
}

fn rows(sets: bool) -> impl Iterator<Item = Row> {
    (0..KEYS).map(move |key| Row { key, sets, reports: Vec::new() })
}

#[test]
fn a_changed_program_gets_the_saved_values_or_an_error_that_names_a_stage() {
    let (mut restores, mut refusals) = (0, 0);
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let stages =
            (0..random.i64(1..4)).map(|id| Stage::new(id, random.bool(), &mut random)).collect();
        let old = Design { stages, window: 60, scale: [1, -1, 100_003][random.usize(..3)] };
        let mut new = old.clone();
        let must_restore =
            (0..random.u8(1..4)).filter(|_| !new.mutate(&old, &mut random)).count() == 0;
        let case = format!("seed {seed}: {old:?} became {new:?}");

        let folder = tempfile::tempdir().unwrap();
        let checkpoint = try_checkpoint(old.chain(seed), rows(true)).unwrap();
        Store::open(folder.path(), program(1)).unwrap().0.save(&checkpoint).unwrap();
        let file = || fs::read(folder.path().join("checkpoint")).unwrap();
        let (before, (_store, saved)) = (file(), Store::open(folder.path(), program(1)).unwrap());
        match new.chain(seed + 1).resume(saved.unwrap(), 0).collect::<Vec<_>>(rows(false)) {
            Ok(results) => {
                let saved = |key, id| match old.stages.iter().find(|it| it.id == id) {
                    Some(stage) => TYPES[stage.types].1(value(id, key, old.scale)),
                    None => 0,
                };
                let reports =
                    |key| new.stages.iter().map(move |it| (key, it.id, saved(key, it.id)));
                let value = (0..KEYS).flat_map(reports).collect();
                assert_eq!(results, [Windowed::Closed { key: (), time: 0..60, value }], "{case}");
                restores += 1;
            }
            Err(error) => {
                let names_stage =
                    error.kind() == ErrorKind::Checkpoint && error.to_string().contains("pipe ");
                assert!(names_stage && !must_restore && file() == before, "{case}: {error}");
                refusals += 1;
            }
        }
    }
    assert!(restores > 100 && refusals > 100, "{restores} restores, {refusals} refusals");
}
