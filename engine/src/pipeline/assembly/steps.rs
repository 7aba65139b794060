//! Assembling the stages that a pipeline's methods have made.

use std::borrow::Borrow;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::restoring::Restoring;
use super::{Assemble, Assembly, Next, restore};
use crate::error::{Error, ErrorKind, PipeLabel};
use crate::model::step::NO_WATERMARK;
use crate::operators::keying::Keying;
use crate::operators::rules::{Combiner, Rules};
use crate::operators::saving::Codec;
use crate::segment::shards::keys::KeyShard;
use crate::segment::shards::saving::Saving;
use crate::segment::shards::sorter::{ByKey, KeyHasher};
use crate::segment::shards::{Order, Sharded};
use crate::segment::spread::mapper::BoxedMapper;
use crate::segment::spread::{Direct, Hub};
use crate::table::Entry;

pub(super) fn has_died(label: &PipeLabel) -> Error {
    Error::new(ErrorKind::Checkpoint, format!("{label} was saved after it had died"))
}

pub(super) fn cannot_run(label: &PipeLabel, why: &str) -> Error {
    Error::new(ErrorKind::Setup, format!("{label} cannot run: {why}"))
}

pub(super) fn check<K>(rules: &(impl Rules<K> + ?Sized), label: &PipeLabel) -> Result<(), Error> {
    rules.problem().map_or(Ok(()), |why| Err(cannot_run(label, why)))
}

/// How many of the steps make watermarks.
pub(crate) fn watermarks_in<I, O>(mapper: &mut BoxedMapper<I, O>) -> usize {
    let mut count = 0;
    mapper.each_watermark(&mut |_| count += 1);
    count
}

fn restore_watermarks<I, O>(mapper: &mut BoxedMapper<I, O>, saved: Vec<Option<i64>>) {
    let mut saved = saved.into_iter();
    mapper.each_watermark(&mut |sent| *sent = saved.next().flatten().unwrap_or(*sent));
}

/// Function stages by themselves.
pub(crate) fn functions<'a, I: Send + 'a, O: Send + 'a>(
    mut mapper: BoxedMapper<'a, I, O>,
    name: Arc<str>,
) -> Assemble<'a, I, O> {
    Box::new(move |feed, next, assembly| {
        let ((label, start), is_stateless) =
            (assembly.next_pipe(&name), watermarks_in(&mut mapper) == 0);
        restore_watermarks(&mut mapper, start.watermarks);
        let (format, (wiring, results)) =
            (assembly.format(|_| 0, &next), assembly.wire(feed, &label, true));
        let (direct, settings) =
            (Box::new(Direct::new(None)), assembly.hub_settings(label, is_stateless));
        assembly.add(Box::new(Hub::new((mapper, format), direct, wiring, settings)));
        Ok(results)
    })
}

/// A keyed method, less the function stages before it.
pub(crate) struct Keyed<Y, C, R, K, S> {
    pub(crate) keying: Y,
    pub(crate) combiner: Arc<C>,
    pub(crate) rules: Arc<R>,
    pub(crate) codec: Option<Codec<K, S>>,
    pub(crate) has_timers: bool,
}

/// Function stages, and the keyed method that takes their results.
pub(crate) fn keyed<'a, I: Send + 'a, M: Send + 'a, Y, C, R>(
    mut mapper: BoxedMapper<'a, I, M>,
    Keyed { keying, combiner, rules, codec, has_timers }: Keyed<Y, C, R, Y::Key, R::State>,
    name: Arc<str>,
) -> Assemble<'a, I, R::Out>
where
    Y: Keying<M> + 'a,
    C: Combiner<Y::Item> + 'a,
    R: Rules<Y::Key, Item = C::Combined, State: Send, Out: Send> + 'a,
    Y::Key: 'a,
    R::State: 'a,
    R::Out: 'a,
{
    Box::new(move |feed, next, assembly: &mut Assembly<'a>| {
        let ((label, start), keying, hasher) =
            (assembly.next_pipe(&name), Arc::new(keying), KeyHasher::default());
        check(&*rules, &label)?;
        assembly.check_saving(&label, codec.is_some())?;
        restore_watermarks(&mut mapper, start.watermarks);
        let shard = |_| {
            let saving = codec.map_or(Saving::Unknown, Saving::With);
            let shared = (Arc::clone(&keying), Arc::clone(&rules), hasher.clone());
            KeyShard::<M, Y, C, R>::new(shared, label.clone(), NO_WATERMARK, saving)
                .saving_at_once(assembly.is_stepped)
        };
        let (mut shards, mut birth) =
            (Vec::from_iter((0..assembly.shards()).map(shard)), NonZeroU64::MIN);
        let watermark = start.state.as_ref().map_or(NO_WATERMARK, Restoring::watermark);
        restore(&label, || {
            let Some(saved) = start.state else { return Ok(()) };
            let codec = codec.ok_or("the pipeline is not `persistent`")?;
            saved.read_keys(codec, |_| &*rules, |_| false, &mut |_, key, state| {
                let (shard, hash) = hasher.locate(key.borrow(), shards.len());
                let entry = Entry { key, state, birth };
                birth = birth.saturating_add(1);
                shards[shard].begin_with(hash, entry)
            })
        })?;
        let sorter = Box::new(ByKey::new(keying, combiner, hasher, None));
        let output = (assembly.format(|_| 0, &next), Order::Births);
        let sharded =
            Box::new(Sharded::new((sorter, shards), output, label.clone(), watermark, None));
        let reads_watermarks = has_timers || next.reads_watermarks;
        let format = assembly.format(|_| 0, &Next { weigher: |_| 0, reads_watermarks });
        let (wiring, results) = assembly.wire(feed, &label, true);
        let settings = assembly.hub_settings(label, false);
        assembly.add(Box::new(Hub::new((mapper, format), sharded, wiring, settings)));
        Ok(results)
    })
}
