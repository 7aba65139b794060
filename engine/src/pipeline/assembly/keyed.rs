//! Turning the pipe of a keyed layer into shards, and back into a pipe at a cut.

use std::mem;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::restore;
use super::restoring::Restoring;
use super::site::Site;
use super::steps::check;
use crate::error::{Error, Failure, PipeLabel};
use crate::model::generator::{ItemOf, KeyedLayer};
use crate::model::partition::{KeyFunction, lane_of};
use crate::model::persist::Persistence;
use crate::model::pipe::Pipe;
use crate::model::rules::{Rules, SharedValues};
use crate::model::step::{Fault, Mark, NO_WATERMARK};
use crate::operators::keying::Owned;
use crate::operators::rules::Singly;
use crate::segment::interface::BoxedSegment;
use crate::segment::shards::keys::KeyShard;
use crate::segment::shards::placement::Placement;
use crate::segment::shards::saving::Saving;
use crate::segment::shards::sorter::{KeyHasher, KeySorter};
use crate::segment::shards::{LaneCheck, Left, Order, Sharded};
use crate::segment::trail::LogKind;
use crate::table::Entry;

/// A shard has one set of rules. Keys that [`Pipe::map_filters`] has brought from another generator
/// have their own, and so run as the filters that they are.
pub(super) fn fits_shards<G: KeyedLayer>(lanes: &[Pipe<G>]) -> bool {
    lanes.iter().all(|lane| {
        let has_rules = |rules| lane.filters().iter().all(|it| Arc::ptr_eq(G::rules_of(it), rules));
        lane.generator().is_some_and(|generator| has_rules(generator.parts().0))
    })
}

fn saving<G: KeyedLayer>(pipe: &Pipe<G>) -> Saving<G::Key, G::State> {
    match (pipe.persistence, pipe.generator().and_then(G::codec)) {
        (Persistence::Stateless, _) => Saving::Stateless,
        (Persistence::Saved { .. }, Some(codec)) => Saving::With(codec),
        _ => Saving::Unknown,
    }
}

/// Gives an emptied pipe these keys back, if anyone is to take it from the cut.
fn leave<G: KeyedLayer>(mut pipe: Pipe<G>, entries: impl Iterator<Item = Entry<G::Key, G::State>>) {
    let Some((cut, mut generator)) = pipe.cut.take().zip(pipe.generator.take()) else { return };
    let (rules, mut entries) = (generator.parts().0, Vec::from_iter(entries));
    entries.sort_by_key(|entry| entry.birth);
    for Entry { key, state, .. } in entries {
        let (watch, due) = (crate::key(&key), rules.due(&state));
        pipe.push_with_timer(G::filter_of(Arc::clone(rules), key, state), [watch], due);
    }
    generator.set_watermark(pipe.watermark);
    pipe.generator = Some(generator);
    cut.put(pipe);
}

/// What finds out whether the keys that a partition begins with are in the right lanes, if that is in doubt.
fn placement<G: KeyedLayer>(saved: Option<&Restoring>, lanes: &[Pipe<G>]) -> Option<Placement> {
    let Some(saved) = saved else {
        let is_unchecked = lanes.iter().any(|lane| lane.is_unchecked);
        return is_unchecked.then(|| Placement::new(lanes.len(), true, false));
    };
    let is_moved = saved.lanes.len() != lanes.len();
    let is_changed = is_moved || saved.is_unchecked || saved.older_version.is_some();
    (is_moved || !saved.keeps_lanes)
        .then(|| Placement::new(lanes.len(), is_changed, saved.is_replayed))
}

/// Hands `add` each saved key with its lane: the old one, unless there are now more or fewer.
fn restore_keys<G: KeyedLayer>(
    saved: &Restoring,
    lanes: &[Pipe<G>],
    add: &mut impl FnMut(usize, G::Key, G::State) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let generator = lanes[0].generator().expect("the pipes fit shards");
    let codec =
        lanes.iter().find_map(|it| it.generator()?.codec()).ok_or("it is not `persistent`")?;
    let rules =
        |lane: usize| &**lanes.get(lane).and_then(Pipe::generator).unwrap_or(generator).parts().0;
    let is_stateless = |lane: usize| lanes.get(lane).is_some_and(Pipe::is_stateless);
    let is_kept = saved.lanes.len() == lanes.len();
    if !is_kept && lanes.iter().any(Pipe::is_stateless) {
        return Err("its keys cannot move into a `stateless` lane".into());
    }
    saved.read_keys(codec, rules, is_stateless, &mut |lane, key, state| {
        add(if is_kept { lane } else { lane_of(crate::key(&key), lanes.len()) }, key, state)
    })
}

/// One pipe is divided among shards by hash. In a partition, which has a `lane_key`, each lane is one.
pub(super) fn layer<'a, G: KeyedLayer + 'a>(
    mut site: Site<'_, 'a, G>,
    lane_key: Option<KeyFunction<'a, ItemOf<G>>>,
) -> Result<BoxedSegment<'a>, Error> {
    let (mut lanes, is_partition) = (mem::take(&mut site.lanes), lane_key.is_some());
    let (keying, hasher) = (Arc::new(Owned(G::split)), KeyHasher::default());
    let per_lane = if is_partition { 1 } else { site.assembly.shards() };
    let (mut shards, saved) = (Vec::new(), site.keys.take());
    for (lane, pipe) in lanes.iter_mut().enumerate() {
        let lane = is_partition.then_some(lane);
        let label = PipeLabel { lane, name: Arc::clone(&pipe.name), ..site.label };
        let (rules, watermark) = pipe.generator.as_ref().expect("the pipes fit shards").parts();
        check(&**rules, &label)?;
        pipe.watermark = saved.as_ref().map_or(pipe.watermark.max(watermark), Restoring::watermark);
        if saved.is_some() {
            pipe.marks_ahead = vec![Mark::Watermark(pipe.watermark)];
        }
        shards.resize_with(shards.len() + per_lane, || {
            let shared = (Arc::clone(&keying), Arc::clone(rules), hasher.clone());
            let saving = saving(pipe);
            KeyShard::<_, _, Singly, _>::new(shared, label.clone(), pipe.watermark, saving)
                .saving_at_once(site.assembly.is_stepped)
        });
    }
    let mut birth = NonZeroU64::MIN;
    let mut placement = placement(saved.as_ref(), &lanes).filter(|_| lanes.len() > 1);
    let mut add = |lane: usize, key: G::Key, state| {
        placement.iter_mut().for_each(|placement| placement.add(&key, lane));
        let ((shard, hash), entry) = (hasher.locate(&key, per_lane), Entry { key, state, birth });
        birth = birth.saturating_add(1);
        shards[lane * per_lane + shard].begin_with(hash, entry)
    };
    for (lane, pipe) in lanes.iter_mut().enumerate() {
        let mut keys = mem::take(&mut pipe.pending).filters.into_iter().map(G::take_apart);
        let added = Failure::catch(|| keys.try_for_each(|(key, state)| add(lane, key, state)));
        added.map_err(|failure| failure.at_generator(&site.label))?;
    }
    if let Some(saved) = saved {
        restore(&site.label, || {
            saved.read_shared::<()>(None)?;
            restore_keys(&saved, &lanes, &mut add)
        })?;
    }
    let let_out = |pipe: &Pipe<G>| match is_partition {
        true => pipe.marks_ahead.iter().fold(NO_WATERMARK, |time, mark| mark.advance(time)),
        false => pipe.watermark,
    };
    let watermark = lanes.iter().map(let_out).min().unwrap_or(NO_WATERMARK);
    let on_cut = move |mut shards: Vec<KeyShard<'a, _, _, _, _>>, left: Left| {
        for (lane, (mut pipe, own)) in
            lanes.into_iter().zip(shards.chunks_mut(per_lane)).enumerate()
        {
            pipe.watermark = pipe.watermark.max(left.watermark);
            pipe.marks_ahead = left.order.marks_ahead(lane, left.watermark);
            pipe.is_unchecked = left.is_unchecked;
            leave(pipe, own.iter_mut().flat_map(|shard| shard.table.drain()));
        }
    };
    let mut sharded = Sharded::new(
        (Box::new(KeySorter::new(keying, Arc::new(Singly), hasher, lane_key)), shards),
        (site.format(), if is_partition { Order::Keyed } else { Order::Births }),
        (site.label.clone(), site.assembly.tracer(LogKind::Causes)),
        watermark,
        Some(Box::new(on_cut)),
    );
    sharded.lane_check = placement.filter(|it| !it.is_settled()).map(|placement| LaneCheck {
        placement,
        check: |placement, item, value| placement.check(G::key_of(item), value),
        regroup: KeyShard::regroup,
    });
    Ok(site.into_hub(Box::new(sharded)))
}
