//! Where a job runs, and how it is followed and cancelled.

use std::io::{self, Read, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dynpipe::{Config, ErrorKind};
use dynpipe_algos::triangles::Query;
use dynpipe_algos::{Error, Graph, Method, Phase, Runner, components, dedup, generate, triangles};
use dynpipe_formats::{Input, Options};

use crate::METHODS;

/// How many threads the job starts.
fn threads(config: Config, job: impl FnOnce(&mut Runner)) -> usize {
    let started = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&started);
    let config = config.on_worker_start(move |_| _ = counter.fetch_add(1, Relaxed));
    job(&mut Runner::new(Method::Pipe).config(config));
    started.load(Relaxed)
}

#[test]
fn a_job_starts_its_workers_once_and_only_if_it_can_use_them() {
    let edges: Vec<_> = generate::uniform(1000, 1 << 18, 1).collect();
    let count = |edges| move |runner: &mut Runner| _ = triangles::count(edges, runner).unwrap();
    assert_eq!(threads(Config::new(), count(&edges[..1000])), 0);
    assert_eq!(threads(Config::new(), count(&edges[..])), Config::new().parallelism().min(2));
    assert_eq!(threads(Config::new().workers(5), count(&edges[..1000])), 5);
}

/// Calls a function before each read of an endless edge list.
struct Endless<F>(F);

impl<F: FnMut()> Read for Endless<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.0)();
        b"1 2\n".repeat(buffer.len() / 4).as_slice().read(buffer)
    }
}

#[test]
fn a_cancel_ends_an_endless_job_and_every_later_one() {
    for method in METHODS {
        let mut runner = Runner::new(method);
        let control = runner.control();
        let cancel_soon = || match control.progress() {
            Some(progress) if progress.done >= 3 => control.cancel(),
            _ => {}
        };
        let graph = Graph::read([Input::reader("g", Endless(cancel_soon))], &Options::default());
        assert!(matches!(components::find(graph.unwrap(), &mut runner), Err(Error::Cancelled)));
        assert!(matches!(components::find(&[[1, 2]], &mut runner), Err(Error::Cancelled)));

        let mut runner = Runner::new(method);
        let control = runner.control();
        let ended = dedup::lines([Endless(|| control.cancel())], io::sink(), &mut runner);
        assert!(matches!(ended, Err(Error::Cancelled)), "{method:?}");
    }
}

#[test]
fn progress_goes_on_after_the_reading() {
    let edges: Vec<_> = generate::gnp(300, 0.5, 1).collect();
    for method in [Method::Pipe, Method::Sequential] {
        let mut runner = Runner::new(method);
        let control = runner.control();
        assert_eq!(control.progress(), None);
        let query = Query::new().list(|_| {
            assert_eq!(control.progress().unwrap().phase, Phase::Counting);
            Ok(())
        });
        query.run(&edges, &mut runner).unwrap();

        triangles::count(&edges, &mut runner).unwrap();
        let last = control.progress().unwrap();
        assert!(last.done > 1 && last.total == Some(last.done), "{last:?}");
    }
}

/// Blocks in its first write until its channel is closed.
struct Stalled(mpsc::Receiver<()>);

impl Write for Stalled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.0.recv();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The output stays stalled until the input is dropped, which it is only once the run has ended.
#[test]
fn a_timeout_ends_dedup_while_its_output_is_stalled() {
    let (release, released) = mpsc::channel();
    let input = Endless(move || _ = &release);
    let config = Config::new().workers(1).timeout(Duration::from_millis(200));
    let ended = dedup::lines([input], Stalled(released), &mut Runner::default().config(config));
    assert!(matches!(ended, Err(Error::Engine(error)) if error.kind() == ErrorKind::TimedOut));
}
