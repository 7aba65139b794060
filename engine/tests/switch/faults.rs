//! Broken connections, broken bytes and misuse.

use std::io::{self, Read};

use dynpipe::switch::{Demultiplexer, Error, Event, Multiplexer, Tagging};
use fastrand::Rng;

use crate::any_tagging;
use crate::wire::{decode, encode, random_script};

#[test]
fn a_stream_that_is_cut_anywhere_gives_a_prefix_and_an_error() {
    for seed in 0..10 {
        let mut rng = Rng::with_seed(seed);
        let script = random_script(&mut rng, 4);
        let (wire, _) = encode(&script, any_tagging(&mut rng));
        let mut between_frames = 0;
        for length in 0..wire.len() {
            let (decoded, ending) = decode(&wire[..length]);
            assert!(script.starts_with(&decoded));
            assert!(matches!(ending, Err(Error::Truncated | Error::Disconnected)));
            between_frames += usize::from(matches!(ending, Err(Error::Disconnected)));
        }
        // Before the handshake, after it, and after each event.
        assert_eq!(between_frames, script.len() + 2);
    }
}

#[test]
fn a_reset_is_a_lost_connection() {
    struct Reset;
    impl Read for Reset {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::ConnectionReset.into())
        }
    }
    let (decoded, ending) = decode(b"DPSW\x01\x01\x00\x00\x00\x07".chain(Reset));
    assert_eq!(decoded, [Event::Start(7)]);
    assert!(matches!(ending, Err(Error::Disconnected)));
}

#[test]
fn each_flaw_has_its_error() {
    let error = |wire: &[u8]| decode(wire).1.unwrap_err();
    let after_start = |frames: &[u8]| error(&[b"DPSW\x01\x01\x00\x00\x00\x07", frames].concat());
    assert!(matches!(error(b"GET / HTTP/1.1"), Error::Malformed(_)));
    assert!(matches!(error(b"DPSW\x03"), Error::UnknownFormat(3)));
    assert!(matches!(error(b"DPSW\x01\x01\x00\x02a"), Error::Malformed(_)));
    assert!(matches!(error(b"DPSW\x01\x00\x00\x00\x00\x07\x02a"), Error::Malformed(_)));
    assert!(matches!(after_start(b"\x00\x05\x02a"), Error::Malformed(_)));
    assert!(matches!(after_start(b"\x00\x04\x00\x03"), Error::Malformed(_)));
    assert!(matches!(after_start(b"\x81\x00"), Error::Malformed(_)));
    assert!(matches!(after_start(b"\xff\xff\xff\xff\x1f"), Error::Malformed(_)));
    assert!(matches!(after_start(b"\xff\xff\xff\xff\x0f"), Error::Oversized { .. }));
    assert!(matches!(after_start(b"\x00\x01\x08"), Error::UnknownVersion(8)));
    assert!(matches!(after_start(b"\x00\x00\x07"), Error::NotNewer(7)));
    assert!(matches!(after_start(b"\x00\x03"), Error::StillOpen(7)));
}

#[test]
fn damaged_bytes_decode_to_a_stream_that_could_have_been_sent() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let (mut wire, _) = encode(&random_script(&mut rng, 3), any_tagging(&mut rng));
        let at = rng.usize(..wire.len());
        wire[at] = if rng.bool() { rng.u8(..6) } else { rng.u8(..) };
        let mut mux = Multiplexer::new(io::sink(), Tagging::Always);
        decode(&wire[..]).0.into_iter().for_each(|event| mux.send(event).unwrap());
    }
}

#[test]
fn a_refused_event_leaves_the_stream_intact() {
    let mut wire = Vec::new();
    let mut mux = Multiplexer::new(&mut wire, Tagging::OnChange).record_limit(2);
    let mut send = |event: Event<&str>| mux.send(event);
    send(Event::Start(1)).unwrap();
    send(Event::Start(2)).unwrap();
    assert!(matches!(send(Event::Record(1, "abc")), Err(Error::Oversized { length: 3, .. })));
    assert!(matches!(send(Event::Record(3, "a")), Err(Error::UnknownVersion(3))));
    assert!(matches!(send(Event::Start(2)), Err(Error::NotNewer(2))));
    send(Event::Record(1, "ab")).unwrap();
    send(Event::End(1)).unwrap();
    assert!(matches!(send(Event::Record(1, "a")), Err(Error::UnknownVersion(1))));
    assert!(matches!(mux.finish(), Err(Error::StillOpen(2))));

    let (decoded, ending) = decode(&wire[..]);
    assert_eq!(decoded[2..], [Event::Record(1, b"ab".to_vec()), Event::End(1)]);
    assert!(matches!(ending, Err(Error::Disconnected)));

    let mut strict = Demultiplexer::new(&wire[..]).record_limit(1);
    (0..2).for_each(|_| _ = strict.recv().unwrap());
    assert!(matches!(strict.recv(), Err(Error::Oversized { length: 2, limit: 1, .. })));
}

#[test]
fn open_versions_are_bounded() {
    let mut mux = Multiplexer::new(io::sink(), Tagging::OnChange);
    let mut start = |version| mux.send(Event::<&[u8]>::Start(version));
    (0..4096).for_each(|version| start(version).unwrap());
    assert!(matches!(start(4096), Err(Error::TooManyVersions)));
}

#[test]
fn nothing_is_sent_after_a_failed_write() {
    let mut room = [0; 8];
    let mut mux = Multiplexer::new(&mut room[..], Tagging::OnChange);
    mux.send(Event::<&str>::Start(1)).unwrap();
    assert!(matches!(mux.flush(), Err(Error::Io(_))));
    assert!(matches!(mux.send(Event::Record(1, "a")), Err(Error::Io(_))));
}
