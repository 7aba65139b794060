//! One job on several hosts. All run the same steps, and meet between them to exchange packets.
//!
//! A single host exchanges with itself, so a job that is cut into pieces has one program for a disk
//! and for a cluster.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io, mem};

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// So much of an array is sent at a time.
const SLICE_BYTES: usize = 1 << 20;

/// For each host, some packets.
pub type Packets = Vec<Vec<Vec<u8>>>;

/// The hosts that share the jobs of a [`Runner`](crate::Runner). `dynpipe-cluster` has them on TCP.
pub trait Peers: fmt::Debug + Send + Sync {
    /// Which host this is, from 0.
    fn index(&self) -> usize;

    /// How many there are.
    fn count(&self) -> usize;

    /// Sends each host its packets, this one included. Once all hosts have done so, gives those that
    /// each has sent here, in their order.
    ///
    /// # Errors
    ///
    /// If the run has ended, as it must when any host fails.
    fn exchange(&self, packets: Packets) -> io::Result<Packets>;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Hosts(Option<Arc<AssertUnwindSafe<Box<dyn Peers>>>>);

impl Hosts {
    pub(crate) fn new(peers: Option<Box<dyn Peers>>) -> Self {
        Self(peers.filter(|peers| peers.count() > 1).map(AssertUnwindSafe).map(Arc::new))
    }

    pub(crate) fn index(&self) -> usize {
        self.0.as_ref().map_or(0, |peers| peers.index())
    }

    pub(crate) fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |peers| peers.count())
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// The first host has the input if no other does, and gets the answer.
    pub(crate) fn is_first(&self) -> bool {
        self.index() == 0
    }

    fn exchange(&self, packets: Packets) -> io::Result<Packets> {
        match &self.0 {
            Some(peers) => peers.exchange(packets),
            None => Ok(packets),
        }
    }

    /// Each task has made a packet for every host. Gives those for this one that are not empty, by
    /// sender and then by task.
    pub(crate) fn shuffle(&self, by_task: Packets) -> io::Result<Vec<Vec<u8>>> {
        let mut by_host = vec![Vec::new(); self.count()];
        for packets in by_task {
            let packets = by_host.iter_mut().zip(packets).filter(|(_, it)| !it.is_empty());
            packets.for_each(|(all, packet)| all.push(packet));
        }
        Ok(self.exchange(by_host)?.into_iter().flatten().collect())
    }

    /// Gives the first host the packets of each, and the others none.
    pub(crate) fn gather(&self, packets: Vec<Vec<u8>>) -> io::Result<Packets> {
        let mut by_host = vec![Vec::new(); self.count()];
        by_host[0] = packets;
        self.exchange(by_host)
    }

    /// Sends the hosts a value each, for as far as there are values. Gives those that were sent here.
    pub(crate) fn deal<T: Serialize, U: DeserializeOwned>(
        &self,
        values: impl IntoIterator<Item = T>,
    ) -> io::Result<Vec<U>> {
        let packets = values.into_iter().map(|value| postcard::to_stdvec(&value));
        let packets = packets.map(|packet| Ok(vec![packet.map_err(io::Error::other)?]));
        let mut by_host = packets.collect::<io::Result<Packets>>()?;
        by_host.resize(self.count(), Vec::new());
        let received = self.exchange(by_host)?.into_iter().flatten();
        received.map(|packet| postcard::from_bytes(&packet).map_err(io::Error::other)).collect()
    }

    /// The value of every host.
    pub(crate) fn of_all<T: Serialize + DeserializeOwned>(&self, own: &T) -> io::Result<Vec<T>> {
        self.deal(vec![own; self.count()])
    }

    /// The value that the first host makes.
    pub(crate) fn of_first<T: Serialize + DeserializeOwned>(
        &self,
        make: impl FnOnce() -> T,
    ) -> io::Result<T> {
        let value = self.is_first().then(make);
        let mut values = self.deal(value.iter().flat_map(|value| vec![value; self.count()]))?;
        values.pop().ok_or_else(out_of_step)
    }

    /// Cuts tasks into rounds of about so many `bytes`. All hosts get as many rounds, some perhaps empty.
    pub(crate) fn rounds<T>(
        &self,
        tasks: Vec<T>,
        bytes: usize,
        bytes_of: impl Fn(&T) -> usize,
    ) -> io::Result<Vec<Vec<T>>> {
        let own = tasks.iter().map(&bytes_of).sum::<usize>();
        let count = self
            .of_all(&own.div_ceil(bytes.max(1)).min(tasks.len()))?
            .into_iter()
            .fold(1, usize::max);
        let (mut rounds, mut before) = (Vec::from_iter((0..count).map(|_| Vec::new())), 0);
        for task in tasks {
            let round = before / (own / count + 1);
            before += bytes_of(&task);
            rounds[round].push(task);
        }
        Ok(rounds)
    }

    /// Gives every host the bits that any has set.
    pub(crate) fn unite(&self, words: &mut [u64]) -> io::Result<()> {
        for slice in words.chunks_mut(SLICE_BYTES / 8).filter(|_| !self.is_alone()) {
            for packet in self.shuffle(vec![vec![cast_slice(slice).to_vec(); self.count()]])? {
                slice
                    .iter_mut()
                    .zip(pod_collect_to_vec::<u8, u64>(&packet))
                    .for_each(|(it, more)| *it |= more);
            }
        }
        Ok(())
    }

    /// Folds the arrays of the other hosts, which are as long, into that of the first.
    pub(crate) fn reduce<T: Pod>(&self, values: &mut [T], fold: fn(T, T) -> T) -> io::Result<()> {
        for slice in values.chunks_mut(SLICE_BYTES / size_of::<T>()).filter(|_| !self.is_alone()) {
            let own = (!self.is_first()).then(|| cast_slice(slice).to_vec());
            for packet in self.gather(Vec::from_iter(own))?.iter_mut().flatten() {
                let others = pod_collect_to_vec::<u8, T>(&mem::take(packet));
                slice.iter_mut().zip(others).for_each(|(it, other)| *it = fold(*it, other));
            }
        }
        Ok(())
    }
}

pub(crate) fn out_of_step() -> io::Error {
    io::Error::other("the hosts are not running the same job")
}
