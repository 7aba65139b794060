//! Live triangles as two plain joins in differential-dataflow.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use differential_dataflow::input::Input;
use differential_dataflow::operators::ThresholdTotal;
use dynpipe_algos::live::{Update, Watch};

use super::{Stream, inserts, positive};
use crate::comparison::{digest, lazy};
use crate::cores::Cores;
use crate::{Comparison, Size};

const EVERY: usize = 1000;
/// The input runs ahead of the reports, as it does in a pipe.
const EPOCHS_AHEAD: usize = 4;

pub(super) fn comparison(size: Size, scale: u32) -> Comparison {
    let lines = size.pick(3000, 300_000);
    let (stream, cores) = (lazy(move || inserts(scale, lines)), Cores::choose());
    let about = format!("The first {lines} inserts at scale {scale}; a report every {EVERY}.");
    let watch = Watch::triangles().every(positive(EVERY as u64));
    super::comparison("triangles/joins", about, watch, &stream).items(lines).with_input(
        "differential-dataflow, 2 workers",
        &stream,
        move |stream| joins(stream, cores),
    )
}

fn joins(stream: &Stream, cores: Cores) -> u64 {
    let (epochs, stream) = (stream.len() / EVERY, Arc::<[_]>::from(&stream[..]));
    let workers = timely::execute(timely::Config::process(2), move |worker| {
        cores.pin(worker.index());
        let gains = Rc::new(RefCell::new(vec![0; epochs]));
        let tally = Rc::clone(&gains);
        let (mut input, probe) = worker.dataflow::<usize, _, _>(|scope| {
            let (input, edges) = scope.new_collection::<(u32, u32), isize>();
            let edges = edges.distinct_total();
            let (by_source, whole) = (edges.clone().arrange_by_key(), edges.arrange_by_self());
            let wedges = (by_source.clone())
                .join_core(by_source, |_, &b, &c| (b < c).then_some(((b, c), ())));
            let (probe, _) = wedges
                .join_core(whole, |_, (), ()| Some(()))
                .inspect(move |(_, epoch, gain)| tally.borrow_mut()[*epoch] += gain)
                .probe();
            (input, probe)
        });
        for (epoch, updates) in stream.chunks(EVERY).enumerate() {
            for update in updates.iter().skip(worker.index()).step_by(worker.peers()) {
                match *update {
                    Update::Insert(a, b) if a != b => input.insert((a.min(b), a.max(b))),
                    _ => {}
                }
            }
            input.advance_to(epoch + 1);
            input.flush();
            worker.step_while(|| probe.less_than(&epoch.saturating_sub(EPOCHS_AHEAD)));
        }
        input.close();
        while worker.step() {}
        gains.take()
    });
    let gains = workers.expect("timely starts").join();
    let gains: Vec<_> = gains.into_iter().map(|gains| gains.expect("it finishes")).collect();
    let mut total = 0;
    // The end of the stream has a report of its own.
    digest((0..=epochs).map(|epoch| {
        total += gains.iter().filter_map(|gains| gains.get(epoch)).sum::<isize>();
        total as u64
    }))
}
