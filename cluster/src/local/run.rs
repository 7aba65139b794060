//! One run of the local engine, up to a cut or the end, with the thread that sends its output on.

use std::sync::{Arc, mpsc};
use std::task::Poll;

use dynpipe::{Cut, ItemOf, OutOf, Pipe, Pipeline, Receiver, Sender};

use super::generator::MovableGenerator;
use super::merger::{Merger, ResultSender};
use super::message::MessageWriter;
use super::{HostContext, Message, Portable};
use crate::error::{Error, SerializedError, Stopped};

pub(super) struct EngineRun<G: Portable> {
    pub(super) sender: Sender<ItemOf<G>>,
    results: ResultSender<G>,
    cuts: (Cut<MovableGenerator<G>>, Cut<Merger<G>>),
    /// Gives the writer back once the workers have been joined.
    drained: mpsc::Receiver<MessageWriter>,
}

impl<G: Portable> EngineRun<G> {
    pub(super) fn start(
        mut pipe: Pipe<MovableGenerator<G>>,
        mut merger: Pipe<Merger<G>>,
        results: ResultSender<G>,
        mut writer: MessageWriter,
        host: &Arc<HostContext>,
    ) -> Result<Self, Stopped> {
        let stop = |error| {
            host.status.end(Err(error));
            Stopped
        };
        let cuts = (pipe.on_cut(), merger.on_cut());
        let pipeline = Pipeline::new(pipe)
            .then(merger)
            .output_bytes(Message::heap_bytes)
            .config(host.config.clone());
        let (sender, receiver) = pipeline.start().map_err(|e| stop(host.status.here.failed(e)))?;
        host.engine.attach(sender.control());

        let ((done, drained), own_host) = (mpsc::channel(), Arc::clone(host));
        let body = move || {
            if drain(receiver, &mut writer, &own_host).is_ok() {
                drop(done.send(writer));
            }
        };
        host.status.spawn("drain", body).map_err(stop)?;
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
        host: &Arc<HostContext>,
        inspect: impl FnOnce(&Pipe<MovableGenerator<G>>),
    ) -> Result<Self, Stopped> {
        self.sender.cut();
        let writer = self.drained.recv().or(Err(Stopped))?;
        let (pipe, merger) = self.cuts.0.take().zip(self.cuts.1.take()).ok_or(Stopped)?;
        inspect(&pipe);
        Self::start(pipe, merger, self.results, writer, host)
    }

    /// Ends the stream, and waits until all of it has left.
    pub(super) fn end(self, how: impl FnOnce(Sender<ItemOf<G>>)) {
        how(self.sender);
        drop(self.drained.recv());
    }
}

/// An error goes on in the stream, so that the Output gets the results before it.
fn drain<G: Portable>(
    mut receiver: Receiver<Message<G>>,
    writer: &mut MessageWriter,
    host: &HostContext,
) -> Result<(), Stopped> {
    loop {
        let next = match receiver.try_recv() {
            Ok(Poll::Ready(next)) => Ok(next),
            Ok(Poll::Pending) => {
                writer.flush()?;
                receiver.recv()
            }
            Err(error) => Err(error),
        };
        match next {
            Ok(Some(message)) => writer.push(&message)?,
            Ok(None) => return writer.flush(),
            Err(error) => {
                let ours = error.fault().downcast_ref::<Error>().cloned();
                let error = ours.unwrap_or_else(|| host.status.here.failed(error));
                writer.push(&Message::<G>::Failed(SerializedError(error)))?;
                return writer.flush().and(Err(Stopped));
            }
        }
    }
}
