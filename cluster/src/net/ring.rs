//! The dataflow of a pipe: a hop from each host to the next, and from the last back to the first.
//!
//! A packet is one epoch of its hop. The receiving operator holds the epoch open until the packet is
//! taken, and the sender stays within a window of its probe. Each hop has its own window, since a
//! filter may answer one item with any number of them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{JoinHandle, Thread};

use serde_bytes::ByteBuf;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Input, Operator, Probe};
use timely::worker::Worker;

use super::link::Link;
use super::status::RunStatus;
use super::worker;
use crate::error::{Error, Stopped};

/// The most packets on their way over one hop.
const WINDOW: u64 = 16;

/// Where packets leave for the next host.
pub(crate) struct Outlet {
    packets: mpsc::SyncSender<Vec<u8>>,
    worker: Thread,
}

impl Outlet {
    /// Blocks while the window is full.
    pub(crate) fn send(&mut self, packet: Vec<u8>) -> Result<(), Stopped> {
        self.packets.send(packet).map_err(|_| Stopped)?;
        self.worker.unpark();
        Ok(())
    }
}

/// Where packets arrive from the host before.
pub(crate) struct Inlet {
    packets: mpsc::Receiver<Vec<u8>>,
    taken: Arc<AtomicU64>,
    worker: Thread,
}

impl Inlet {
    pub(crate) fn recv(&mut self) -> Result<Vec<u8>, Stopped> {
        let packet = self.packets.recv().map_err(|_| Stopped)?;
        self.taken.fetch_add(1, Relaxed);
        self.worker.unpark();
        Ok(packet)
    }
}

/// The worker's side of the inlet and the outlet.
struct Ports {
    leaving: mpsc::Receiver<Vec<u8>>,
    arriving: mpsc::Sender<Vec<u8>>,
    taken: Arc<AtomicU64>,
}

pub(super) fn start(
    links: Vec<Option<Arc<Link>>>,
    status: &Arc<RunStatus>,
) -> Result<(Inlet, Outlet, JoinHandle<()>), Error> {
    let ((to_worker, leaving), (arriving, from_worker)) = (mpsc::sync_channel(2), mpsc::channel());
    let taken = Arc::new(AtomicU64::new(0));
    let ports = Ports { leaving, arriving, taken: Arc::clone(&taken) };
    let thread = worker::start(links, status, |worker, status| work(worker, ports, status))?;
    let worker = thread.thread().clone();
    let inlet = Inlet { packets: from_worker, taken, worker: worker.clone() };
    Ok((inlet, Outlet { packets: to_worker, worker }, thread))
}

fn work(mut worker: Worker, ports: Ports, status: &RunStatus) {
    let (here, hosts) = (worker.index(), worker.peers());
    let open_epochs = Rc::new(RefCell::new(Vec::new()));
    let hops = worker.dataflow::<u64, _, _>(|scope| {
        let hop = |from: usize| {
            let (input, packets) = scope.new_input::<Vec<ByteBuf>>();
            let to_next = Exchange::new(move |_: &ByteBuf| ((from + 1) % hosts) as u64);
            let (open_epochs, arriving) = (Rc::clone(&open_epochs), ports.arriving.clone());
            let taken = packets.unary::<CapacityContainerBuilder<Vec<()>>, _, _, _>(
                to_next,
                "Deliver",
                |_, operator| {
                    let activator = scope.activator_for(operator.address);
                    move |input, _| {
                        input.for_each(|epoch, packets: &mut Vec<ByteBuf>| {
                            let open = epoch.retain_least(0).map(|open| (open, activator.clone()));
                            open_epochs.borrow_mut().extend(open);
                            // An inlet is dropped only by a host that is waiting for the run to end.
                            packets.drain(..).for_each(|p| drop(arriving.send(p.into_vec())));
                        });
                    }
                },
            );
            (input, taken.probe().0)
        };
        (0..hosts).map(hop).collect::<Vec<_>>()
    });
    // Dropping the inputs of the other hosts' hops closes them here.
    let (mut input, probe) = { hops }.swap_remove(here);

    while !status.has_ended() {
        let taken = ports.taken.load(Relaxed);
        // An operator reports a closed epoch only when it next runs.
        for (_, operator) in open_epochs.borrow_mut().extract_if(.., |(e, _)| *e.time() < taken) {
            operator.activate();
        }
        while !probe.less_than(&(input.time() + 1).saturating_sub(WINDOW))
            && let Ok(packet) = ports.leaving.try_recv()
        {
            input.send(ByteBuf::from(packet));
            input.advance_to(input.time() + 1);
        }
        worker.step_or_park(None);
    }
}
