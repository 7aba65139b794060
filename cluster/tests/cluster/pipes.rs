//! Any pipe gives the output of the reference interpreter, wherever its generator moves.

use dynpipe::{
    Config, Context, Filter, Generator, Mark, Migration, Outcome, Spawner, Step, Token, reference,
};
use dynpipe_cluster::{Cluster, Error, ErrorKind, Finished, Input};
use serde::{Deserialize, Serialize};

use crate::on_hosts;

/// A fussy filter fails on this value.
const POISON: u64 = u64::MAX;

/// Keeps the values of one class, so it grows. It speaks in mid-stream and at marks, and may die.
pub(crate) struct Class {
    class: u64,
    kept: Vec<u64>,
    is_fussy: bool,
}

impl Filter for Class {
    type Item = u64;
    type Out = String;

    fn item(&mut self, value: u64, cx: &mut Context<Self>) -> Outcome {
        if value == POISON && self.is_fussy {
            return Err("poisoned".into());
        }
        if value == POISON || value % 500 != self.class {
            cx.pass(value);
            return Ok(Step::Next);
        }
        self.kept.push(value);
        cx.emit(format!("{} keeps {value}", self.class));
        Ok(if value.is_multiple_of(41) { Step::Die } else { Step::Next })
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.emit(format!("{} has {} at {mark:?}", self.class, self.kept.len()));
        Ok(Step::Next)
    }

    fn bytes(&self) -> usize {
        100 + 8 * self.kept.len()
    }
}

/// Its count shows that its state moves with it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Classes {
    spawned: u64,
}

impl Generator for Classes {
    type Filter = Class;

    fn item(&mut self, value: u64, cx: &mut Spawner<Class>) -> Outcome {
        self.spawned += 1;
        cx.spawn(Class { class: value % 500, kept: Vec::new(), is_fussy: self.spawned > 450 });
        cx.emit(format!("filter {} for {value}", self.spawned));
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Spawner<Class>) -> Outcome {
        cx.emit(format!("{} spawned at {mark:?}", self.spawned));
        Ok(Step::Next)
    }
}

/// Classes appear gradually, so that the pipe keeps growing.
fn stream(seed: u64) -> Vec<Token<u64>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let token = |at: u64| match rng.u32(..1000) {
        0 => Token::Mark(Mark::Round),
        1 => Token::Mark(Mark::Channel(3)),
        _ => Token::Item(500 * rng.u64(..1000) + rng.u64(..=(at / 8).min(499))),
    };
    (0..5000).map(token).collect()
}

fn expected(stream: &[Token<u64>]) -> Vec<String> {
    let input = stream.iter().cloned().chain([Token::Mark(Mark::End)]);
    let results = reference::run_tokens(Classes::default(), input).0.into_iter();
    results
        .filter_map(|token| if let Token::Item(text) = token { Some(text) } else { None })
        .collect()
}

fn run(cluster: &Cluster, stream: &[Token<u64>]) -> (Vec<String>, Result<Finished<()>, Error>) {
    let (stream, mut output) = (stream.to_vec(), Vec::new());
    let feed = |input: &mut Input<Classes>| {
        Ok(stream.into_iter().try_for_each(|token| match token {
            Token::Item(value) => input.send(value),
            Token::Mark(Mark::Channel(channel)) => input.end_channel(channel),
            Token::Mark(_) => input.end_round(),
        })?)
    };
    let finished = cluster.run("classes", Classes::default(), feed, |results| {
        output.extend(results);
        Ok(())
    });
    (output, finished)
}

fn budget(index: usize) -> u64 {
    [10_000, 10_000, 1 << 20, 1 << 20][index]
}

#[test]
fn a_pipe_grows_over_as_many_hosts_as_it_needs() {
    for (seed, batch_items) in [(0, 1024), (1, 13)] {
        let stream = stream(seed);
        let config = Config::new().workers(2).migration(Migration::Forced { seed });
        let config = config.batch_items(batch_items);
        let hosts = on_hosts(4, |cluster, index| {
            run(&cluster.memory(budget(index)).config(config.clone()), &stream)
        });
        assert!(hosts[0].0 == expected(&stream), "seed {seed}");
        let has_filters = hosts.into_iter().map(|host| host.1.unwrap().stats.filters_spawned > 0);
        assert_eq!(has_filters.collect::<Vec<_>>(), [true, true, true, false]);
    }
}

#[test]
fn a_failure_on_a_later_host_comes_after_the_results_before_it() {
    let mut stream = stream(9);
    stream.insert(4900, Token::Item(POISON));
    let hosts = on_hosts(4, |cluster, index| run(&cluster.memory(budget(index)), &stream));
    assert!(hosts[0].0 == expected(&stream));
    for (_, finished) in hosts {
        let error = finished.unwrap_err();
        assert_eq!((error.kind(), error.host()), (ErrorKind::Failed, Some(2)));
        assert!(error.to_string().ends_with("poisoned"), "{error}");
    }
}

#[test]
fn a_pipe_that_outgrows_every_host_fails_on_all() {
    for (_, finished) in on_hosts(2, |cluster, _| run(&cluster.memory(5000), &stream(1))) {
        let error = finished.unwrap_err();
        assert_eq!((error.kind(), error.host()), (ErrorKind::Full, Some(1)));
    }
}
