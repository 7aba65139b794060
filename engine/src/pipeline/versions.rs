//! What a [live switch](crate::switch) needs of its pipelines.

use std::sync::{Arc, OnceLock};

use super::assembly::{Assembly, Next, Stages, Starts};
use super::chain::Pipeline;
use super::inputs::Producers;
use super::linked::{Declared, Linked};
use super::setup::InSwitch;
use crate::config::Config;
use crate::ends::receiver::Receiver;
use crate::ends::sender::Sender;
use crate::error::{Error, ErrorKind, PipeLabel};
use crate::interpreter::chain::Transcript;
use crate::link::feed::Feed;
use crate::metrics::Metrics;
use crate::model::saved::Checkpoint;
use crate::segment::single::SingleSegment;
use crate::segment::spread::mapper::{BoxedMapper, Unchanged};
use crate::segment::trail::Trail;
use crate::segment::whole::WholePipe;

impl<'a, In: Send + 'a, Out: Send + 'a> Pipeline<'a, In, Out> {
    /// Gives it these metrics too unless it has its own, and tells which it has.
    pub(crate) fn join_switch(
        &mut self,
        place: InSwitch,
        metrics: Option<&Metrics>,
    ) -> Option<Metrics> {
        let setup = &mut self.linked.setup;
        (setup.place, setup.metrics) = (Some(place), setup.metrics.take().or(metrics.cloned()));
        setup.metrics.clone()
    }

    pub(crate) fn check_saving(&self) -> Result<(), Error> {
        self.linked.check_saving()
    }

    /// Whether it goes on from an earlier run.
    pub(crate) fn is_resumed(&self) -> bool {
        self.linked.setup.restored.is_some() || self.linked.setup.delivered.is_some()
    }

    /// The first pipe whose state a cut would lose.
    pub(crate) fn lost_at_cut(&self) -> Option<PipeLabel> {
        let pipes = &self.linked.pipes;
        pipes.iter().position(|pipe| !pipe.survives_cut).map(|at| pipes[at].label(at))
    }
}

/// A run that only merges producers, and outlasts the versions that it feeds.
pub(crate) struct Merge<T> {
    pub(crate) senders: Vec<Sender<T>>,
    pub(crate) receiver: Receiver<()>,
    pub(crate) trail: Trail,
}

/// Starts the merge for a flow's `first` version. It has a thread of its own, so `relay` may block.
pub(crate) fn start_merge<T: Send + 'static, Out>(
    producers: Producers<'static, T>,
    first: &Pipeline<'static, T, Out>,
    relay: Box<dyn WholePipe<T, ()>>,
) -> Result<Merge<T>, Error> {
    let (trail, name) = (Arc::default(), "merge".into());
    let mut nothing: BoxedMapper<T, T> = Box::new(Unchanged(Default::default()));
    let declared = Declared::of_methods(&name, (&mut nothing, Vec::new()), None);
    let stage = Box::new(RelayStage { relay, name, trail: Arc::clone(&trail) });
    let linked =
        Linked { weigher: first.linked.weigher, ..Linked::new(stage, vec![declared], true) };

    let Config { limits, ring_slots, preallocates, .. } =
        first.linked.setup.config.clone().unwrap_or_default();
    let config = Config { limits, ring_slots, preallocates, ..Config::new() }
        .workers(1)
        .thread_name("dynpipe-merge");
    let inputs = first.linked.setup.restored.as_ref().map(|saved| Checkpoint {
        inputs: saved.inputs.clone(),
        watermark: saved.watermark,
        ..Checkpoint::empty(0)
    });
    let merge: Pipeline<T, ()> = Pipeline::of(linked);
    let (senders, receiver) = merge.config(config).resume(inputs, 0).start_many(producers)?;
    Ok(Merge { senders, receiver, trail: trail.get().cloned().unwrap_or_default() })
}

struct RelayStage<T> {
    relay: Box<dyn WholePipe<T, ()>>,
    name: Arc<str>,
    trail: Arc<OnceLock<Trail>>,
}

impl<T: Send + 'static> Stages<'static, T, ()> for RelayStage<T> {
    fn assemble(
        self: Box<Self>,
        feed: Feed<T>,
        _: Next<()>,
        assembly: &mut Assembly<'static>,
    ) -> Result<Feed<()>, Error> {
        let _ = self.trail.set(assembly.trail.clone());
        let label = assembly.pipes.next(&self.name).0;
        let (wiring, ending) = assembly.wire(feed, &label, false);
        assembly.add(Box::new(SingleSegment::new(self.relay, wiring, label, &assembly.links)));
        Ok(ending)
    }

    fn interpret(self: Box<Self>, _: Transcript<T>, _: &mut Starts) -> Transcript<()> {
        Transcript::failed(Error::new(ErrorKind::Setup, "only a switch has a relay"))
    }
}
