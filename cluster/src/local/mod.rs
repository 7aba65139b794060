//! One host's part of the pipe, on the local engine.
//!
//! Until the generator arrives, a host only relays results. From then on it runs two pipes in a
//! chain: the user's, whose generator is wrapped in a [`MovableGenerator`], and a [`Merger`] that puts
//! whatever leaves the host into one stream of [`Message`]s.

mod context;
mod generator;
mod handle;
mod merger;
mod message;
mod run;

use std::mem;
use std::sync::Arc;

use dynpipe::{Filter, ItemOf, OutOf, Pipe, Sender};

pub(crate) use self::context::HostContext;
use self::generator::MovableGenerator;
pub(crate) use self::handle::EngineHandle;
use self::merger::Merger;
use self::message::MessageWriter;
pub use self::message::Portable;
pub(crate) use self::message::{Message, MessageReader};
use self::run::EngineRun;
use crate::error::{SerializedError, Stopped};
use crate::net::{Inlet, Outlet};

/// The filters are measured each time that this fraction of the budget has been fed to them.
const MEASUREMENTS_PER_BUDGET: u64 = 16;
const LEAST_BETWEEN_MEASUREMENTS: u64 = 4 << 10;

pub(crate) struct LocalPipe<G: Portable> {
    host: Arc<HostContext>,
    state: State<G>,
    /// The bytes to feed before the next measurement, if there is to be one.
    until_measurement: Option<u64>,
    /// Results of earlier hosts that come before the next item or mark.
    results: Vec<OutOf<G>>,
}

enum State<G: Portable> {
    Relaying(MessageWriter),
    Running(Box<EngineRun<G>>),
    Over,
}

impl<G: Portable> LocalPipe<G> {
    pub(crate) fn new(host: Arc<HostContext>, outlet: Outlet) -> Self {
        let state = State::Relaying(MessageWriter::new(outlet, &host.status));
        Self { host, state, until_measurement: None, results: Vec::new() }
    }

    /// Takes what the host before sends, to the end of the stream.
    pub(crate) fn follow(mut self, inlet: Inlet) -> Result<(), Stopped> {
        let mut messages = MessageReader::new(inlet, &self.host.status);
        loop {
            self.take(messages.next()?)?;
            if messages.is_between_packets() {
                self.flush()?;
            }
        }
    }

    /// Gives [`Stopped`] after the last message too.
    pub(crate) fn take(&mut self, message: Message<G>) -> Result<(), Stopped> {
        match (message, &mut self.state) {
            (Message::Generator(generator), _) => self.receive(*generator),
            (message, State::Relaying(writer)) => writer.push(&message),
            (Message::Result(result), _) => {
                self.results.push(result);
                Ok(())
            }
            (Message::Item(item), _) => self.item(item),
            (Message::Channel(channel), _) => self.sender()?.end_channel(channel).or(Err(Stopped)),
            (Message::Round, _) => self.sender()?.end_round().or(Err(Stopped)),
            (Message::End, _) => self.end(Sender::finish),
            (Message::Failed(SerializedError(error)), _) => self.end(|sender| sender.fail(error)),
        }
    }

    fn receive(&mut self, generator: G) -> Result<(), Stopped> {
        let State::Relaying(writer) = mem::replace(&mut self.state, State::Over) else {
            return Err(Stopped);
        };
        let (merger, results, leaving) = Merger::new();
        let generator = MovableGenerator::new(generator, Arc::clone(&self.host), leaving);
        let pipe = Pipe::new(generator).named(&self.host.job);
        self.state = State::Running(
            EngineRun::start(pipe, merger.into(), results, writer, &self.host)?.into(),
        );
        self.until_measurement = Some(self.interval());
        Ok(())
    }

    fn item(&mut self, item: ItemOf<G>) -> Result<(), Stopped> {
        let bytes = (size_of_val(&item).max(1) + G::Filter::item_bytes(&item)) as u64;
        self.sender()?.send(item).or(Err(Stopped))?;
        self.until_measurement = self.until_measurement.map(|left| left.saturating_sub(bytes));
        if self.until_measurement == Some(0) { self.measure_filters() } else { Ok(()) }
    }

    /// Filters can be asked their size only at a cut. Once they fill the budget, the generator is
    /// told to leave before its next item.
    fn measure_filters(&mut self) -> Result<(), Stopped> {
        let State::Running(run) = mem::replace(&mut self.state, State::Over) else {
            return Err(Stopped);
        };
        let mut is_full = false;
        let run = run.pause(&self.host, |pipe| {
            is_full = pipe.bytes() as u64 > self.host.budget;
            if is_full && let Some(generator) = pipe.generator() {
                generator.ask_to_leave();
            }
        })?;
        self.state = State::Running(run.into());
        if is_full && self.host.is_last {
            let error = self.host.all_full();
            return self.end(|sender| sender.fail(error));
        }
        self.until_measurement = (!is_full).then(|| self.interval());
        Ok(())
    }

    fn interval(&self) -> u64 {
        (self.host.budget / MEASUREMENTS_PER_BUDGET).max(LEAST_BETWEEN_MEASUREMENTS)
    }

    /// The way into the pipe, once the results that come first have gone in.
    fn sender(&mut self) -> Result<&mut Sender<ItemOf<G>>, Stopped> {
        let State::Running(run) = &mut self.state else { return Err(Stopped) };
        if !self.results.is_empty() {
            run.send_results(mem::take(&mut self.results))?;
        }
        Ok(&mut run.sender)
    }

    fn flush(&mut self) -> Result<(), Stopped> {
        match &mut self.state {
            State::Relaying(writer) => writer.flush(),
            _ => self.sender().map(drop),
        }
    }

    fn end(&mut self, how: impl FnOnce(Sender<ItemOf<G>>)) -> Result<(), Stopped> {
        self.sender()?;
        if let State::Running(run) = mem::replace(&mut self.state, State::Over) {
            run.end(how);
        }
        Err(Stopped)
    }
}
