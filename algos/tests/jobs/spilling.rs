//! A job within any budget against the same job with ample memory.

use std::io::{self, Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use dynpipe_algos::sort::{self, Order};
use dynpipe_algos::triangles::Query;
use dynpipe_algos::{Error, Graph, Method, Runner, dedup, generate, triangles};
use dynpipe_formats::{Input, Options};
use fastrand::Rng;

use crate::graphs::random_edges;
use crate::random_runner;

/// Checks that `job` gives the same for budgets from one byte to more than so many. Gives how many spilled.
fn spills<T: PartialEq>(bytes: usize, random: &mut Rng, job: impl Fn(&mut Runner) -> T) -> usize {
    let expected = job(&mut Runner::new(Method::Sequential).memory(u64::MAX));
    let budgets = [1, bytes / random.usize(4..40), bytes / 2, 4 * bytes];
    let has_spilled = |&budget: &usize| {
        let method = [Method::Pipe, Method::Pipe, Method::Sequential][random.usize(..3)];
        let mut runner = random_runner(method, random).memory(budget as u64);
        assert!(job(&mut runner) == expected, "{bytes} bytes within {budget}");
        runner.control().spilled_bytes() > 0
    };
    budgets.into_iter().filter(has_spilled).count()
}

#[test]
fn triangles_are_the_same_for_any_budget() {
    let (mut random, mut spilled) = (Rng::with_seed(1), 0);
    for size in [4, 400, 4000].repeat(5).into_iter().chain([60_000; 3]) {
        let mut edges = random_edges(&mut random, size);
        // A hub, and an edge that makes up much of the input.
        edges.extend(edges.clone().into_iter().step_by(3).flat_map(|[a, _]| [[a, 5], [8, 9]]));
        let (prefix, source) = (["", "v"][random.usize(..2)], random.u8(..3));
        let text =
            String::from_iter(edges.iter().map(|[a, b]| format!("{prefix}{a} {prefix}{b}\n")));
        let options = Options::default().block_bytes(size as usize);
        let graph = || match source {
            0 => Graph::from(&edges),
            _ => Graph::read([Input::bytes("g", text.as_bytes())], &options).unwrap(),
        };
        let asks = random.u8(..3);
        spilled += spills(13 * edges.len(), &mut random, |runner| {
            let (query, mut list) = (Query::new().per_vertex(asks > 0), Vec::new());
            let query = match asks {
                2 => query.list(|corners| {
                    list.push(corners.map(|it| it.to_string()));
                    Ok(())
                }),
                _ => query,
            };
            let found = query.run(graph(), runner).unwrap();
            list.sort();
            let rows = found.per_vertex().map(|rows| format!("{:?}", Vec::from_iter(rows)));
            (format!("{found:?}"), found.transitivity(), rows, list)
        });
    }
    assert!(spilled > 20, "{spilled}");
}

/// Lines with repeats and equal numbers, of which one is huge.
fn random_text(random: &mut Rng, count: usize) -> Vec<u8> {
    let (keys, huge) = ([3, 500, count as u32][random.usize(..3)], random.usize(..count));
    let line = |at| match random.u8(..20) {
        _ if at == huge => "7".repeat(20 * count) + "\n",
        0 => "\n".into(),
        _ => format!("{} {}\n", random.u32(..keys), random.u8(..40)),
    };
    (0..count).map(line).collect::<String>().into()
}

/// Gives its text a little at a time, which makes many small blocks.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

#[test]
fn lines_are_the_same_for_any_budget() {
    let (mut random, mut spilled) = (Rng::with_seed(2), [0; 3]);
    for count in [1, 30, 600, 600, 5000, 5000, 5000, 60_000] {
        let text = random_text(&mut random, count).repeat(2);
        let step = random.usize(1 + count / 50..2 + count);
        for (job, spilled) in
            [None, Some(Order::Bytes), Some(Order::Numeric)].into_iter().zip(&mut spilled)
        {
            *spilled += spills(text.len(), &mut random, |runner| {
                let (input, mut output) = ([Trickle(&text, step)], Vec::new());
                match job {
                    Some(order) => sort::lines(input, order, &mut output, runner).unwrap(),
                    None => dedup::lines(input, &mut output, runner).unwrap(),
                }
                output
            });
        }
    }
    assert!(spilled.iter().all(|&count| count > 10), "{spilled:?}");
}

/// Reads and writes through channels, as a pipe would.
struct Channel<T>(T);

impl Read for Channel<mpsc::Receiver<String>> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.recv().unwrap_or_default().as_bytes().read(buffer)
    }
}

impl Write for Channel<mpsc::Sender<u8>> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        text.iter().for_each(|&byte| self.0.send(byte).unwrap());
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn dedup_on_disk_answers_whenever_its_input_pauses() {
    let ((input, read), (written, output)) = (mpsc::channel(), mpsc::channel());
    let mut runner = Runner::default().memory(20_000);
    let control = runner.control();
    let job = thread::spawn(move || dedup::lines([Channel(read)], Channel(written), &mut runner));
    let lines =
        |numbers: std::ops::Range<u32>| String::from_iter(numbers.map(|n| format!("{n}\n")));
    for burst in 0..8 {
        input.send(lines(0..1000 * (burst + 1))).unwrap();
        for byte in lines(1000 * burst..1000 * (burst + 1)).bytes() {
            assert_eq!(output.recv_timeout(Duration::from_secs(60)), Ok(byte));
        }
    }
    assert!(control.spilled_bytes() > 0);
    drop(input);
    job.join().unwrap().unwrap();
    assert_eq!(output.iter().count(), 0);
}

#[test]
fn a_folder_that_takes_no_file_is_named_once_it_is_needed() {
    let (edges, text) =
        (Vec::from_iter(generate::gnp(300, 1.0, 1)), random_text(&mut Rng::with_seed(1), 90_000));
    for (budget, fails) in [(1 << 30, false), (10_000, true)] {
        let runner = || Runner::default().memory(budget).temp_dir("no such folder");
        for outcome in [
            triangles::count(&edges, &mut runner()).map(drop),
            dedup::lines([&text[..]], io::sink(), &mut runner()),
            sort::lines([&text[..]], Order::Bytes, io::sink(), &mut runner()),
        ] {
            let is_named = matches!(&outcome, Err(Error::TempFile(it)) if it.to_string().contains("no such folder"));
            assert!(if fails { is_named } else { outcome.is_ok() }, "{outcome:?}");
        }
    }
}
