//! Bad settings, ends that misbehave, and a consumer that holds the pipe up.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use dynpipe::{Context, Fault, Filter, Generator, Outcome, Spawner, Step};
use dynpipe_cluster::{Cluster, ErrorKind, Input};
use serde::{Deserialize, Serialize};

use crate::pipes::Classes;
use crate::{addresses, on_hosts};

fn endless(input: &mut Input<Classes>) -> Result<(), Fault> {
    Ok((0..).try_for_each(|value| input.send(value))?)
}

#[test]
fn lists_that_cannot_work_are_refused() {
    let refusal = |list: &[&str], index| Cluster::new(list, index).unwrap_err().to_string();
    assert!(refusal(&[], 0).contains("empty"));
    assert!(refusal(&["127.0.0.1:1"], 1).contains("no host 1"));
    assert!(refusal(&["127.0.0.1"], 0).contains("address:port"));
    assert!(refusal(&["0.0.0.0:1"], 0).contains("reach it"));
    assert!(refusal(&["127.0.0.1:0"], 0).contains("reach it"));
    assert!(refusal(&["127.0.0.1:1", "127.0.0.1:1"], 0).contains("same address"));
}

/// Only the list is looked at: nothing is run, and so nothing is connected.
#[test]
fn only_loopback_may_do_without_a_secret() {
    let needs_secret = |list: [&str; 2]| Cluster::new(list, 0).unwrap().needs_secret();
    assert!(!needs_secret(["127.0.0.1:1", "[::1]:2"]));
    assert!(needs_secret(["127.0.0.1:1", "192.0.2.1:2"]));
    assert!(Cluster::new(["127.0.0.1:1"], 0).unwrap().listen("0.0.0.0").unwrap().needs_secret());
}

#[test]
fn a_missing_host_is_named() {
    let addresses = addresses(2);
    let cluster = Cluster::new(&addresses, 0).unwrap().patience(Duration::from_millis(50));
    let error = cluster.run("", Classes::default(), endless, |_| Ok(())).unwrap_err();
    assert_eq!((error.kind(), error.host()), (ErrorKind::Missing, Some(1)));
    assert!(error.to_string().contains(&addresses[1]), "{error}");
}

#[test]
fn a_consumer_that_has_enough_ends_the_run_well() {
    let answers = on_hosts(3, |cluster, _| {
        let finished = cluster.run("", Classes::default(), endless, |all| Ok(all.take(9).count()));
        finished.unwrap().answer
    });
    assert_eq!(answers, [Some(9), None, None]);
}

#[test]
fn an_end_that_fails_or_panics_fails_every_host() {
    type Feed = fn(&mut Input<Classes>) -> Result<(), Fault>;
    let cases: [(Feed, bool); 3] =
        [(|_| Err("no input".into()), true), (|_| panic!("no input"), true), (endless, false)];
    for (feed, can_consume) in cases {
        let errors = on_hosts(3, |cluster, _| {
            let finished = cluster.run("", Classes::default(), feed, |results| {
                can_consume.then(|| results.count()).ok_or("no output".into())
            });
            finished.unwrap_err()
        });
        assert!(errors.iter().all(|e| (e.kind(), e.host()) == (ErrorKind::Failed, Some(0))));
    }
}

/// Spawns one filter that fills any budget, and from then on gives each item back.
#[derive(Serialize, Deserialize)]
struct Echo(bool);

struct Ballast;

impl Filter for Ballast {
    type Item = String;
    type Out = String;

    fn item(&mut self, text: String, cx: &mut Context<Self>) -> Outcome {
        cx.pass(text);
        Ok(Step::Next)
    }

    fn bytes(&self) -> usize {
        1 << 40
    }

    fn item_bytes(text: &String) -> usize {
        text.len()
    }

    fn out_bytes(text: &String) -> usize {
        text.len()
    }
}

impl Generator for Echo {
    type Filter = Ballast;

    fn item(&mut self, text: String, cx: &mut Spawner<Ballast>) -> Outcome {
        if std::mem::take(&mut self.0) {
            cx.spawn(Ballast);
        }
        cx.emit(text);
        Ok(Step::Next)
    }
}

#[test]
fn a_slow_consumer_slows_the_source() {
    const ITEMS: usize = 1000;
    let sent = Arc::new(AtomicUsize::new(0));
    let hosts = on_hosts(3, |cluster, index| {
        let counted = Arc::clone(&sent);
        let feed = move |input: &mut Input<Echo>| {
            for _ in 0..ITEMS {
                input.send("x".repeat(128 << 10))?;
                counted.fetch_add(1, Relaxed);
            }
            Ok(())
        };
        let cluster = cluster.memory(if index == 0 { 1 } else { u64::MAX });
        let finished = cluster.run("", Echo(true), feed, |results| {
            let mut ahead = usize::MAX;
            while std::mem::replace(&mut ahead, sent.load(Relaxed)) != ahead {
                thread::sleep(Duration::from_millis(300));
            }
            Ok((ahead, results.count()))
        });
        finished.unwrap().answer
    });
    let (ahead, received) = hosts[0].unwrap();
    assert!(ahead < ITEMS / 3, "{ahead} items were in flight");
    assert_eq!(received, ITEMS);
}
