//! The generator while it lives on this host, and the gap that it leaves.

use std::cell::Cell;
use std::sync::{Arc, mpsc};

use dynpipe::{Fault, Generator, ItemOf, Mark, OutOf, Outcome, Spawner, Step};

use super::{Portable, Site, Token};

/// What decides when the generator moves on.
pub(crate) enum Growth<G: Generator> {
    /// The filters are weighed now and then.
    Weighed,
    /// The job knows its own memory. Ahead of each item it may spawn filters for this host, and says
    /// whether the generator must take the item to the next.
    Directed(Director<G>),
}

type Director<G> =
    fn(&mut G, &mut ItemOf<G>, &Arc<Site>, &mut Spawner<<G as Generator>::Filter>) -> bool;

impl<G: Generator> Clone for Growth<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Generator> Copy for Growth<G> {}

pub(super) struct Resident<G: Portable> {
    /// None once it has moved on.
    generator: Option<G>,
    growth: Growth<G>,
    is_evicted: Cell<bool>,
    site: Arc<Site>,
    leaving: mpsc::Sender<Token<G>>,
}

impl<G: Portable> Resident<G> {
    pub(super) fn new(
        generator: G,
        growth: Growth<G>,
        site: Arc<Site>,
        leaving: mpsc::Sender<Token<G>>,
    ) -> Self {
        Self { generator: Some(generator), growth, is_evicted: Cell::new(false), site, leaving }
    }

    /// Has the generator move on with its next item.
    pub(super) fn evict(&self) {
        self.is_evicted.set(true);
    }

    /// A pipe can only emit results, so anything else goes beside it, with a beacon in its place.
    fn send_on(&self, token: Token<G>, cx: &mut Spawner<G::Filter>) {
        cx.beacon(size_of_val(&token) + token.heap_bytes());
        // The border is dropped only when the run is over.
        let _ = self.leaving.send(token);
    }
}

impl<G: Portable> Generator for Resident<G> {
    type Filter = G::Filter;

    fn item(&mut self, mut item: ItemOf<G>, cx: &mut Spawner<G::Filter>) -> Outcome {
        let must_move = |generator: &mut G| match self.growth {
            Growth::Weighed => self.is_evicted.get(),
            Growth::Directed(direct) => direct(generator, &mut item, &self.site, cx),
        };
        if let Some(generator) = self.generator.take_if(must_move) {
            if self.site.is_last() {
                return Err(self.site.full().into());
            }
            self.send_on(Token::Generator(Box::new(generator)), cx);
        }
        if let Some(generator) = &mut self.generator {
            return generator.item(item, cx);
        }
        self.send_on(Token::Item(item), cx);
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<G::Filter>) -> Outcome {
        match &mut self.generator {
            Some(generator) if !matches!(mark, Mark::Beacon(_)) => generator.mark(mark, cx),
            _ => Ok(Step::Next),
        }
    }

    fn resume(&mut self, cx: &mut Spawner<G::Filter>) -> Outcome {
        self.generator.as_mut().map_or(Ok(Step::Next), |generator| generator.resume(cx))
    }

    fn forward(item: ItemOf<G>) -> Result<OutOf<G>, Fault> {
        G::forward(item)
    }
}
