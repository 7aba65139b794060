//! The plain queries on timely. Each worker reads its own slices, and keeps no order between keys.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{Exchange, Pipeline as SameWorker};
use timely::dataflow::operators::generic::operator::Operator;
use timely::dataflow::operators::{Input, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};

use super::SLICE;
use super::plain::{Query, answer};

/// The slices that a worker may be ahead of the slowest.
const AHEAD: usize = 8;

type NoResults = CapacityContainerBuilder<Vec<()>>;

/// timely wants serde's traits even between threads, where it never calls them.
#[derive(Clone)]
struct InProcess<T>(T);

impl<T> serde::Serialize for InProcess<T> {
    fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("an item left its process"))
    }
}

impl<'de, T> serde::Deserialize<'de> for InProcess<T> {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(serde::de::Error::custom("an item left its process"))
    }
}

/// Each slice is an epoch. A query that exchanges takes the epochs in order, and so sees each key's
/// items in order. Any other keeps one state on each worker, and joins them only at the end.
pub(super) fn run<Q: Query>(input: &'static [Q::Input], workers: usize) -> u64 {
    let running = timely::execute(timely::Config::process(workers), move |worker| {
        let (mut sender, probe) = (InputHandle::new(), ProbeHandle::new());
        let state = Rc::new(RefCell::new(Q::default()));
        let (shared, mut held) =
            (Rc::clone(&state), BTreeMap::<usize, Vec<Vec<InProcess<Q::Item>>>>::new());
        worker.dataflow::<usize, _, _>(|scope| {
            let items = scope.input_from(&mut sender).container::<Vec<InProcess<Q::Item>>>();
            if Q::KEY.is_some() && workers > 1 {
                // The constant is named here, and not captured, so that its function is inlined.
                let key = |item: &InProcess<Q::Item>| Q::KEY.map_or(0, |key| key(&item.0));
                let by_key = Exchange::new(key);
                items
                    .unary_frontier::<NoResults, _, _, _>(by_key, "query", |_, _| {
                        move |(input, frontier), _| {
                            input.for_each(|epoch, items| {
                                let epoch = epoch.least().copied().unwrap_or(0);
                                held.entry(epoch).or_default().push(mem::take(items));
                            });
                            let mut state = shared.borrow_mut();
                            while let Some(first) =
                                held.first_entry().filter(|it| !frontier.less_equal(it.key()))
                            {
                                let items = first.remove().into_iter().flatten();
                                items.for_each(|it| state.take(it.0));
                            }
                        }
                    })
                    .probe_with(&probe);
            } else {
                items.probe_with(&probe).sink(SameWorker, "query", move |(input, _)| {
                    let mut state = shared.borrow_mut();
                    input.for_each(|_, items| items.drain(..).for_each(|it| state.take(it.0)));
                });
            }
        });
        let (selector, mut items) = (Q::default(), Vec::new());
        for (epoch, slice) in input.chunks(SLICE).enumerate().skip(worker.index()).step_by(workers)
        {
            sender.advance_to(epoch);
            slice
                .iter()
                .for_each(|input| selector.select(input, |item| items.push(InProcess(item))));
            sender.send_batch(&mut items);
            sender.advance_to(epoch + workers);
            worker.step();
            worker.step_while(|| probe.less_than(&epoch.saturating_sub(AHEAD * workers)));
        }
        sender.close();
        while worker.step() {}
        state.take().finish()
    });
    let states = running.expect("timely starts").join().into_iter();
    answer::<Q>(states.flat_map(|groups| groups.expect("it finishes")))
}
