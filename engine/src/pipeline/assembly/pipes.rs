//! Assembling a pipe or a partition, in the way that its generator's form calls for.

use std::sync::Arc;

use super::site::Site;
use super::{Assembly, Next, Stages, Starts, keyed};
use crate::error::{Error, PipeLabel};
use crate::interpreter::chain::Transcript;
use crate::link::feed::Feed;
use crate::model::description::Describe;
use crate::model::function_steps::Steps;
use crate::model::generator::{FormVisitor, Generator, ItemOf, KeyedLayer, OutOf};
use crate::model::partition::{KeyFunction, MarkCounts, Partition};
use crate::model::pipe::Pipe;
use crate::model::rules::Rules;
use crate::model::saved::Outline;
use crate::model::step::NO_WATERMARK;
use crate::segment::filters::FilterSegment;
use crate::segment::interface::BoxedSegment;
use crate::segment::shards::pipe::PipeShard;
use crate::segment::shards::sorter::LaneSorter;
use crate::segment::shards::{Left, Order, Sharded};
use crate::segment::single::SingleSegment;
use crate::segment::spread::mapper::BoxedMapper;
use crate::segment::spread::{Direct, Hub, HubSettings};
use crate::segment::trail::LogKind;
use crate::segment::whole::{can_spawn, whole_pipe};

impl<'a, G: Generator + 'a> Stages<'a, ItemOf<G>, OutOf<G>> for Pipe<G> {
    fn assemble(
        self: Box<Self>,
        feed: Feed<ItemOf<G>>,
        next: Next<OutOf<G>>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<OutOf<G>>, Error> {
        let (site, results) = Site::prepare(vec![*self], feed, next, assembly)?;
        let segment = G::visit_form(AsPipe(site))?;
        assembly.add(segment);
        Ok(results)
    }

    fn interpret(
        self: Box<Self>,
        input: Transcript<ItemOf<G>>,
        pipes: &mut Starts,
    ) -> Transcript<OutOf<G>> {
        let label = pipes.next(&self.name).0;
        input.through_pipe(*self, label)
    }
}

impl<'a, G: Generator + 'a> Stages<'a, ItemOf<G>, OutOf<G>> for Partition<'a, G> {
    fn assemble(
        self: Box<Self>,
        feed: Feed<ItemOf<G>>,
        next: Next<OutOf<G>>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<OutOf<G>>, Error> {
        self.check()?;
        let (site, results) = Site::prepare(self.lanes, feed, next, assembly)?;
        let segment = G::visit_form(AsPartition(site, self.key))?;
        assembly.add(segment);
        Ok(results)
    }

    fn interpret(
        self: Box<Self>,
        input: Transcript<ItemOf<G>>,
        pipes: &mut Starts,
    ) -> Transcript<OutOf<G>> {
        let label = pipes.next(&self.lanes.first().map(|it| it.name.clone()).unwrap_or_default()).0;
        input.through_partition(*self, label)
    }
}

struct AsPipe<'s, 'a, G: Generator>(Site<'s, 'a, G>);

impl<'a, G: Generator + 'a> FormVisitor<G> for AsPipe<'_, 'a, G> {
    type Output = Result<BoxedSegment<'a>, Error>;

    fn general(self) -> Self::Output {
        let Site { mut lanes, label, wiring, next, assembly, .. } = self.0;
        let pipe = lanes.remove(0);
        Ok(if const { can_spawn::<G>() } {
            assembly.next_input = None;
            Box::new(FilterSegment::new(pipe, wiring, label, next.weigher, &assembly.links))
        } else {
            let mut pipe = whole_pipe(pipe, label.clone(), next.weigher, &assembly.links);
            pipe.trace(assembly.tracer(LogKind::Causes));
            Box::new(SingleSegment::new(pipe, wiring, label, &assembly.links))
        })
    }

    fn parallel(self) -> Self::Output
    where
        G: Steps<In = ItemOf<G>, Out = OutOf<G>> + Clone,
    {
        let format = self.0.format();
        let Site { mut lanes, label, wiring, assembly, .. } = self.0;
        let mut pipe = lanes.remove(0);
        let steps = pipe.generator().cloned().ok_or_else(|| super::steps::has_died(&label))?;
        // The pipe itself never runs, so a cut gives it back as it is.
        let on_end = move |is_cut| {
            if let Some(cut) = pipe.cut.take().filter(|_| is_cut) {
                cut.put(pipe);
            }
        };
        let settings = HubSettings { always_spreads: true, ..assembly.hub_settings(label) };
        let mapper: BoxedMapper<'a, _, _> = Box::new(steps);
        let direct = Box::new(Direct::new(Some(Box::new(on_end))));
        Ok(Box::new(Hub::new(
            assembly.functions((mapper, Vec::new()), format),
            direct,
            wiring,
            settings,
        )))
    }

    fn keyed(self) -> Self::Output
    where
        G: KeyedLayer,
    {
        if keyed::fits_shards(&self.0.lanes) { keyed::layer(self.0, None) } else { self.general() }
    }
}

struct AsPartition<'s, 'a, G: Generator>(Site<'s, 'a, G>, KeyFunction<'a, ItemOf<G>>);

impl<'a, G: Generator + 'a> FormVisitor<G> for AsPartition<'_, 'a, G> {
    type Output = Result<BoxedSegment<'a>, Error>;

    fn general(self) -> Self::Output {
        let Self(mut site, key) = self;
        let (format, counts) = (site.format(), MarkCounts::of(&site.lanes));
        let shard = |(lane, pipe): (usize, Pipe<G>)| {
            let label = PipeLabel { lane: Some(lane), name: Arc::clone(&pipe.name), ..site.label };
            let pipe = whole_pipe(pipe, label, site.next.weigher, &site.assembly.links);
            PipeShard::new(pipe, lane, format.limits)
        };
        let shards = std::mem::take(&mut site.lanes).into_iter().enumerate().map(shard).collect();
        let on_cut = |shards: Vec<PipeShard<_, _>>, Left { watermark, order, .. }: Left| {
            for (lane, shard) in shards.into_iter().enumerate() {
                shard.cut(order.marks_ahead(lane, watermark));
            }
        };
        let sharded = Sharded::new(
            (Box::new(LaneSorter(key)), shards),
            (format, Order::Pipes(counts)),
            (site.label.clone(), site.assembly.tracer(LogKind::Causes)),
            NO_WATERMARK,
            Some(Box::new(on_cut)),
        );
        Ok(site.into_hub(Box::new(sharded)))
    }

    fn keyed(self) -> Self::Output
    where
        G: KeyedLayer,
    {
        if keyed::fits_shards(&self.0.lanes) {
            keyed::layer(self.0, Some(self.1))
        } else {
            self.general()
        }
    }
}

pub(crate) fn reads_watermarks<G: Generator>() -> bool {
    G::visit_form(Describe).reads_watermarks
}

/// Asks a keyed layer what gives its states their meaning.
struct StateSettings<'p, G: Generator>(&'p [Pipe<G>]);

impl<G: Generator> FormVisitor<G> for StateSettings<'_, G> {
    type Output = Arc<str>;

    fn general(self) -> Arc<str> {
        Arc::default()
    }

    fn keyed(self) -> Arc<str>
    where
        G: KeyedLayer,
    {
        let generators = self.0.iter().filter_map(Pipe::generator);
        let mut kinds = Vec::from_iter(generators.map(|it| it.parts().0.kind().to_string()));
        kinds.dedup();
        kinds.join(", ").into()
    }
}

pub(crate) fn outline<G: Generator>(lanes: &[Pipe<G>]) -> Outline {
    let name = lanes.first().and_then(Pipe::given_name);
    Outline { name, kind: Pipe::<G>::kind().into(), settings: G::visit_form(StateSettings(lanes)) }
}
