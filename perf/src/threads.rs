//! The baseline: one thread and one channel for each filter.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{io, iter, mem, thread};

use dynpipe::reference::{LoneFilter, LoneGenerator, Said};
use dynpipe::{Fault, Filter, Generator, ItemOf, Mark, OutOf, Token};

const CHANNEL_ITEMS: usize = 256;
const STACK_BYTES: usize = 256 << 10;

/// Why a run did not reach its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A filter or the generator returned an error.
    #[error("a stage failed: {0}")]
    Stage(Fault),
    /// The pipe would have grown beyond this many filters.
    #[error("the pipe needs more than {0} threads")]
    TooLong(usize),
    /// The system refused another thread.
    #[error("cannot start a thread: {0}")]
    Spawn(io::Error),
}

/// A Dynamic Pipeline as the published implementations run it: one thread and one channel for each
/// filter, and one item at a time. It gives the results that the engine would.
///
/// ```
/// use dynpipe::{Token, layers};
/// use dynpipe_perf::ThreadPerFilter;
///
/// let mut squares = Vec::new();
/// let square = layers::map(|n: u32| n * n);
/// ThreadPerFilter::new().run(square, (1..4).map(Token::Item), |n| squares.push(n))?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), dynpipe_perf::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ThreadPerFilter {
    most_filters: usize,
}

/// Results travel with the items, which keeps their order.
enum Message<F: Filter> {
    Said(Said<F::Item, F::Out>),
    /// A filter has died, and leaves its channel to the next stage.
    Bypass(Inbox<F>),
    Failed(Fault),
}

type Heard<F> = Result<Said<<F as Filter>::Item, <F as Filter>::Out>, Fault>;

/// The receiving end of a channel.
struct Inbox<F: Filter>(Receiver<Message<F>>);

fn channel<F: Filter>() -> (SyncSender<Message<F>>, Inbox<F>) {
    let (sender, receiver) = sync_channel(CHANNEL_ITEMS);
    (sender, Inbox(receiver))
}

impl<F: Filter> Inbox<F> {
    fn receive(&mut self) -> Option<Heard<F>> {
        loop {
            match self.0.recv().ok()? {
                Message::Said(said) => return Some(Ok(said)),
                Message::Failed(fault) => return Some(Err(fault)),
                Message::Bypass(earlier) => *self = earlier,
            }
        }
    }

    fn take_earlier(&self) -> Option<Self> {
        self.0.try_iter().take(CHANNEL_ITEMS).find_map(|message| match message {
            Message::Bypass(earlier) => Some(earlier),
            _ => None,
        })
    }
}

impl<F: Filter> Drop for Inbox<F> {
    /// The inboxes of dead filters lie one inside another, too deep to drop by recursion.
    fn drop(&mut self) {
        iter::successors(self.take_earlier(), Self::take_earlier).for_each(drop);
    }
}

impl Default for ThreadPerFilter {
    fn default() -> Self {
        // Some 16,000 threads use up the memory mappings that Linux allows, which aborts.
        Self { most_filters: 10_000 }
    }
}

impl ThreadPerFilter {
    /// A runner for pipes of up to 10,000 filters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many filters may be alive at once.
    pub fn most_filters(self, most_filters: usize) -> Self {
        Self { most_filters }
    }

    /// Runs the pipe over `input` and then [`Mark::End`], and hands `take` each result.
    ///
    /// The Input has a thread too, and the generator runs on this one. A stage's panic is passed on.
    pub fn run<G: Generator>(
        self,
        generator: G,
        input: impl IntoIterator<Item = Token<ItemOf<G>>, IntoIter: Send>,
        mut take: impl FnMut(OutOf<G>),
    ) -> Result<(), Error> {
        let input = input.into_iter().chain([Token::Mark(Mark::End)]);
        let (mut generator, mut output) = (LoneGenerator::new(generator), Vec::new());
        let alive = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (first, mut last) = channel::<G::Filter>();
            let feed = move || {
                let mut messages = input.map(|token| Message::Said(Said::Passed(token)));
                messages.all(|message| first.send(message).is_ok());
            };
            thread::Builder::new().spawn_scoped(scope, feed).map_err(Error::Spawn)?;
            while let Some(said) = last.receive() {
                let token = match said.map_err(Error::Stage)? {
                    Said::Passed(token) => token,
                    Said::Emitted(result) => {
                        take(result);
                        continue;
                    }
                };
                let spawned = generator.visit(token, &mut output);
                for token in output.drain(..) {
                    if let Token::Item(result) = token {
                        take(result);
                    }
                }
                // The new filter takes over the generator's channel, with whatever waits in it.
                for filter in spawned.map_err(Error::Stage)? {
                    if alive.fetch_add(1, Relaxed) >= self.most_filters {
                        return Err(Error::TooLong(self.most_filters));
                    }
                    let (to, next) = channel();
                    let from = mem::replace(&mut last, next);
                    let live = move || live(filter, from, &to, alive);
                    let builder = thread::Builder::new().stack_size(STACK_BYTES);
                    builder.spawn_scoped(scope, live).map_err(Error::Spawn)?;
                }
            }
            Ok(())
        })
    }
}

fn live<F: Filter>(
    mut filter: LoneFilter<F>,
    mut from: Inbox<F>,
    to: &SyncSender<Message<F>>,
    alive: &AtomicUsize,
) {
    let mut is_heard = true;
    while is_heard && !filter.is_dead() {
        let Some(said) = from.receive() else { return };
        let mut send = |said| is_heard &= to.send(Message::Said(said)).is_ok();
        let outcome = said.and_then(|said| match said {
            Said::Passed(token) => filter.visit(token, send),
            result => {
                send(result);
                Ok(())
            }
        });
        if let Err(fault) = outcome {
            let _ = to.send(Message::Failed(fault));
            return;
        }
    }
    alive.fetch_sub(1, Relaxed);
    let _ = to.send(Message::Bypass(from));
}
