//! Keys and states whose types have changed, or that postcard could not give back.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::hash::Hash;
use std::net::IpAddr;

use dynpipe::checkpoint::{Persist, decode, encode};
use dynpipe::layers::{self, NoFilter, Windowed, Windows};
use dynpipe::methods::{Call, Side};
use dynpipe::{Error, Fault, Generator, Outcome, Pipe, Spawner, Step, input};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Chain, assert_refused, restored, saved, saved_for, try_checkpoint};

trait Value: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static {}

impl<T: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static> Value for T {}

/// Keeps the last value of each key, and gives them at the end.
fn last<K: Value + Hash + Eq, S: Value>() -> Chain<(K, S), (K, Vec<S>)> {
    let by_key = input::<(K, S)>().persistent().key_by(|(key, _)| key.clone());
    by_key.fold(Vec::new(), |last, (_, value)| *last = vec![value.clone()]).named("last").into()
}

fn read_as<New: Value>(old: impl Value) -> Result<New, Error> {
    Ok(restored(last::<(), New>(), &saved(last(), [((), old)]), [])?.remove(0).1.remove(0))
}

#[test]
fn a_number_comes_back_exactly_or_not_at_all() {
    assert_eq!(read_as::<u64>(5i64).unwrap(), 5);
    assert_eq!(read_as::<f32>(1i64 << 24).unwrap(), 16_777_216.0);
    assert_eq!(read_as::<f32>(0.5f64).unwrap(), 0.5);
    assert_refused(read_as::<u64>(-5i64), &["pipe 0 (last)", "-5"]);
    assert_refused(read_as::<u64>(0.5f64), &["(last)", "0.5"]);
    assert_refused(read_as::<f32>(0.1f64), &["(last)", "0.1 is not exact"]);
    assert_refused(read_as::<f32>((1i64 << 24) + 1), &["(last)", "not exact"]);
}

#[test]
fn a_key_may_widen_and_narrows_only_if_it_fits() {
    let narrow = saved(last::<u32, ()>(), [(7, ()), (u32::MAX, ())]);
    let keys = restored(last::<u64, ()>(), &narrow, [(7, ())]).unwrap();
    assert_eq!(keys, [(7, vec![()]), (u32::MAX.into(), vec![()])]);
    let wide = saved(last::<u64, ()>(), [(1 << 32, ())]);
    assert_refused(restored(last::<u32, ()>(), &wide, []), &["(last)", "a key", "4294967296"]);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Skipping {
    #[serde(skip)]
    #[expect(dead_code, reason = "it only shifts the others")]
    Unsaved,
    Open,
    Closed(u8),
    Moved(u8, u8),
    Held {
        by: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    Idle,
    Seen { from: IpAddr, nested: Option<Option<()>> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
struct Sparse {
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<char>,
    names: HashSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flat {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, f64>,
}

#[test]
fn whatever_serde_can_describe_comes_back() {
    use Skipping::{Closed, Held, Moved, Open};
    let seen = |nested| Tagged::Seen { from: [10, 0, 0, 1].into(), nested };
    let all = (
        [Open, Closed(1), Moved(2, 3), Held { by: 4 }],
        [json!({"a": [1, -2, 0.5, null], "b": {"c": "d"}}), json!(null)].map(Some),
        [Tagged::Idle, seen(None), seen(Some(None)), seen(Some(Some(())))],
        [None, Some('é')]
            .map(|note| Sparse { note, names: ["a", "b", "c"].map(Into::into).into() }),
        Flat { id: 1, rest: [("x".into(), 1.5)].into() },
        [None, Some(None), Some(Some(None)), Some(Some(Some(0u8)))],
        (i128::MIN, -1i128 << 64, Some(u128::MAX), i64::MIN, f32::MIN_POSITIVE, f64::INFINITY),
    );
    let back = read_as(all.clone()).unwrap();
    assert_eq!(all, back);
    assert!(read_as::<f32>(f64::NAN).unwrap().is_nan());
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Before {
    sum: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct After {
    #[serde(default)]
    count: u64,
    #[serde(alias = "sum")]
    total: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Shrunk {
    Seen { from: IpAddr },
}

#[test]
fn a_struct_may_gain_a_field_but_loses_none() {
    assert_eq!(read_as::<After>(Before { sum: 3 }).unwrap(), After { count: 0, total: Some(3) });
    assert_refused(read_as::<After>(json!({"totl": 3})), &["(last)", "`totl` has no place"]);
    assert_refused(read_as::<Before>(After::default()), &["(last)", "missing field `sum`"]);
    let seen = Tagged::Seen { from: [10, 0, 0, 1].into(), nested: None };
    assert_refused(read_as::<Shrunk>(seen), &["`nested` has no place"]);
    assert_refused(read_as::<Before>(json!([1, 2])), &["more elements"]);
}

#[test]
fn a_type_that_cannot_read_itself_fails_at_the_checkpoint() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Lossy {
        #[serde(skip_serializing)]
        _needed: u8,
    }
    let error = try_checkpoint(last(), [((), Lossy { _needed: 1 })]).unwrap_err().to_string();
    assert!(error.contains("(last)") && error.contains("could not be restored"), "{error}");
}

#[test]
fn conversions_are_made_in_turn_from_the_saved_version_on() {
    let old = |version| saved_for(version, last::<u32, u64>(), [(1, 10), (2, 20)]);
    let new = || {
        last::<String, Before>()
            .migrate(2, |all: Vec<i64>| {
                Vec::from_iter(all.iter().map(|&it| Before { sum: it as u64 + 1 }))
            })
            .migrate(1, |all: Vec<u64>| vec![all[0] as i64 * 2])
            .migrate(0, |(): ()| ())
            .migrate_keys(1, |key: u32| format!("k{key}"))
    };
    let expected = [("k1", 21), ("k2", 41)].map(|(key, sum)| (key.into(), vec![Before { sum }]));
    assert_eq!(restored(new(), &old(3), []).unwrap(), expected);
    // Stored again as it is, it is still the old version's.
    let file = old(3).to_bytes(&crate::program(3));
    let again = dynpipe::checkpoint::Checkpoint::from_bytes(&file, &crate::program(3)).unwrap();
    assert_eq!(restored(new(), &again, []).unwrap(), expected);

    assert_refused(restored(new(), &old(1), []), &["(last)", "a key"]);
    assert_eq!(restored(last::<u32, u64>(), &old(2), []).unwrap(), [(1, vec![10]), (2, vec![20])]);
    let merged = last::<u32, u64>().migrate_keys(1, |_: u32| 0);
    assert_refused(restored(merged, &old(2), []), &["(last)", "now the same"]);
    let panics = last::<u32, u64>().migrate_keys(1, |key: u32| 1 / (key - 1));
    assert_refused(restored(panics, &old(2), []), &["(last)", "divide by zero"]);
}

#[test]
fn a_conversion_sees_the_values_inside_windows_timers_and_joins() {
    let by_key = || input::<i64>().persistent().watermarks(|time| *time, 0).key_by(|_| ());
    let windows = |length: u64| {
        by_key()
            .window(Windows::sliding(length.try_into().unwrap(), 1.try_into().unwrap()), |time| {
                *time
            })
    };
    let value = |it: Windowed<(), i64, u64>| {
        if let Windowed::Closed { value, .. } = it { value } else { 0 }
    };
    let timer =
        |_: &(), sum: &mut u64, call: Call<i64>, cx: &mut dynpipe::methods::KeyContext<u64>| {
            match call {
                Call::Item(time) => (*sum += 1, cx.wake_at(time + 3)).0,
                Call::Timer(_) | Call::End => cx.emit(*sum),
            }
            Ok(())
        };
    let chains: [&dyn Fn() -> Chain<i64, u64>; 3] = [
        &|| windows(3).fold(0, |sum, _| *sum += 1).map(value).into(),
        &|| {
            windows(12).aggregate(0, |sum, _| *sum += 1, |sum, more| *sum += more).map(value).into()
        },
        &|| by_key().process(0, timer).into(),
    ];
    for chain in chains {
        let old = saved_for(2, chain(), 0..30);
        let doubled = restored(chain(), &old, []).unwrap().into_iter().map(|sum| 2 * sum);
        let converted = restored(chain().migrate(1, |sum: u64| 2 * sum), &old, []).unwrap();
        assert!(!converted.is_empty() && doubled.eq(converted));
    }
    let join =
        || by_key().join(|&time| if time < 5 { Side::Left(time) } else { Side::Right(time) });
    let negated = join().migrate(1, |(left, right): (Vec<i64>, Vec<i64>)| ([-left[0]], right));
    assert_eq!(restored(negated, &saved_for(2, join(), [1]), [9]).unwrap(), [((), (-1, 9))]);
}

/// Version 1 counted in tens.
struct Total {
    sum: u64,
    unit: Option<u64>,
}

impl Generator for Total {
    type Filter = NoFilter<u64, u64>;

    fn item(&mut self, n: u64, cx: &mut Spawner<Self::Filter>) -> Outcome {
        self.sum += n;
        cx.emit(self.sum);
        Ok(Step::Next)
    }
}

impl Persist for Total {
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault> {
        encode(&self.sum, out)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault> {
        decode(saved).map(|sum: u64| self.sum = sum * self.unit.unwrap_or(1))
    }

    fn migrate_from(&mut self, version: u32) -> Result<(), Fault> {
        self.unit = (version == 1).then_some(10);
        Ok(())
    }
}

#[test]
fn a_generator_is_told_of_an_earlier_version() {
    let total = || Pipe::new(Total { sum: 0, unit: None }).persistent();
    assert_eq!(restored(total(), &saved_for(2, total(), [4]), [1]).unwrap(), [41]);
    let keyed = Pipe::new(layers::keyed(0u64, |_: &u8, sum, n: u64| Some(*sum + n))).persistent();
    assert_refused(restored(keyed, &saved(total(), [4]), []), &["pipe 0", "`Total`", "`scan`"]);
}

#[test]
fn a_number_is_not_rounded_inside_a_tagged_or_untagged_enum() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged<N> {
        Price { value: N },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged<N> {
        Price(N),
    }
    assert_refused(read_as::<Tagged<f32>>(Tagged::Price { value: 0.1 }), &["0.1 is not exact"]);
    assert_refused(read_as::<Untagged<f32>>(Untagged::Price(0.1)), &["0.1 is not exact"]);
    assert_refused(read_as::<Untagged<f64>>(Untagged::Price((1u64 << 53) + 1)), &["not exact"]);
    assert_eq!(read_as::<Untagged<f32>>(Untagged::Price(0.5)).unwrap(), Untagged::Price(0.5));
    let exact = read_as::<Untagged<f64>>(Untagged::Price((1u64 << 24) + 1));
    assert_eq!(exact.unwrap(), Untagged::Price(16_777_217.0));
}

#[test]
fn a_state_that_is_too_deep_to_read_is_not_saved() {
    let nested =
        |levels| (0..levels).fold(json!(1), |inner, _| serde_json::Value::Array(vec![inner]));
    assert_eq!(read_as::<serde_json::Value>(nested(127)).unwrap(), nested(127));
    let outcome = try_checkpoint(last(), [((), nested(128))]).and_then(|it| it.wait());
    assert!(outcome.unwrap_err().to_string().contains("more than 128 levels"));
}
