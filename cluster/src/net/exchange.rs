//! The dataflow of a job: any host sends to any other.
//!
//! Each exchange is one epoch. It is over when the probe has passed it, which timely lets happen once
//! all hosts have sent their packets and those have arrived.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{JoinHandle, Thread};
use std::{fmt, io, mem};

use dynpipe_algos::{Packets, Peers};
use serde_bytes::ByteBuf;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact;
use timely::dataflow::operators::{Input, Operator, Probe};
use timely::worker::Worker;

use super::link::Link;
use super::status::RunStatus;
use super::worker;
use crate::error::{Error, Stopped};

/// Packets go in messages of about this size, so that timely's buffers stay small.
const MESSAGE_BYTES: usize = 64 << 10;

/// To whom, from whom, and some packets.
type Message = (usize, usize, Vec<ByteBuf>);

pub(crate) struct Exchange {
    index: usize,
    count: usize,
    ports: Mutex<(mpsc::Sender<Packets>, mpsc::Receiver<Packets>)>,
    worker: Thread,
}

pub(super) fn start(
    links: Vec<Option<Arc<Link>>>,
    status: &Arc<RunStatus>,
) -> Result<(Exchange, JoinHandle<()>), Error> {
    let ((to_worker, leaving), (arriving, from_worker)) = (mpsc::channel(), mpsc::channel());
    let (index, count, ports) =
        (status.here.index, links.len(), Mutex::new((to_worker, from_worker)));
    let thread =
        worker::start(links, status, move |it, status| work(it, &leaving, &arriving, status))?;
    Ok((Exchange { index, count, ports, worker: thread.thread().clone() }, thread))
}

impl Peers for Exchange {
    fn index(&self) -> usize {
        self.index
    }

    fn count(&self) -> usize {
        self.count
    }

    fn exchange(&self, mut packets: Packets) -> io::Result<Packets> {
        let stopped = || io::Error::other(Stopped);
        let (ports, own) =
            (self.ports.lock().map_err(|_| stopped())?, mem::take(&mut packets[self.index]));
        ports.0.send(packets).map_err(|_| stopped())?;
        self.worker.unpark();
        let mut received = ports.1.recv().map_err(|_| stopped())?;
        received[self.index] = own;
        Ok(received)
    }
}

fn work(
    mut worker: Worker,
    leaving: &mpsc::Receiver<Packets>,
    arriving: &mpsc::Sender<Packets>,
    status: &RunStatus,
) {
    let (here, hosts) = (worker.index(), worker.peers());
    // By epoch, since another host may be one ahead.
    let inboxes = Rc::new(RefCell::new(BTreeMap::<u64, Packets>::new()));
    let (mut input, probe) = worker.dataflow::<u64, _, _>(|scope| {
        let ((input, messages), inboxes) = (scope.new_input::<Vec<Message>>(), Rc::clone(&inboxes));
        let by_host = pact::Exchange::new(|&(to, ..): &Message| to as u64);
        let delivered = messages.unary::<CapacityContainerBuilder<Vec<()>>, _, _, _>(
            by_host,
            "Deliver",
            |_, _| {
                move |input, _| {
                    input.for_each(|epoch, messages: &mut Vec<Message>| {
                        let mut inboxes = inboxes.borrow_mut();
                        let epoch = *epoch.least().expect("an input stamps what it sends");
                        let inbox = inboxes.entry(epoch).or_insert_with(|| vec![Vec::new(); hosts]);
                        for (_, from, packets) in messages.drain(..) {
                            inbox[from].extend(packets.into_iter().map(ByteBuf::into_vec));
                        }
                    });
                }
            },
        );
        (input, delivered.probe().0)
    });
    let mut awaited = None;
    while !status.has_ended() {
        if let Ok(packets) = leaving.try_recv() {
            for (to, packets) in packets.into_iter().enumerate() {
                for message in messages(packets) {
                    input.send((to, here, message));
                    input.flush();
                    worker.step();
                }
            }
            awaited = Some(*input.time());
            input.advance_to(input.time() + 1);
        }
        match awaited.take_if(|epoch| !probe.less_equal(epoch)) {
            Some(epoch) => {
                let inbox = inboxes.borrow_mut().remove(&epoch);
                drop(arriving.send(inbox.unwrap_or_else(|| vec![Vec::new(); hosts])));
            }
            None => _ = worker.step_or_park(None),
        }
    }
}

fn messages(packets: Vec<Vec<u8>>) -> impl Iterator<Item = Vec<ByteBuf>> {
    let mut packets = packets.into_iter();
    std::iter::from_fn(move || {
        let (mut message, mut bytes) = (Vec::new(), 0);
        while bytes < MESSAGE_BYTES
            && let Some(packet) = packets.next()
        {
            bytes += packet.len();
            message.push(ByteBuf::from(packet));
        }
        (!message.is_empty()).then_some(message)
    })
}

impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host {} of {}", self.index, self.count)
    }
}
