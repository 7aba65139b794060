//! One host's stretch of the pipe, on the local engine.
//!
//! Until the generator arrives, a host only relays results. From then on it runs two pipes in a
//! chain: the user's, whose generator is wrapped in a [`Resident`], and a [`Border`] that puts
//! whatever leaves the host into one stream of [`Token`]s.

mod border;
mod gauge;
mod leg;
mod resident;
mod site;
mod token;

use std::mem;
use std::sync::Arc;

use dynpipe::{Filter, ItemOf, OutOf, Pipe, Sender};

use self::border::Border;
pub(crate) use self::gauge::Gauge;
use self::leg::Leg;
pub(crate) use self::resident::Growth;
use self::resident::Resident;
pub(crate) use self::site::Site;
use self::token::Packer;
pub use self::token::Portable;
pub(crate) use self::token::{Token, Unpacker};
use crate::error::{Notice, Stopped};
use crate::net::{Inlet, Outlet};

/// The filters are weighed each time that this fraction of the budget has been fed to them.
const WEIGHINGS_A_BUDGET: u64 = 16;
const LEAST_BETWEEN_WEIGHINGS: u64 = 4 << 10;

pub(crate) struct Stretch<G: Portable> {
    site: Arc<Site>,
    growth: Growth<G>,
    state: State<G>,
    /// The bytes to feed before the next weighing, if there is to be one.
    until_weighing: Option<u64>,
    /// Results of earlier hosts that come before the next item or mark.
    results: Vec<OutOf<G>>,
}

enum State<G: Portable> {
    Relaying(Packer),
    Running(Leg<G>),
    Over,
}

impl<G: Portable> Stretch<G> {
    pub(crate) fn new(site: Arc<Site>, growth: Growth<G>, outlet: Outlet) -> Self {
        let state = State::Relaying(Packer::new(outlet, &site.verdict));
        Self { site, growth, state, until_weighing: None, results: Vec::new() }
    }

    /// Takes what the host before sends, to the end of the stream.
    pub(crate) fn follow(mut self, inlet: Inlet) -> Result<(), Stopped> {
        let mut tokens = Unpacker::new(inlet, &self.site.verdict);
        loop {
            self.take(tokens.next()?)?;
            if tokens.is_between_parcels() {
                self.flush()?;
            }
        }
    }

    /// Gives [`Stopped`] after the last token too.
    pub(crate) fn take(&mut self, token: Token<G>) -> Result<(), Stopped> {
        match (token, &mut self.state) {
            (Token::Generator(generator), _) => self.receive(*generator),
            (token, State::Relaying(packer)) => packer.push(&token),
            (Token::Result(result), _) => {
                self.results.push(result);
                Ok(())
            }
            (Token::Item(item), _) => self.item(item),
            (Token::Channel(channel), _) => self.sender()?.end_channel(channel).or(Err(Stopped)),
            (Token::Round, _) => self.sender()?.end_round().or(Err(Stopped)),
            (Token::End, _) => self.end(Sender::finish),
            (Token::Failed(Notice(error)), _) => self.end(|sender| sender.fail(error)),
        }
    }

    fn receive(&mut self, generator: G) -> Result<(), Stopped> {
        let State::Relaying(packer) = mem::replace(&mut self.state, State::Over) else {
            return Err(Stopped);
        };
        let (border, results, leaving) = Border::new();
        let resident = Resident::new(generator, self.growth, Arc::clone(&self.site), leaving);
        let pipe = Pipe::new(resident).named(&self.site.job);
        self.state = State::Running(Leg::start(pipe, border.into(), results, packer, &self.site)?);
        self.until_weighing = matches!(self.growth, Growth::Weighed).then(|| self.interval());
        Ok(())
    }

    fn item(&mut self, item: ItemOf<G>) -> Result<(), Stopped> {
        let bytes = (size_of_val(&item).max(1) + G::Filter::item_bytes(&item)) as u64;
        self.sender()?.send(item).or(Err(Stopped))?;
        self.until_weighing = self.until_weighing.map(|left| left.saturating_sub(bytes));
        if self.until_weighing == Some(0) { self.weigh() } else { Ok(()) }
    }

    /// Filters can be asked their size only at a cut. Once they fill the budget, the generator is
    /// told to leave before its next item.
    fn weigh(&mut self) -> Result<(), Stopped> {
        let State::Running(leg) = mem::replace(&mut self.state, State::Over) else {
            return Err(Stopped);
        };
        let mut is_full = false;
        self.state = State::Running(leg.pause(&self.site, |pipe| {
            is_full = pipe.bytes() as u64 > self.site.budget();
            if is_full && let Some(resident) = pipe.generator() {
                resident.evict();
            }
        })?);
        if is_full && self.site.is_last() {
            let error = self.site.full();
            return self.end(|sender| sender.fail(error));
        }
        self.until_weighing = (!is_full).then(|| self.interval());
        Ok(())
    }

    fn interval(&self) -> u64 {
        (self.site.budget() / WEIGHINGS_A_BUDGET).max(LEAST_BETWEEN_WEIGHINGS)
    }

    /// The way into the pipe, once the results that come first have gone in.
    fn sender(&mut self) -> Result<&mut Sender<ItemOf<G>>, Stopped> {
        let State::Running(leg) = &mut self.state else { return Err(Stopped) };
        if !self.results.is_empty() {
            leg.send_results(mem::take(&mut self.results))?;
        }
        Ok(&mut leg.sender)
    }

    fn flush(&mut self) -> Result<(), Stopped> {
        match &mut self.state {
            State::Relaying(packer) => packer.flush(),
            _ => self.sender().map(drop),
        }
    }

    fn end(&mut self, how: impl FnOnce(Sender<ItemOf<G>>)) -> Result<(), Stopped> {
        self.sender()?;
        if let State::Running(leg) = mem::replace(&mut self.state, State::Over) {
            leg.end(how);
        }
        Err(Stopped)
    }
}
