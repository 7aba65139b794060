//! One run at a fixed offered rate.
//!
//! An item's time counts from when it was due, not from when there was room to send it, so a stall
//! is charged to every item that it held up.

use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::{Config, Mark, SendError, Token, TraceEvent};
use hdrhistogram::Histogram;

use super::one_pipeline::OnePipeline;
use super::runs::{Limit, Limited};
use crate::Result;

pub(super) const PERCENTILES: [f64; 6] = [50.0, 90.0, 99.0, 99.9, 99.99, 100.0];
/// The parts into which a run's items are divided, to show their latency over time.
const SLICES: usize = 300;

/// A pipeline with the items to offer it.
pub(crate) struct Offer {
    pub(super) items: usize,
    /// If not, an item is done when a beacon that was sent after it has come out.
    pub(super) has_one_result_each: bool,
    /// The pipeline's own.
    pub(super) config: Config,
    pub(super) run: Box<RunOffer>,
}

/// Without a configuration, the thread that sends also does the pipeline's work.
type RunOffer = dyn Fn(Option<Config>, Pace) -> Result<Limited<Latencies>>;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub(super) rate: u64,
    /// How far a run may fall behind.
    pub(super) limit: Duration,
    pub(super) checkpoint_every: Option<Duration>,
}

/// In microseconds.
pub(super) struct Latencies {
    pub(super) percentiles: [f64; PERCENTILES.len()],
    /// The worst in each slice of the run, after the second at which that began.
    pub(super) worst: Vec<(f64, f64)>,
    pub(super) trace: Vec<TraceEvent>,
    /// The seconds by which the trace begins before the first item.
    pub(super) lead: f64,
}

pub(crate) fn offer<In, Out>(workload: OnePipeline<In, Out>) -> Offer
where
    In: Clone + Send + 'static,
    Out: PartialEq + Send + 'static,
{
    let (items, expected) = (workload.items.len(), (workload.sequential)(&workload.items));
    Offer {
        items,
        has_one_result_each: expected.len() == items,
        config: (workload.pipeline)().configuration(),
        run: Box::new(move |config, pace| run(&workload, &expected, config, pace)),
    }
}

/// Encodes checkpoints on a thread of its own, as a service would.
fn start_saver() -> (mpsc::Sender<Checkpoint>, JoinHandle<Result<()>>) {
    let (saver, checkpoints) = mpsc::channel::<Checkpoint>();
    let program = Program::new("latency", 1);
    let save = move |it: Checkpoint| Ok(it.wait().map(|()| drop(it.to_bytes(&program)))?);
    (saver, thread::spawn(move || checkpoints.into_iter().try_for_each(save)))
}

/// One spinning thread both sends and receives, which leaves the other cores to the workers.
fn run<In: Clone + Send + 'static, Out: PartialEq + Send + 'static>(
    workload: &OnePipeline<In, Out>,
    expected: &[Out],
    config: Option<Config>,
    Pace { rate, limit, checkpoint_every }: Pace,
) -> Result<Limited<Latencies>> {
    const WRONG: &str = "the results differ from the sequential ones";
    let due = |item: usize| (item as u128 * 1_000_000_000 / u128::from(rate)) as u64;
    let (count, uses_beacons) = (workload.items.len(), expected.len() != workload.items.len());
    let mut latencies = Histogram::<u64>::new_with_max(1 << 52, 3)?;
    let (slice, mut worst) = (count.div_ceil(SLICES), [0; SLICES]);
    let (mut items, mut expected) = (workload.items.clone().into_iter(), expected.iter());
    let ((saver, saving), pipeline) = (start_saver(), (workload.pipeline)());
    let (sender, mut receiver, mut stepper) = match config {
        Some(config) => pipeline.config(config).start().map(|(a, b)| (a, b, None))?,
        None => pipeline.stepper().map(|(a, b, stepper)| (a, b, Some(stepper)))?,
    };
    let (control, mut next_checkpoint) = (sender.control(), checkpoint_every);
    let (mut sender, mut next, mut owes_beacon) = (Some(sender), items.next(), false);
    let lead = control.stats().elapsed.as_secs_f64();
    let (mut sent, mut done, began) = (0, 0, Instant::now());
    loop {
        stepper.iter_mut().for_each(|stepper| _ = stepper.step());
        let (token, elapsed) = (receiver.try_recv_token()?, began.elapsed());
        let now = elapsed.as_nanos() as u64;
        let ends_an_item = match token {
            Poll::Ready(None) => break,
            Poll::Ready(Some(Token::Item(result))) if expected.next() != Some(&result) => {
                return Err(WRONG.into());
            }
            Poll::Ready(Some(Token::Item(_))) => !uses_beacons,
            Poll::Ready(Some(Token::Mark(Mark::Beacon(_)))) => uses_beacons,
            Poll::Ready(Some(Token::Mark(Mark::Checkpoint))) => {
                // If the saver has failed, joining it says why.
                receiver.take_checkpoint().into_iter().for_each(|it| _ = saver.send(it));
                false
            }
            _ => false,
        };
        let latency = now.saturating_sub(due(done));
        if ends_an_item {
            latencies.record(latency)?;
            worst.get_mut(done / slice).into_iter().for_each(|it| *it = latency.max(*it));
            done += 1;
        }
        if u128::from(latency) > limit.as_nanos() {
            return Ok(Err(Limit::Time(limit)));
        }
        // If the pipeline is closed rather than full, the receiver tells why.
        let Some(open) = &mut sender else { continue };
        if let Some(item) = next.take_if(|_| !owes_beacon && due(sent) <= now) {
            next = open.try_send(item).err().map(SendError::into_inner);
            if next.is_none() {
                (sent, next, owes_beacon) = (sent + 1, items.next(), uses_beacons);
            }
        }
        owes_beacon = owes_beacon && open.try_beacon().is_err();
        if next_checkpoint.is_some_and(|at| at <= elapsed)
            && open.wait_for_mark_room(Duration::ZERO)
        {
            let _ = open.checkpoint([]);
            next_checkpoint = checkpoint_every.map(|every| elapsed + every);
        }
        if let Some(finished) = sender.take_if(|_| sent == count && !owes_beacon) {
            finished.finish();
        }
    }
    if expected.next().is_some() {
        return Err(WRONG.into());
    }
    // The trace is whole once the workers have gone.
    drop((stepper, receiver, saver));
    saving.join().map_err(|_| "saving a checkpoint panicked")??;
    let slices = (0..count).step_by(slice).zip(worst);
    Ok(Ok(Latencies {
        percentiles: PERCENTILES.map(|it| latencies.value_at_percentile(it) as f64 / 1e3),
        worst: slices.map(|(item, nanos)| (due(item) as f64 / 1e9, nanos as f64 / 1e3)).collect(),
        trace: control.trace(),
        lead,
    }))
}

#[test]
fn a_pipeline_that_drops_items_is_timed_by_beacons_and_checked() {
    use std::rc::Rc;

    for (kept, is_right) in [(0, true), (1, false)] {
        let offer = offer(OnePipeline {
            items: (0..5000).collect(),
            pipeline: Rc::new(|| dynpipe::input().filter(|n: &u32| n.is_multiple_of(2)).into()),
            sequential: Rc::new(move |all| all.iter().copied().filter(|n| n % 2 == kept).collect()),
        });
        assert!(!offer.has_one_result_each);
        let (limit, checkpoint_every) = (Duration::from_secs(600), Some(Duration::from_millis(1)));
        for config in [None, Some(Config::new().workers(1).ring_slots(1))] {
            let outcome =
                (offer.run)(config, Pace { rate: 1_000_000_000, limit, checkpoint_every });
            assert_eq!(matches!(outcome, Ok(Ok(run)) if run.percentiles[0] > 0.0), is_right);
        }
    }
}
