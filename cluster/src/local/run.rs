//! One run of the local engine, up to a cut or the end, with the thread that sends its output on.

use std::sync::{Arc, mpsc};
use std::task::Poll;

use dynpipe::{Cut, ItemOf, OutOf, Pipe, Pipeline, Receiver, Sender};

use super::border::{Border, ResultLane};
use super::resident::Resident;
use super::token::Packer;
use super::{Portable, Site, Token};
use crate::error::{Error, Notice, Stopped};

pub(super) struct Leg<G: Portable> {
    pub(super) sender: Sender<ItemOf<G>>,
    results: ResultLane<G>,
    cuts: (Cut<Resident<G>>, Cut<Border<G>>),
    /// Gives the packer back once the workers have been joined.
    drained: mpsc::Receiver<Packer>,
}

impl<G: Portable> Leg<G> {
    pub(super) fn start(
        mut pipe: Pipe<Resident<G>>,
        mut border: Pipe<Border<G>>,
        results: ResultLane<G>,
        mut packer: Packer,
        site: &Arc<Site>,
    ) -> Result<Self, Stopped> {
        let stop = |error| {
            site.verdict.reach(Err(error));
            Stopped
        };
        let cuts = (pipe.on_cut(), border.on_cut());
        let pipeline = Pipeline::new(pipe).then(border).config(site.config.clone());
        let (sender, receiver) = pipeline.start().map_err(|e| stop(site.verdict.here.failed(e)))?;
        site.gauge.attach(sender.control());

        let ((done, drained), own_site) = (mpsc::channel(), Arc::clone(site));
        let body = move || {
            if drain(receiver, &mut packer, &own_site).is_ok() {
                drop(done.send(packer));
            }
        };
        site.verdict.spawn("drain", body).map_err(stop)?;
        Ok(Self { sender, results, cuts, drained })
    }

    /// Sends results of earlier hosts past the filters.
    pub(super) fn send_results(&mut self, results: Vec<OutOf<G>>) -> Result<(), Stopped> {
        self.results.send(results).or(Err(Stopped))?;
        self.sender.beacon().or(Err(Stopped))
    }

    /// Brings the pipe to rest, shows it to `inspect`, and runs it on.
    pub(super) fn pause(
        self,
        site: &Arc<Site>,
        inspect: impl FnOnce(&Pipe<Resident<G>>),
    ) -> Result<Self, Stopped> {
        self.sender.cut();
        let packer = self.drained.recv().or(Err(Stopped))?;
        let (pipe, border) = self.cuts.0.take().zip(self.cuts.1.take()).ok_or(Stopped)?;
        inspect(&pipe);
        Self::start(pipe, border, self.results, packer, site)
    }

    /// Ends the stream, and waits until all of it has left.
    pub(super) fn end(self, how: impl FnOnce(Sender<ItemOf<G>>)) {
        how(self.sender);
        drop(self.drained.recv());
    }
}

/// An error goes on in the stream, so that the Output gets the results before it.
fn drain<G: Portable>(
    mut receiver: Receiver<Token<G>>,
    packer: &mut Packer,
    site: &Site,
) -> Result<(), Stopped> {
    loop {
        let next = match receiver.try_recv() {
            Ok(Poll::Ready(next)) => Ok(next),
            Ok(Poll::Pending) => {
                packer.flush()?;
                receiver.recv()
            }
            Err(error) => Err(error),
        };
        match next {
            Ok(Some(token)) => packer.push(&token)?,
            Ok(None) => return packer.flush(),
            Err(error) => {
                let ours = error.fault().downcast_ref::<Error>().cloned();
                let error = ours.unwrap_or_else(|| site.verdict.here.failed(error));
                packer.push(&Token::<G>::Failed(Notice(error)))?;
                return packer.flush().and(Err(Stopped));
            }
        }
    }
}
