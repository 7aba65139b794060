//! Assembling the stages that a pipeline's methods have made.

use std::borrow::Borrow;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::restoring::Restoring;
use super::{Assembly, Next, Stages, Starts, restore};
use crate::error::{Error, ErrorKind, PipeLabel};
use crate::interpreter::chain::{self, Transcript};
use crate::link::feed::Feed;
use crate::model::codec::Codec;
use crate::model::rules::Rules;
use crate::model::step::NO_WATERMARK;
use crate::operators::keying::Keying;
use crate::operators::rules::Combiner;
use crate::segment::shards::keys::KeyShard;
use crate::segment::shards::saving::Saving;
use crate::segment::shards::sorter::{KeyHasher, KeySorter};
use crate::segment::shards::{Order, Sharded};
use crate::segment::spread::mapper::BoxedMapper;
use crate::segment::spread::{Direct, Hub};
use crate::segment::trail::LogKind;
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

/// Function stages by themselves, under the name of their methods.
pub(crate) struct FunctionStages<'a, I, O>(pub(crate) BoxedMapper<'a, I, O>, pub(crate) Arc<str>);

impl<'a, I, O> FunctionStages<'a, I, O> {
    fn interpret(self, input: Transcript<I>, pipes: &mut Starts<'a>) -> (Transcript<O>, PipeLabel) {
        let ((label, start), links) =
            (pipes.next(&self.1), chain::links(1 + pipes.tally.sides.len()));
        let sides = pipes.connect(start.sides, &links);
        (input.through_functions(self.0, sides, &label, &links.signals), label)
    }
}

impl<'a, I: Send + 'a, O: Send + 'a> Stages<'a, I, O> for FunctionStages<'a, I, O> {
    fn assemble(
        self: Box<Self>,
        feed: Feed<I>,
        next: Next<O>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<O>, Error> {
        let Self(mut mapper, name) = *self;
        let (label, start) = assembly.pipes.next(&name);
        restore_watermarks(&mut mapper, start.watermarks);
        let functions = assembly.functions((mapper, start.sides), assembly.format(|_| 0, &next));
        let (wiring, results) = assembly.wire(feed, &label, true);
        let (direct, settings) = (Box::new(Direct::new(None)), assembly.hub_settings(label));
        assembly.add(Box::new(Hub::new(functions, direct, wiring, settings)));
        Ok(results)
    }

    fn interpret(self: Box<Self>, input: Transcript<I>, pipes: &mut Starts<'a>) -> Transcript<O> {
        (*self).interpret(input, pipes).0
    }
}

/// Function stages, and the keyed method that takes their results.
pub(crate) struct KeyedMethod<'a, I, M, Y: Keying<M>, C, R: Rules<Y::Key>> {
    pub(crate) functions: FunctionStages<'a, I, M>,
    pub(crate) keying: Y,
    pub(crate) combiner: Arc<C>,
    pub(crate) rules: Arc<R>,
    pub(crate) codec: Option<Codec<Y::Key, R::State>>,
    pub(crate) has_timers: bool,
}

impl<'a, I: Send + 'a, M: Send + 'a, Y, C, R> Stages<'a, I, R::Out>
    for KeyedMethod<'a, I, M, Y, C, R>
where
    Y: Keying<M> + 'a,
    C: Combiner<Y::Item> + 'a,
    R: Rules<Y::Key, Item = C::Combined, State: Send, Out: Send> + 'a,
    Y::Key: 'a,
    R::State: 'a,
    R::Out: 'a,
{
    fn assemble(
        self: Box<Self>,
        feed: Feed<I>,
        next: Next<R::Out>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<R::Out>, Error> {
        let Self { functions, keying, combiner, mut rules, codec, has_timers } = *self;
        let FunctionStages(mut mapper, name) = functions;
        let ((label, start), keying, hasher) =
            (assembly.pipes.next(&name), Arc::new(keying), KeyHasher::default());
        check(&*rules, &label)?;
        restore_watermarks(&mut mapper, start.watermarks);
        if let Some(saved) = &start.state {
            restore(&label, || R::restore_shared(&mut rules, saved))?;
        }
        let shard = |index| {
            let saving = codec.map_or(Saving::Unknown, Saving::With);
            let shared = (Arc::clone(&keying), R::for_shard(&rules, index), hasher.clone());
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
        let reads_watermarks = has_timers || next.reads_watermarks;
        let format = assembly.format(|_| 0, &Next { weigher: |_| 0, reads_watermarks });
        let functions = assembly.functions((mapper, start.sides), format);
        let sorter = Box::new(KeySorter::new(keying, combiner, hasher, None));
        let output = (assembly.format(|_| 0, &next), Order::Births);
        let place = (label.clone(), assembly.tracer(LogKind::Causes));
        let sharded = Box::new(Sharded::new((sorter, shards), output, place, watermark, None));
        let (wiring, results) = assembly.wire(feed, &label, true);
        let settings = assembly.hub_settings(label);
        assembly.add(Box::new(Hub::new(functions, sharded, wiring, settings)));
        Ok(results)
    }

    fn interpret(
        self: Box<Self>,
        input: Transcript<I>,
        pipes: &mut Starts<'a>,
    ) -> Transcript<R::Out> {
        let (mut mapped, label) = self.functions.interpret(input, pipes);
        if let Err(error) = check(&*self.rules, &label) {
            mapped = Transcript::failed(error);
        }
        mapped.through_keys((&self.keying, &*self.combiner, self.rules), &label)
    }
}
