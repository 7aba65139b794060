//! The format, and what each policy tags.

use std::io::{self, Read};
use std::thread;
use std::time::Duration;

use dynpipe::Mark;
use dynpipe::switch::{Demultiplexer, Error, Event, Learning, Multiplexer, Tagging, WireStats};
use fastrand::Rng;

use crate::any_tagging;

pub(crate) type Script = Vec<Event<Vec<u8>>>;

/// Up to six versions at once, which start, send in bursts and end at random.
pub(crate) fn random_script(rng: &mut Rng, versions: u32) -> Script {
    let (mut script, mut open, mut started) = (Vec::new(), Vec::new(), 0);
    while started < versions || !open.is_empty() {
        if started < versions && (open.is_empty() || (open.len() < 6 && rng.u8(..8) == 0)) {
            started += 1;
            open.push(started * 1000);
            script.push(Event::Start(started * 1000));
        }
        let slot = rng.usize(..open.len());
        for _ in 0..rng.usize(..5) {
            let length = if rng.u8(..50) == 0 { rng.usize(120..135) } else { rng.usize(..6) };
            script.push(Event::Record(open[slot], (0..length).map(|_| rng.u8(..6)).collect()));
        }
        match rng.u8(..24) {
            3 => script.push(Event::Mark(open[slot], Mark::Watermark(rng.i64(..)))),
            4 => {
                let marks =
                    [Mark::Checkpoint, Mark::Round, Mark::Channel(rng.usize(..)), Mark::Beacon(3)];
                script.push(Event::Mark(open[slot], marks[rng.usize(..4)]));
            }
            5 => {
                started += 1;
                script.push(Event::Upgrade(open.remove(slot), started * 1000));
                open.push(started * 1000);
            }
            0 => script.push(Event::Abort(open.remove(slot))),
            1 | 2 => script.push(Event::End(open.remove(slot))),
            _ => {}
        }
    }
    script
}

pub(crate) fn encode(script: &Script, tagging: Tagging) -> (Vec<u8>, WireStats) {
    let mut wire = Vec::new();
    let mut mux = Multiplexer::new(&mut wire, tagging);
    script.iter().for_each(|event| mux.send(event.clone()).unwrap());
    let stats = mux.finish().unwrap();
    assert_eq!(wire.len() as u64, stats.record_bytes + stats.tag_bytes + stats.control_bytes);
    (wire, stats)
}

/// Tries again after a read that timed out.
pub(crate) fn decode(reader: impl Read) -> (Script, Result<(), Error>) {
    let (mut demux, mut script) = (Demultiplexer::new(reader), Vec::new());
    loop {
        match demux.recv() {
            Ok(Some(event)) => script.push(event.map(<[u8]>::to_vec)),
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::TimedOut => {}
            _ => return (script, demux.recv().map(|end| assert_eq!(end, None))),
        }
    }
}

/// Gives a few bytes at a time, and is often interrupted or late.
struct Choppy<'a>(&'a [u8], Rng);

impl Read for Choppy<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.usize(..12) {
            0 => Err(io::ErrorKind::Interrupted.into()),
            1 => Err(io::ErrorKind::TimedOut.into()),
            count => self.0.read(&mut buffer[..count - 1]),
        }
    }
}

/// Versions 1 and 2, with a one-byte record for each digit.
fn overlap(versions: &str) -> Script {
    let records = versions.bytes().map(|digit| Event::Record((digit - b'0').into(), vec![digit]));
    [1, 2].map(Event::Start).into_iter().chain(records).chain([1, 2].map(Event::End)).collect()
}

#[test]
fn any_interleaving_arrives_as_it_was_sent() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let script = random_script(&mut rng, if seed % 30 == 0 { 1001 } else { 12 });
        let (wire, _) = encode(&script, any_tagging(&mut rng));
        let (decoded, ending) = decode(Choppy(&wire, rng));
        assert!(decoded == script && ending.is_ok(), "seed {seed}: {ending:?}");
    }
}

#[test]
fn records_may_be_larger_than_the_buffers() {
    let large = (0..300_000u32).map(|n| (n % 251) as u8).collect();
    let script = vec![Event::Start(1), Event::Record(1, large), Event::End(1)];
    assert!(decode(&encode(&script, Tagging::Always).0[..]).0 == script);
}

#[test]
fn the_bytes_are_those_of_the_manual_and_format_1_is_read() {
    let record = |version, text: &str| Event::Record(version, text.into());
    let script = vec![
        Event::Start(1),
        record(1, "a"),
        Event::Start(300),
        record(300, "b"),
        record(300, "c"),
        record(1, "d"),
        Event::End(1),
        record(300, "e"),
        Event::Abort(300),
    ];
    let expected = b"DPSW\x01\x01\x00\
        \x00\x00\x01\x02a\
        \x00\x00\xac\x02\x00\x05\x02b\x02c\x00\x04\x02d\
        \x00\x01\x01\x02e\x00\x02\xac\x02\x00\x03";
    assert_eq!(decode(&expected[..]).0, script);
    assert_eq!(encode(&script, Tagging::OnChange).0, [b"DPSW\x02", &expected[5..]].concat());

    let marked = vec![
        Event::Start(1),
        Event::Mark(1, Mark::Watermark(9)),
        Event::Upgrade(1, 2),
        Event::End(2),
    ];
    let expected = b"DPSW\x02\x01\x00\x00\x00\x01\
        \x00\x04\x00\x01\x09\0\0\0\0\0\0\0\x00\x04\x00\x00\x02\0\0\0\0\0\0\0\x00\x01\x02\x00\x03";
    assert_eq!(encode(&marked, Tagging::OnChange).0, expected);
}

#[test]
fn each_policy_tags_what_it_says() {
    let script = overlap("2212212222");
    let tags = |tagging| {
        let stats = encode(&script, tagging).1;
        (stats.tags, stats.misroutes_avoided)
    };
    let learning = |records| Tagging::Learning(Learning::new().window(8).stop_after(records));
    assert_eq!(tags(Tagging::Always), (10, 0));
    assert_eq!(tags(Tagging::OnChange), (4, 0));
    assert_eq!(tags(learning(0)), (2, 2));
    assert_eq!(tags(learning(4)), (5, 1));
    assert_eq!(tags(learning(100)), (10, 0));
}

#[test]
fn a_receiver_without_a_mirror_learns_its_own_mistakes() {
    let learning = Tagging::Learning(Learning::new().window(3).stop_after(3));
    let stats = encode(&overlap("11122222222"), learning).1;
    assert_eq!((stats.tags, stats.misroutes_avoided), (3 + 2, 8));
}

#[test]
fn tagging_stops_once_the_other_version_is_quiet() {
    let tags = |quiet| {
        let learning = Learning::new().stop_after(u64::MAX).stop_when_quiet(quiet);
        let mut mux = Multiplexer::new(io::sink(), Tagging::Learning(learning));
        for (index, event) in overlap("2122222").into_iter().enumerate() {
            if index == 5 {
                thread::sleep(Duration::from_millis(20));
            }
            mux.send(event).unwrap();
        }
        mux.stats().tags
    };
    assert_eq!(tags(Duration::from_secs(3600)), 7);
    assert!(tags(Duration::from_millis(20)) <= 3);
}

#[test]
fn ten_switches_in_a_million_readings_cost_under_a_thousandth() {
    for tagging in [Tagging::OnChange, Tagging::Learning(Learning::new())] {
        let mut mux = Multiplexer::new(io::sink(), tagging);
        let mut send = |event: Event<[u8; 4]>| {
            mux.send(event).unwrap();
            mux.stats()
        };
        let mut tag_bytes = send(Event::Start(0)).tag_bytes;
        for version in 0..=10 {
            if version > 0 {
                send(Event::Start(version));
                // Strict turns are the worst case for both policies.
                (0..100).for_each(|n| _ = send(Event::Record(version - n % 2, [0; 4])));
                tag_bytes = send(Event::End(version - 1)).tag_bytes;
            }
            for _ in 0..90_819 {
                assert_eq!(send(Event::Record(version, [0; 4])).tag_bytes, tag_bytes);
            }
        }
        let stats = send(Event::End(10));
        assert!(stats.records >= 1_000_000 && stats.tags > 0);
        assert!((stats.tag_bytes + stats.control_bytes) * 1000 < stats.record_bytes, "{stats:?}");
    }
}
