//! Live counts over a Kronecker stream. The answer is the digest of every report.

#[cfg(feature = "differential")]
mod differential;
mod forest;

use std::num::NonZeroU64;
use std::rc::Rc;

use dynpipe_algos::generate;
use dynpipe_algos::live::{Update, Watch};

use crate::comparison::{Lazy, digest, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

type Stream = Vec<Update<u32>>;

fn positive(number: u64) -> NonZeroU64 {
    NonZeroU64::new(number).expect("it is not zero")
}

fn inserts(scale: u32, lines: u64) -> Stream {
    generate::kron(scale, lines, 1).map(|[a, b]| Update::Insert(a, b)).collect()
}

/// Every third update deletes what a random earlier one inserted.
fn with_deletes(scale: u32, lines: u64) -> Stream {
    let (mut edges, mut inserted) = (generate::kron(scale, lines, 1), Vec::new());
    let mut random = fastrand::Rng::with_seed(1);
    let update = |line| {
        if line % 3 == 2 {
            let [a, b] = inserted.swap_remove(random.usize(..inserted.len()));
            return Update::Delete(a, b);
        }
        let [a, b] = edges.next().expect("there is an edge for each line");
        inserted.push([a, b]);
        Update::Insert(a, b)
    };
    (0..lines).map(update).collect()
}

fn piped(watch: &Watch, workers: usize, stream: &Stream) -> u64 {
    (watch.clone().config(pinned(workers)))
        .run(stream.iter().copied(), |reports| digest(reports.map(|report| report.count)))
        .expect("the engine starts")
}

fn sequential(watch: &Watch, stream: &Stream) -> u64 {
    let mut graph = watch.sequential();
    let reports = stream.iter().filter_map(|&update| graph.apply(update).expect("the graph fits"));
    let counts: Vec<_> = reports.map(|report| report.count).collect();
    digest(counts.into_iter().chain([graph.report().count]))
}

fn comparison(name: &str, about: String, watch: Watch, stream: &Lazy<Stream>) -> Comparison {
    let (known, [first, second, third, fourth]) =
        (Rc::clone(stream), [(); 4].map(|()| watch.clone()));
    Comparison::new(format!("watch/{name}"), about, lazy(move || sequential(&first, &known)))
        .with_input("pipe, 2 workers", stream, move |stream| piped(&second, 2, stream))
        .with_input("pipe, 1 worker", stream, move |stream| piped(&third, 1, stream))
        .with_input("sequential", stream, move |stream| sequential(&fourth, stream))
}

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    let scale = size.pick(9, 18);
    let (lines, window) = (16 << scale, 4 << scale);
    let (growing, churning) =
        (lazy(move || inserts(scale, lines)), lazy(move || with_deletes(scale, lines)));
    let mut all = Vec::new();
    for (job, watch, every) in [
        ("triangles", Watch::triangles(), 1000),
        ("components", Watch::components(), size.pick(1000, 100_000)),
    ] {
        let watch = watch.every(positive(every));
        let windowed = watch.clone().window(positive(window));
        for (name, what, watch, stream) in [
            ("inserts", "all inserts".into(), watch.clone(), &growing),
            ("deletes", "a third of them deletes".into(), watch, &churning),
            ("window", format!("all inserts, in a window of {window}"), windowed, &growing),
        ] {
            let about =
                format!("{lines} updates at scale {scale}, {what}; a report every {every}.");
            all.push(comparison(&format!("{job}/{name}"), about, watch, stream).items(lines));
        }
    }
    all.extend(forest::comparisons(size));
    #[cfg(feature = "differential")]
    all.push(differential::comparison(size, scale));
    all
}
