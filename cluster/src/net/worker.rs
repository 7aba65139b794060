//! This host's timely worker, on links that are already open.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use timely::WorkerConfig;
use timely::communication::Hooks;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::{Allocator, ProcessBuilder};
use timely::worker::Worker;

use super::channel::Channel;
use super::link::Link;
use super::status::RunStatus;
use crate::error::Error;

/// Starts the thread that does `work`, which must go on until the run has ended. That unparks it.
pub(super) fn start(
    links: Vec<Option<Arc<Link>>>,
    status: &Arc<RunStatus>,
    work: impl FnOnce(Worker, &RunStatus) + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    let shared = Arc::clone(status);
    status.spawn("timely", move || {
        let channels = links.into_iter().map(|link| link.map(Channel::new)).collect();
        let mut hooks = Hooks::default();
        // Otherwise each link keeps as many buffers of a megabyte as it has ever needed.
        hooks.refill.limit = Some(0);
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        match initialize_networking_from_sockets(local, channels, shared.here.index, 1, hooks) {
            // The guard joins timely's threads, which end once the worker is gone.
            Ok((mut builders, _guard)) => {
                let config = WorkerConfig::default().idle_spin(Duration::ZERO);
                let allocator = Allocator::Tcp(builders.remove(0).build());
                shared.unpark_me();
                // A worker without a clock never parks.
                work(Worker::new(config, allocator, Some(Instant::now())), &shared);
            }
            Err(error) => shared.fail(error),
        }
    })
}
