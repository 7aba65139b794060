//! Wraps the user's generator, so that it can move to the next host. Once it has, the wrapper
//! sends each item after it.

use std::cell::Cell;
use std::sync::{Arc, mpsc};

use dynpipe::{Fault, Generator, ItemOf, Mark, OutOf, Outcome, Spawner, Step};

use super::{HostContext, Message, Portable};

pub(super) struct MovableGenerator<G: Portable> {
    /// None once it has moved on.
    generator: Option<G>,
    must_leave: Cell<bool>,
    host: Arc<HostContext>,
    leaving: mpsc::Sender<Message<G>>,
}

impl<G: Portable> MovableGenerator<G> {
    pub(super) fn new(
        generator: G,
        host: Arc<HostContext>,
        leaving: mpsc::Sender<Message<G>>,
    ) -> Self {
        Self { generator: Some(generator), must_leave: Cell::new(false), host, leaving }
    }

    /// Has the generator move on with its next item.
    pub(super) fn ask_to_leave(&self) {
        self.must_leave.set(true);
    }

    /// A pipe can only emit results, so anything else bypasses it, and a beacon keeps its place.
    fn send_on(&self, message: Message<G>, cx: &mut Spawner<G::Filter>) {
        cx.beacon(size_of_val(&message) + message.heap_bytes());
        // The merger is dropped only when the run is over.
        let _ = self.leaving.send(message);
    }
}

impl<G: Portable> Generator for MovableGenerator<G> {
    type Filter = G::Filter;

    fn item(&mut self, item: ItemOf<G>, cx: &mut Spawner<G::Filter>) -> Outcome {
        if let Some(generator) = self.generator.take_if(|_| self.must_leave.get()) {
            if self.host.is_last {
                return Err(self.host.all_full().into());
            }
            self.send_on(Message::Generator(Box::new(generator)), cx);
        }
        if let Some(generator) = &mut self.generator {
            return generator.item(item, cx);
        }
        self.send_on(Message::Item(item), cx);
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
