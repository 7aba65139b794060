//! The marks that come out of a pipeline.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use dynpipe::{Error, Mark, Pipe, Pipeline, Receiver, Sender, Spawner, Step, Token, layers};

use crate::support::{Counter, FOREVER, config, eventually, keyed_stage, par_stage, stage};

type Next = Result<Poll<Option<Token<u64>>>, Error>;

#[test]
fn every_way_to_receive_a_token_sees_the_marks() {
    let ways: [fn(&mut Receiver<u64>) -> Next; 4] = [
        |receiver| receiver.recv_token().map(Poll::Ready),
        |receiver| receiver.recv_token_timeout(FOREVER),
        Receiver::try_recv_token,
        |receiver| receiver.poll_recv_token(&mut Context::from_waker(Waker::noop())),
    ];
    for way in ways {
        let chain = stage(|n| n).then(par_stage(|n| n)).then(keyed_stage(3, |n| n));
        let (mut sender, mut receiver) = chain.start().unwrap();
        sender.end_round().unwrap();
        sender.send(1).unwrap();
        sender.end_channel(4).unwrap();
        sender.end_round().unwrap();
        sender.send(2).unwrap();
        sender.finish();
        let [round, channel] = [Mark::Round, Mark::Channel(4)].map(Token::Mark);
        let tokens = [round.clone(), Token::Item(1), channel, round, Token::Item(2)];
        for expected in tokens.map(Some).into_iter().chain([None, None]) {
            let mut next = Poll::Pending;
            eventually("a token", || {
                next = way(&mut receiver).unwrap();
                next.is_ready()
            });
            assert_eq!(next, Poll::Ready(expected));
        }
    }
}

#[test]
fn a_mark_alone_wakes_the_task() {
    let (mut sender, mut receiver) = stage(|n| n).start().unwrap();
    let wakes = Arc::new(Counter::default());
    let waker = Waker::from(Arc::clone(&wakes));
    assert_eq!(receiver.recv_token_timeout(Duration::from_millis(1)).unwrap(), Poll::Pending);
    assert_eq!(receiver.poll_recv_token(&mut Context::from_waker(&waker)).unwrap(), Poll::Pending);
    sender.end_round().unwrap();
    eventually("a wake-up", || wakes.get() > 0);
    assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Round)));
}

/// One lane ends its round before the cut, and the other after it.
#[test]
fn a_mark_that_waits_for_a_lane_survives_a_cut() {
    let tokens_of = |pipeline: Pipeline<'static, u64, u64>, item, end: fn(Sender<u64>)| {
        let (mut sender, mut receiver) = pipeline.config(config()).start().unwrap();
        sender.send(item).unwrap();
        end(sender);
        std::iter::from_fn(|| receiver.recv_token().unwrap()).collect::<Vec<_>>()
    };
    struct EndsRounds;
    impl dynpipe::Filter for EndsRounds {
        type Item = u64;
        type Out = u64;
        fn item(&mut self, _: u64, cx: &mut dynpipe::Context<Self>) -> dynpipe::Outcome {
            cx.end_round();
            Ok(Step::Next)
        }
    }
    let mut cuts = Vec::new();
    let first = layers::partition(2, u64::clone, |_| {
        let last = layers::generator(|_, _: &mut Spawner<EndsRounds>| Ok(Step::Next));
        let mut pipe = Pipe::new(last).with_filters([EndsRounds]);
        cuts.push(pipe.on_cut());
        pipe
    });
    assert_eq!(tokens_of(first.into(), 0, Sender::cut), []);
    let again = layers::partition(2, u64::clone, |lane| cuts[lane].take().unwrap());
    assert_eq!(tokens_of(again.into(), 1, Sender::finish), [Token::Mark(Mark::Round)]);
}
