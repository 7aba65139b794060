//! Partitions whose lanes or whose function have changed.

use dynpipe::layers::{self, Keyed};
use dynpipe::{Pipe, Pipeline};

use crate::{Chain, assert_refused, restored, saved, saved_for, schedule};

type Item = (u32, u64);
type Function = fn(&Item) -> u64;

const HASH: Function = |it| dynpipe::key(&it.0);
const NUMBER: Function = |it| it.0.into();
const TENS: Function = |it| (it.0 / 10).into();

fn sums() -> Pipe<Keyed<'static, u32, u64, u64, Item>> {
    let step = |key: &u32, sum: &mut u64, n| {
        *sum += n;
        Some((*key, *sum))
    };
    Pipe::new(layers::keyed(0, step)).named("sums").persistent()
}

fn in_lanes(lanes: usize, function: Function) -> Chain<Item, Item> {
    layers::partition(lanes, function, |_| sums()).into()
}

fn items(keys: std::ops::Range<u32>) -> impl Iterator<Item = Item> {
    keys.map(|key| (key, u64::from(key) + 1))
}

/// New keys first, and then each old one twice.
fn later() -> impl Iterator<Item = Item> {
    items(500..600).chain(items(0..300)).chain(items(0..600))
}

#[test]
fn keys_go_where_todays_function_sends_them() {
    let expected = Pipeline::new(sums()).collect::<Vec<_>>(items(0..300).chain(later())).unwrap();
    let shapes = [(4, NUMBER), (4, HASH), (7, NUMBER), (7, HASH), (1, TENS), (4, TENS)];
    for (seed, (old, new)) in
        (0..).zip(shapes.iter().flat_map(|old| shapes[..5].iter().map(move |new| (old, new))))
    {
        // Nothing but a new version tells a change from `TENS` to `NUMBER`.
        let version = if seed == 25 { 2 } else { 1 };
        let before = saved_for(version, in_lanes(old.0, old.1), items(0..300));
        let results = restored(in_lanes(new.0, new.1).config(schedule(seed)), &before, later());
        assert_eq!(results.unwrap(), expected[300..], "seed {seed}");
        assert_eq!(restored(sums(), &before, later()).unwrap(), expected[300..]);
    }
}

#[test]
fn keys_that_have_moved_are_saved_in_their_new_lanes() {
    let old = saved(in_lanes(4, NUMBER), items(0..300));
    let moved = saved(in_lanes(4, HASH).restore(old), items(0..10));
    let unbroken = saved(in_lanes(4, HASH), items(0..300).chain(items(0..10)));
    let [moved, unbroken] = [moved, unbroken].map(|it| {
        let delivered = it.results() + 5;
        in_lanes(4, HASH).resume(it, delivered).collect::<Vec<_>>(later()).unwrap()
    });
    assert_eq!(moved, unbroken);
}

#[test]
fn keys_that_cannot_be_placed_are_refused() {
    let old = saved(in_lanes(4, NUMBER), items(0..300));
    for lanes in [4, 5] {
        assert_refused(
            restored(in_lanes(lanes, TENS), &old, later()),
            &["(sums)", "`dynpipe::key`"],
        );
    }
    let skipping = in_lanes(4, HASH).resume(old, 301).collect::<Vec<_>>(later());
    assert_refused(skipping, &["(sums)", "cannot be skipped"]);
}

#[test]
fn an_unchanged_function_may_look_at_more_than_the_key() {
    let by_amount: Function = |it| it.1;
    for before in [vec![(1, 0), (2, 1)], vec![(1, 0), (1, 1), (2, 1)]] {
        let after = [(1, 1), (2, 2), (1, 2), (2, 1)];
        let all = in_lanes(3, by_amount).collect::<Vec<_>>(before.clone().into_iter().chain(after));
        let old = saved(in_lanes(3, by_amount), before.clone());
        assert_eq!(
            restored(in_lanes(3, by_amount), &old, after).unwrap(),
            all.unwrap()[before.len()..]
        );
    }
    let split = saved(in_lanes(3, by_amount), [(1, 0), (1, 1)]);
    assert_refused(restored(in_lanes(4, by_amount), &split, []), &["(sums)", "now the same"]);
}

#[test]
fn keys_that_were_saved_or_cut_before_they_could_move_still_do() {
    let expected = Pipeline::new(sums()).collect::<Vec<_>>(items(0..300).chain(later())).unwrap();
    let old = saved(in_lanes(4, NUMBER), items(0..300));
    for (lanes, function) in [(7, NUMBER), (4, HASH)] {
        let between = saved(in_lanes(lanes, function).restore(old.clone()), later().take(100));
        let results = restored(in_lanes(lanes, function), &between, later().skip(100));
        assert_eq!(results.unwrap(), expected[400..]);

        let mut pipes = Vec::from_iter((0..lanes).map(|_| sums()));
        let cuts = Vec::from_iter(pipes.iter_mut().map(Pipe::on_cut));
        let mut pipes = pipes.into_iter();
        let first: Chain<_, _> =
            layers::partition(lanes, function, |_| pipes.next().unwrap()).into();
        saved(first.restore(old.clone()), later().take(100));
        let second = layers::partition(lanes, function, |lane| cuts[lane].take().unwrap());
        let results = Chain::from(second).collect::<Vec<_>>(later().skip(100));
        assert_eq!(results.unwrap(), expected[400..]);
    }
    let between = saved(in_lanes(5, TENS).restore(old), later().take(100));
    assert_refused(restored(in_lanes(5, TENS), &between, later().skip(100)), &["(sums)"]);
}

#[test]
fn an_unchanged_function_may_make_exceptions() {
    let with_refunds: Function = |it| if it.1 == 0 { 0 } else { it.0.into() };
    let with_vips: Function = |it| if it.1 % 10 == 0 { 0 } else { dynpipe::key(&it.0) };
    let after = || (0..300).map(|key| (key, u64::from(key % 3))).chain(items(0..300));
    for (function, needs_telling) in [(with_refunds, true), (with_vips, false)] {
        let after = || [(9, 1), (19, 1), (29, 1), (39, 1)].into_iter().chain(after());
        let all = in_lanes(4, function).collect::<Vec<_>>(items(0..300).chain(after())).unwrap();
        let mut old = saved(in_lanes(4, function), items(0..300));
        if needs_telling {
            assert_refused(restored(in_lanes(4, function), &old, after()), &["keep_lanes"]);
            old.keep_lanes();
        }
        assert_eq!(restored(in_lanes(4, function), &old, after()).unwrap(), all[300..]);
    }
}

#[test]
fn some_lanes_may_be_stateless() {
    let mixed = |kept| -> Chain<Item, Item> {
        layers::partition(2, NUMBER, |lane| if lane == kept { sums() } else { sums().stateless() })
            .into()
    };
    let old = saved(mixed(1), [(1, 5), (2, 6)]);
    assert_eq!(restored(mixed(1), &old, [(1, 1), (2, 1)]).unwrap(), [(1, 6), (2, 1)]);
    assert_refused(restored(mixed(0), &old, []), &["(sums)", "`stateless`"]);
}
