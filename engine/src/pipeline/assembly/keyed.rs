//! Turning the pipe of a keyed layer into shards, and back into a pipe at a cut.

use std::mem;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::pipes::Site;
use super::steps::check;
use crate::error::{Error, Failure, PipeLabel};
use crate::model::generator::{ItemOf, PendingFilters};
use crate::model::partition::KeyFunction;
use crate::model::persist::{Persistence, Save};
use crate::model::pipe::Pipe;
use crate::model::saved::SavedPipe;
use crate::model::step::{Fault, NEVER, NO_WATERMARK};
use crate::operators::form::KeyedLayer;
use crate::operators::keying::Owned;
use crate::operators::rules::{Rules, Singly};
use crate::segment::interface::BoxedSegment;
use crate::segment::shards::keys::{KeyShard, Saver, Saving};
use crate::segment::shards::sorter::{ByKey, KeyHasher};
use crate::segment::shards::{Order, Sharded};
use crate::table::Entry;

/// A shard has one set of rules. Keys that [`Pipe::map_filters`] has brought from another generator
/// have their own, and so run as the filters that they are.
pub(super) fn fits_shards<G: KeyedLayer>(lanes: &[Pipe<G>]) -> bool {
    lanes.iter().all(|lane| {
        let has_rules = |rules| lane.filters().iter().all(|it| Arc::ptr_eq(G::rules_of(it), rules));
        lane.generator().is_some_and(|generator| has_rules(generator.parts().0))
    })
}

/// Saves each key as its filter would be saved.
struct AsFilters<G: KeyedLayer> {
    /// It moves in and out of each key's filter, since every shard would contend for its count.
    rules: Option<Arc<G::Rules>>,
    generator: Save<G>,
    filter: Save<G::Filter>,
}

impl<G: KeyedLayer> Saver<G::Key, G::State> for AsFilters<G> {
    fn begin(&mut self, watermark: i64) -> Result<SavedPipe, Fault> {
        let (rules, mut state) = (self.rules.clone().ok_or("it has failed before")?, Vec::new());
        (self.generator)(&G::generator(rules, watermark), &mut state)?;
        let generator = Some(state);
        Ok(SavedPipe { is_stateless: false, generator, watermark, ..SavedPipe::stateless() })
    }

    fn save(
        &mut self,
        (key, state): (G::Key, G::State),
        saved: &mut SavedPipe,
    ) -> Result<(G::Key, G::State), Fault> {
        let rules = self.rules.take().ok_or("it has failed before")?;
        let (number, due) = (saved.filter_ends.len(), rules.due(&state));
        saved.watches.push((number, crate::key(&key)));
        saved.timers.extend((due != NEVER).then_some((number, due)));
        let filter = G::filter_of(rules, key, state);
        (self.filter)(&filter, &mut saved.filters)?;
        let (rules, key, state) = G::take_apart(filter);
        self.rules = Some(rules);
        Ok((key, state))
    }
}

fn saving<'a, G: KeyedLayer + 'a>(
    persistence: Persistence<G>,
    rules: &Arc<G::Rules>,
) -> Saving<'a, G::Key, G::State> {
    match persistence {
        Persistence::Unknown => Saving::Unknown,
        Persistence::Stateless => Saving::Stateless,
        Persistence::Saved { generator, filter, .. } => {
            Saving::By(Box::new(AsFilters { rules: Some(Arc::clone(rules)), generator, filter }))
        }
    }
}

/// Gives an emptied pipe these keys back, if anyone is to take it from the cut.
fn leave<G: KeyedLayer>(mut pipe: Pipe<G>, entries: impl Iterator<Item = Entry<G::Key, G::State>>) {
    let Some((cut, generator)) = pipe.cut.take().zip(pipe.generator.take()) else { return };
    let (rules, mut entries) = (generator.parts().0, Vec::from_iter(entries));
    entries.sort_by_key(|entry| entry.birth);
    for Entry { key, state, .. } in entries {
        let (watch, due) = (crate::key(&key), rules.due(&state));
        pipe.push_with_timer(G::filter_of(Arc::clone(rules), key, state), [watch], due);
    }
    pipe.generator = Some(G::generator(Arc::clone(rules), pipe.watermark));
    cut.put(pipe);
}

/// One pipe is divided among shards by hash. In a partition, which has a `lane_key`, each lane is one.
pub(super) fn layer<'a, G: KeyedLayer + 'a>(
    mut site: Site<'_, 'a, G>,
    lane_key: Option<KeyFunction<'a, ItemOf<G>>>,
) -> Result<BoxedSegment<'a>, Error> {
    let (mut lanes, is_partition) = (mem::take(&mut site.lanes), lane_key.is_some());
    let (keying, hasher) = (Arc::new(Owned(G::split)), KeyHasher::default());
    let per_lane = if is_partition { 1 } else { site.assembly.shards() };
    let (mut shards, mut birth) = (Vec::new(), NonZeroU64::MIN);
    for (lane, pipe) in lanes.iter_mut().enumerate() {
        let lane = is_partition.then_some(lane);
        let label = PipeLabel { lane, name: Arc::clone(&pipe.name), ..site.label };
        let (rules, watermark) = pipe.generator.as_ref().expect("the pipes fit shards").parts();
        check(&**rules, &label)?;
        pipe.watermark = pipe.watermark.max(watermark);
        let first = shards.len();
        shards.resize_with(first + per_lane, || {
            let shared = (Arc::clone(&keying), Arc::clone(rules), hasher.clone());
            let saving = saving(pipe.persistence, rules);
            KeyShard::<_, _, Singly, _>::new(shared, label.clone(), pipe.watermark, saving)
        });
        let PendingFilters { filters, .. } = mem::take(&mut pipe.pending);
        let adopt = |filter| {
            let (_, key, state) = G::take_apart(filter);
            let (shard, hash) = hasher.locate(&key, per_lane);
            let entry = Entry { key, state, birth };
            birth = birth.saturating_add(1);
            shards[first + shard].adopt(hash, entry)
        };
        let adopted = Failure::catch(|| filters.into_iter().try_for_each(adopt));
        adopted.map_err(|it| it.at_generator(&label))?;
    }
    let let_out = |pipe: &Pipe<G>| match is_partition {
        true => pipe.marks_ahead.iter().fold(NO_WATERMARK, |time, mark| mark.advance(time)),
        false => pipe.watermark,
    };
    let watermark = lanes.iter().map(let_out).min().unwrap_or(NO_WATERMARK);
    let on_cut = move |mut shards: Vec<KeyShard<'a, _, _, _, _>>, watermark, order: &Order| {
        for (lane, (mut pipe, own)) in
            lanes.into_iter().zip(shards.chunks_mut(per_lane)).enumerate()
        {
            pipe.watermark = pipe.watermark.max(watermark);
            pipe.marks_ahead = order.marks_ahead(lane, watermark);
            leave(pipe, own.iter_mut().flat_map(|shard| shard.table.drain()));
        }
    };
    let sharded = Sharded::new(
        (Box::new(ByKey::new(keying, Arc::new(Singly), hasher, lane_key)), shards),
        (site.format(), if is_partition { Order::Keyed } else { Order::Births }),
        site.label.clone(),
        watermark,
        Some(Box::new(on_cut)),
    );
    Ok(site.into_hub(Box::new(sharded)))
}
