//! Flows that span two regions, joined by a pipe of the operating system.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::thread;

use dynpipe::switch::{
    Demultiplexer, Error, Event, Flow, Multiplexer, Outputs, Router, Switch, Tagging, Version,
};
use dynpipe::{Config, Pipeline, layers};
use fastrand::Rng;

use crate::{any_tagging, by_version, events, tight};

/// Masks each item with its version, so that only the same version in the cloud gets it back.
fn edge(version: Version, config: Config) -> Flow<u32, u32> {
    Flow::new(version, Pipeline::new(layers::map(move |n: u32| n ^ version)).config(config))
}

fn cloud() -> (Router<u32, u32>, Outputs<u32>) {
    Router::new(|version| {
        let config = tight(&mut Rng::with_seed(version.into()));
        Ok(Pipeline::new(layers::map(move |n: u32| n ^ version)).config(config))
    })
}

fn serve(connection: impl Read, mut router: Router<u32, u32>) -> Result<(), Error> {
    let mut demux = Demultiplexer::new(connection);
    while let Some(event) = demux.recv()? {
        router.route(event.map(|bytes| u32::from_le_bytes(bytes.try_into().unwrap())))?;
    }
    router.finish()
}

fn switch_across_regions(seed: u64, switches: u32) {
    let mut rng = Rng::with_seed(seed);
    let (reader, writer) = io::pipe().unwrap();
    let (mut switch, mut sent) = Switch::start(edge(0, tight(&mut rng))).unwrap();
    let (router, received) = cloud();
    let mut mux = Multiplexer::new(writer, any_tagging(&mut rng));
    thread::scope(|scope| {
        scope.spawn(move || {
            mux.forward(&mut sent, u32::to_le_bytes).and_then(|()| mux.finish()).unwrap();
        });
        scope.spawn(|| serve(reader, router).unwrap());
        let received = scope.spawn(|| events(received));
        let mut expected = BTreeMap::new();
        for version in 0..=switches {
            if version > 0 {
                switch.replace(edge(version, tight(&mut rng))).unwrap();
            }
            let items: Vec<_> = (0..rng.usize(..16)).map(|_| rng.u32(..)).collect();
            switch.input().send_batch(&mut items.clone()).unwrap();
            expected.insert(version, items);
        }
        switch.finish();
        assert!(by_version(received.join().unwrap()) == expected, "seed {seed}");
    });
}

#[test]
fn a_thousand_switches_lose_double_reorder_and_misroute_nothing() {
    switch_across_regions(0, 1000);
}

#[test]
fn every_policy_works_across_regions() {
    (1..13).for_each(|seed| switch_across_regions(seed, 10));
}

#[test]
fn a_lone_record_crosses_at_once_and_a_lost_edge_is_an_error() {
    let (reader, writer) = io::pipe().unwrap();
    let (mut switch, mut sent) = Switch::start(edge(1, Config::new())).unwrap();
    let (router, mut received) = cloud();
    let forwarding = thread::spawn(move || {
        Multiplexer::new(writer, Tagging::OnChange).forward(&mut sent, u32::to_le_bytes)
    });
    let serving = thread::spawn(|| serve(reader, router));
    switch.input().send(9).unwrap();
    assert_eq!(received.recv().unwrap(), Some(Event::Start(1)));
    assert_eq!(received.recv().unwrap(), Some(Event::Record(1, 9)));
    drop(switch);
    assert!(matches!(forwarding.join().unwrap(), Err(Error::Failed(1, _))));
    assert!(matches!(serving.join().unwrap(), Err(Error::Disconnected)));
    assert!(matches!(received.recv(), Err(Error::Failed(1, _))));
    assert!(matches!(received.recv(), Err(Error::Abandoned)));
}

#[test]
fn a_version_that_fails_at_the_edge_fails_alone_in_the_cloud() {
    let broken = Flow::new(1, layers::try_map(|_: u32| Err::<u32, _>("broken")));
    let (mut switch, mut sent) = Switch::start(broken).unwrap();
    switch.input().send(1).unwrap();
    switch.replace(edge(2, Config::new())).unwrap();
    switch.input().send(8).unwrap();
    switch.finish();
    let mut wire = Vec::new();
    let mut mux = Multiplexer::new(&mut wire, Tagging::OnChange);
    assert!(matches!(mux.forward(&mut sent, u32::to_le_bytes), Err(Error::Failed(1, _))));
    mux.forward(&mut sent, u32::to_le_bytes).and_then(|()| mux.finish()).unwrap();

    let (router, mut received) = cloud();
    serve(&wire[..], router).unwrap();
    let all = std::iter::from_fn(|| received.recv().transpose());
    let (good, bad): (Vec<_>, Vec<_>) = all.partition(Result::is_ok);
    assert!(matches!(bad[..], [Err(Error::Failed(1, _))]));
    let good: Vec<_> = good.into_iter().flatten().collect();
    assert_eq!(good, [Event::Start(1), Event::Start(2), Event::Record(2, 8), Event::End(2)]);
}

#[test]
fn a_version_that_the_cloud_lacks_gets_no_other_version_s_pipeline() {
    let (mut router, received) = Router::new(|version| match version {
        1 => Ok(Pipeline::new(layers::map(|n: u32| n))),
        _ => Err("not deployed".into()),
    });
    router.route(Event::Start(1)).unwrap();
    assert!(matches!(router.route(Event::Start(2)), Err(Error::Start(2, _))));
    assert!(matches!(router.route(Event::Record(2, 20)), Err(Error::UnknownVersion(2))));
    assert!(matches!(router.route(Event::Start(1)), Err(Error::NotNewer(1))));
    router.route(Event::Record(1, 10)).unwrap();
    router.route(Event::End(1)).unwrap();
    router.finish().unwrap();
    assert_eq!(by_version(events(received)), [(1, vec![10])].into());
}
