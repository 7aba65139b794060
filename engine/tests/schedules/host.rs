//! The places where a case can run, and the ways to feed it there.

use std::iter;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use dynpipe::{Error, Mark, Pool, Progress, Receiver, Results, Sender, Stepper, Token};
use fastrand::Rng;

use crate::case::{Case, FOREVER, Failure, Output};
use crate::program::Packet;
use crate::stages::Chain;

pub(crate) enum Host {
    OwnThreads,
    Pool(Pool<'static>),
    /// `on_calling_thread` for a source, and a stepper for a sender.
    NoThreads,
}

impl Host {
    pub(crate) fn random(case: &Case) -> Self {
        match Rng::with_seed(!case.seed).u8(..8) {
            0 => Self::NoThreads,
            1 | 2 => Self::pool(case),
            _ => Self::OwnThreads,
        }
    }

    pub(crate) fn pool(case: &Case) -> Self {
        Self::Pool(Pool::new(case.config.clone()).unwrap())
    }

    pub(crate) fn place(&self, chain: Chain) -> Chain {
        match self {
            Self::OwnThreads => chain,
            Self::Pool(pool) => chain.on(pool),
            Self::NoThreads => chain.on_calling_thread(),
        }
    }

    /// Runs over the items of the case, and also gives the number of migrations.
    pub(crate) fn pull(&self, case: &Case) -> (Output, u64) {
        let (mut tokens, mut control) = (Vec::new(), None);
        let consume = |all: &mut Results<'_, Packet>| {
            control = Some(all.control());
            tokens.extend(iter::from_fn(|| all.next_token()));
        };
        let (chain, input) = (self.place(case.build().0), items(&case.input));
        let ending = if case.seed.is_multiple_of(3) {
            chain.drive(input, consume)
        } else {
            chain.run(input, consume)
        };
        let failure = ending.err().map(|error| Failure::new(&error, 0));
        ((tokens, failure), control.unwrap().stats().migrations)
    }

    /// Sends `input` from another thread.
    pub(crate) fn push_and_pull(
        &self,
        case: &Case,
        chain: Chain,
        input: &[Token<Packet>],
        end: fn(Sender<Packet>),
    ) -> Output {
        let (mut sender, mut receiver, mut stepper) = match self {
            Self::NoThreads => chain.stepper().map(|(to, from, step)| (to, from, Some(step))),
            _ => self.place(chain).start().map(|(to, from)| (to, from, None)),
        }
        .unwrap();
        let in_batches = case.seed.is_multiple_of(2);
        thread::scope(|scope| {
            scope.spawn(move || {
                send(&mut sender, input, in_batches);
                end(sender);
            });
            let mut tokens = Vec::new();
            loop {
                let next = match &mut stepper {
                    Some(stepper) => step_to_token(stepper, &mut receiver),
                    None => receiver.recv_token(),
                };
                match next {
                    Ok(Some(token)) => tokens.push(token),
                    ending => {
                        // The sender may be waiting for a step.
                        drop(stepper);
                        return (tokens, ending.err().map(|error| Failure::new(&error, 0)));
                    }
                }
            }
        })
    }
}

pub(crate) fn send(sender: &mut Sender<Packet>, input: &[Token<Packet>], in_batches: bool) {
    for tokens in input.chunk_by(|a, b| matches!((a, b), (Token::Item(_), Token::Item(_)))) {
        let _ = match tokens[0] {
            Token::Mark(Mark::Channel(channel)) => sender.end_channel(channel),
            Token::Mark(Mark::Watermark(time)) => sender.send_watermark(time),
            Token::Mark(Mark::Checkpoint) => sender.checkpoint([]),
            Token::Mark(_) => sender.end_round(),
            Token::Item(_) if in_batches => sender.send_batch(&mut items(tokens)),
            Token::Item(_) => {
                items(tokens).into_iter().try_for_each(|item| sender.send(item)).or(Ok(()))
            }
        };
    }
}

/// Sleeps as an event loop would, so a lost wake-up ends in a timeout.
fn step_to_token(
    stepper: &mut Stepper<'_>,
    receiver: &mut Receiver<Packet>,
) -> Result<Option<Token<Packet>>, Error> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut cx = Context::from_waker(&waker);
    loop {
        if let Poll::Ready(next) = receiver.poll_recv_token(&mut cx)? {
            return Ok(next);
        }
        if stepper.poll_step(&mut cx) == Progress::Idle {
            thread::park_timeout(FOREVER);
        }
    }
}

fn items(tokens: &[Token<Packet>]) -> Vec<Packet> {
    let item =
        |token: &Token<Packet>| if let Token::Item(item) = token { Some(*item) } else { None };
    tokens.iter().filter_map(item).collect()
}
