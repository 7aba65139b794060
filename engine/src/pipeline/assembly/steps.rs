//! Assembling the stages that a pipeline's methods have made.

use std::borrow::Borrow;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::{Assemble, Assembly, Next};
use crate::error::{Error, ErrorKind, PipeLabel};
use crate::model::saved::SavedPipe;
use crate::model::step::{Fault, NO_WATERMARK};
use crate::operators::keying::Keying;
use crate::operators::rules::{Combiner, Rules};
use crate::operators::saving::Codec;
use crate::segment::shards::keys::{KeyShard, Saver, Saving};
use crate::segment::shards::sorter::{ByKey, KeyHasher};
use crate::segment::shards::{Order, Sharded};
use crate::segment::spread::mapper::BoxedMapper;
use crate::segment::spread::{Direct, Hub};
use crate::table::Entry;

pub(super) fn has_died(label: &PipeLabel) -> Error {
    Error::new(ErrorKind::Checkpoint, format!("{label} was saved after it had died"))
}

pub(super) fn check<K>(rules: &(impl Rules<K> + ?Sized), label: &PipeLabel) -> Result<(), Error> {
    let refuse = |why| Err(Error::new(ErrorKind::Setup, format!("{label} cannot run: {why}")));
    rules.problem().map_or(Ok(()), refuse)
}

fn watermarks_in<I, O>(mapper: &mut BoxedMapper<I, O>) -> usize {
    let mut count = 0;
    mapper.each_watermark(&mut |_| count += 1);
    count
}

/// Gives the steps their last watermarks, which are saved as a generator's state would be.
fn restore_steps<I, O>(
    mapper: &mut BoxedMapper<I, O>,
    saved: &SavedPipe,
    is_stateless: bool,
    settings: &str,
) -> Result<(), Fault> {
    if saved.is_stateless != is_stateless {
        let had = if is_stateless { "state" } else { "no state" };
        return Err(format!("it had {had} when it was saved").into());
    }
    let state = saved.generator.as_deref().unwrap_or_default();
    let other = || format!("it was no `{}` when it was saved", settings.trim_end());
    let (times, rest) = state.strip_prefix(settings.as_bytes()).ok_or_else(other)?.as_chunks();
    if times.len() != watermarks_in(mapper) || !rest.is_empty() {
        return Err("it was made of other stages when it was saved".into());
    }
    let mut times = times.iter().copied().map(i64::from_le_bytes);
    mapper.each_watermark(&mut |sent| *sent = times.next().unwrap_or(*sent));
    Ok(())
}

/// Function stages by themselves.
pub(crate) fn functions<'a, I: Send + 'a, O: Send + 'a>(
    mut mapper: BoxedMapper<'a, I, O>,
    name: Arc<str>,
) -> Assemble<'a, I, O> {
    Box::new(move |feed, next, assembly| {
        let (label, is_stateless) = (assembly.next_pipe(&name), watermarks_in(&mut mapper) == 0);
        assembly.restore(
            &label,
            (1, is_stateless),
            &mut |_, saved| match saved.filter_ends.len() {
                0 => restore_steps(&mut mapper, &saved, is_stateless, ""),
                _ => Err("it had keys when it was saved".into()),
            },
        )?;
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
    /// A line that says what gives the states their meaning. It is saved before the watermarks.
    pub(crate) settings: String,
}

struct WithCodec<K, S>(Codec<K, S>, Arc<str>);

impl<K, S> Saver<K, S> for WithCodec<K, S> {
    fn begin(&mut self, watermark: i64) -> Result<SavedPipe, Fault> {
        let generator = Some(self.1.as_bytes().to_vec());
        Ok(SavedPipe { is_stateless: false, generator, watermark, ..SavedPipe::stateless() })
    }

    fn save(&mut self, (key, state): (K, S), saved: &mut SavedPipe) -> Result<(K, S), Fault> {
        (self.0.save)(&key, &state, &mut saved.filters).map(|()| (key, state))
    }
}

/// Function stages, and the keyed method that takes their results.
pub(crate) fn keyed<'a, I: Send + 'a, M: Send + 'a, Y, C, R>(
    mut mapper: BoxedMapper<'a, I, M>,
    Keyed { keying, combiner, rules, codec, has_timers, settings }: Keyed<
        Y,
        C,
        R,
        Y::Key,
        R::State,
    >,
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
        let (label, keying, hasher) =
            (assembly.next_pipe(&name), Arc::new(keying), KeyHasher::default());
        check(&*rules, &label)?;
        assembly.check_saving(&label, codec.is_some())?;
        let settings = Arc::<str>::from(settings);
        let shard = |_| {
            let saving = codec.map_or(Saving::Unknown, |codec| {
                Saving::By(Box::new(WithCodec(codec, Arc::clone(&settings))))
            });
            let shared = (Arc::clone(&keying), Arc::clone(&rules), hasher.clone());
            KeyShard::<M, Y, C, R>::new(shared, label.clone(), NO_WATERMARK, saving)
        };
        let (mut shards, mut watermark) =
            (Vec::from_iter((0..assembly.shards()).map(shard)), NO_WATERMARK);
        assembly.restore(&label, (1, false), &mut |_, saved| {
            let codec = codec.ok_or("the pipeline is not `persistent`")?;
            restore_steps(&mut mapper, &saved, false, &settings)?;
            watermark = saved.watermark;
            saved.each_filter().zip(0..).try_for_each(|(saved, older)| {
                let (key, state) = (codec.restore)(saved)?;
                let (shard, hash) = hasher.locate(key.borrow(), shards.len());
                let birth = NonZeroU64::MIN.saturating_add(older);
                shards[shard].adopt(hash, Entry { key, state, birth })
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
