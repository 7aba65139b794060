//! Starting, pinning and joining the threads of a team.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{io, thread};

use super::team::Team;
use super::worker::Worker;
use crate::config::{Pinning, Waiting};
use crate::cores;
use crate::cores::Allowed;
use crate::error::{Error, ErrorKind, Failure};
use crate::link::notifier::{Notifier, WaitLimit, Waiter, fence_after_publishing};
use crate::sync::{self, AtomicUsize, JoinHandle};

/// Threads that are stopped and joined when this is dropped.
pub(crate) struct Threads {
    team: Arc<Team<'static>>,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub(crate) fn start(team: &Arc<Team<'static>>) -> Result<Self, Error> {
        let mut threads = Self { team: Arc::clone(team), handles: Vec::new() };
        start(team, |name, body| {
            let builder = sync::Builder::new().name(name);
            // The model checker's threads are coroutines, with small stacks of their own.
            #[cfg(not(loom))]
            let builder = builder.stack_size(team.config.stack_bytes);
            threads.handles.push(builder.spawn(body)?);
            Ok(())
        })?;
        Ok(threads)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.team.close();
        let this = sync::current().id();
        // A stage may own its own pipeline's receiver, and a thread cannot join itself.
        for handle in self.handles.drain(..).filter(|handle| handle.thread().id() != this) {
            // A worker turns a panic into the error of the run that caused it.
            let _ = handle.join();
        }
    }
}

/// Runs `body` while the team's threads live, and stops them after it, even if it panics.
pub(crate) fn in_scope<R>(team: &Arc<Team<'_>>, body: impl FnOnce() -> R) -> Result<R, Error> {
    struct Scoped<'scope, 'a>(&'scope Team<'a>, Vec<thread::ScopedJoinHandle<'scope, ()>>);

    impl Drop for Scoped<'_, '_> {
        fn drop(&mut self) {
            self.0.close();
            // The scope itself would not wait for the threads' own teardown.
            self.1.drain(..).for_each(|thread| drop(thread.join()));
        }
    }

    thread::scope(|scope| {
        let mut threads = Scoped(team, Vec::new());
        start(team, |name, body| {
            let builder = thread::Builder::new().name(name).stack_size(team.config.stack_bytes);
            threads.1.push(builder.spawn_scoped(scope, body)?);
            Ok(())
        })?;
        Ok(body())
    })
}

/// How the workers tell the starting thread that they are pinned and have run the hook.
struct Startup {
    unready: AtomicUsize,
    error: OnceLock<Error>,
    notifier: Notifier,
}

#[derive(Clone)]
struct Pin {
    core: usize,
    of_team: Arc<[usize]>,
    is_required: bool,
}

/// Has `spawn` start each named thread, and waits until all are ready. After an error the caller
/// closes the team, and joins what was spawned.
fn start<'a>(
    team: &Arc<Team<'a>>,
    mut spawn: impl FnMut(String, Box<dyn FnOnce() + Send + 'a>) -> io::Result<()>,
) -> Result<(), Error> {
    let (unready, notifier) = (AtomicUsize::new(team.len()), Notifier::default());
    let startup = Arc::new(Startup { unready, error: OnceLock::new(), notifier });
    let mut pins = pins(&team.config.pinning, team.len()).into_iter().cycle();
    for index in 0..team.len() {
        let name = format!("{}-{index}", team.config.thread_name);
        let (team, startup, pin) = (Arc::clone(team), Arc::clone(&startup), pins.next());
        spawn(name, Box::new(move || live(team, index, pin, &startup))).map_err(|error| {
            Error::new(ErrorKind::Setup, format!("cannot start a worker thread: {error}"))
        })?;
    }
    let all_ready = || startup.unready.load(Acquire) == 0;
    Waiter::new(Waiting::Park).wait(&[&startup.notifier], WaitLimit::default(), all_ready);
    startup.error.get().cloned().map_or(Ok(()), Err)
}

fn pins(pinning: &Pinning, workers: usize) -> Vec<Pin> {
    let (cores, is_required) = match pinning {
        Pinning::Off | Pinning::IfFull if cores::of_team().is_some() => {
            return pins(&Pinning::Chosen, workers);
        }
        Pinning::Off => (Vec::new(), false),
        Pinning::Chosen => (Allowed::for_workers(workers).choose(workers), false),
        Pinning::IfFull => match Allowed::for_workers(workers) {
            allowed if allowed.len() == workers => (allowed.choose(workers), false),
            _ => (Vec::new(), false),
        },
        Pinning::Named(cores) => (cores.clone(), true),
    };
    let of_team = Arc::from_iter(BTreeSet::from_iter(cores.iter().copied()));
    cores.into_iter().map(|core| Pin { core, of_team: Arc::clone(&of_team), is_required }).collect()
}

fn live(team: Arc<Team<'_>>, index: usize, pin: Option<Pin>, startup: &Startup) {
    let mut worker = Worker::new(Arc::clone(&team), index);
    if let Err(error) = prepare(&team, index, pin) {
        let _ = startup.error.set(error);
    }
    if startup.unready.fetch_sub(1, AcqRel) == 1 {
        fence_after_publishing();
        startup.notifier.notify();
    }
    worker.work();
}

fn prepare(team: &Team<'_>, index: usize, pin: Option<Pin>) -> Result<(), Error> {
    match pin {
        Some(Pin { core, of_team, .. }) if cores::pin_to(core, &of_team) => {
            _ = team.members[index].core.set(core);
        }
        Some(Pin { core, is_required: true, .. }) => {
            let message = format!("core {core} does not exist, or this process may not use it");
            return Err(Error::new(ErrorKind::Setup, message));
        }
        _ => {}
    }
    let hooked = Failure::catch(|| {
        team.config.on_worker_start.iter().for_each(|hook| hook(index));
        Ok(())
    });
    hooked.map_err(Failure::outside_stages)
}
