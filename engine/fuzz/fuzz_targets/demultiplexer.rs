//! Whatever the bytes, the decoder does not panic, does not care how they are split into reads,
//! and gives only events that a multiplexer accepts and sends back the same.

#![no_main]

use std::io::{self, Read};

use dynpipe::switch::{Demultiplexer, Event, Learning, Multiplexer, Tagging};

struct Dribble<'a> {
    bytes: &'a [u8],
    step: usize,
}

impl Read for Dribble<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let step = self.step.min(buffer.len());
        self.bytes.read(&mut buffer[..step])
    }
}

fn decode(reader: impl Read) -> (Vec<Event<Vec<u8>>>, Result<(), String>) {
    let (mut demux, mut events) = (Demultiplexer::new(reader), Vec::new());
    loop {
        match demux.recv() {
            Ok(Some(event)) => events.push(event.map(<[u8]>::to_vec)),
            ending => return (events, ending.map(drop).map_err(|error| error.to_string())),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&knob, bytes)) = input.split_first() else { return };
    // Most inputs get the start of a handshake, so that they reach the frames.
    let bytes = [if knob > 0 { &b"DPSW\x01"[..] } else { &[] }, bytes].concat();
    let (events, ending) = decode(&bytes[..]);
    let dribbled = decode(Dribble { bytes: &bytes, step: usize::from(knob % 7) + 1 });
    assert_eq!((&events, &ending), (&dribbled.0, &dribbled.1));

    let mut wire = Vec::new();
    let learning = Learning::new().window((knob % 16).into()).stop_after((knob / 16).into());
    let mut mux = Multiplexer::new(&mut wire, Tagging::Learning(learning));
    events.iter().for_each(|event| mux.send(event.clone()).unwrap());
    assert!(mux.finish().is_ok() || ending.is_err());
    assert_eq!(decode(&wire[..]).0, events);
});
