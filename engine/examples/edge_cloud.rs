//! A sensor flow in two processes, upgraded in mid-stream over one TCP connection.
//!
//! Version 1 sends a temperature as a float in degrees Celsius, and version 2 as an integer in
//! millikelvins. Both take four bytes, so a record in the wrong version would give a wrong
//! temperature and no error. The cloud checks every one.
//!
//! Run it with `cargo run --example edge_cloud`. It is the edge, and starts itself as the cloud.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::{env, thread};

use dynpipe::switch::{
    Demultiplexer, Event, Flow, Learning, Multiplexer, Outputs, Router, Switch, Tagging, Version,
};
use dynpipe::{Fault, Pipeline, layers};

const READINGS: u32 = 200_000;
const UPGRADE_AT: u32 = 120_000;
const FREEZING_MILLIKELVINS: i32 = 273_150;

/// The sensor's reading at this tick, in thousandths of a degree Celsius.
fn sensor(tick: u32) -> i32 {
    (tick * 7919 % 60_000) as i32 - 20_000
}

fn edge_part(version: Version) -> Flow<i32, [u8; 4]> {
    match version {
        1 => Flow::new(1, layers::map(|reading: i32| (reading as f32 / 1000.0).to_le_bytes())),
        _ => Flow::new(
            2,
            layers::map(|reading: i32| (reading + FREEZING_MILLIKELVINS).to_le_bytes()),
        ),
    }
}

fn cloud_part(version: Version) -> Result<Pipeline<'static, Vec<u8>, i32>, Fault> {
    let decode: fn([u8; 4]) -> i32 = match version {
        1 => |bytes| (f32::from_le_bytes(bytes) * 1000.0).round() as i32,
        2 => |bytes| i32::from_le_bytes(bytes) - FREEZING_MILLIKELVINS,
        _ => return Err("it is not deployed in the cloud".into()),
    };
    Ok(Pipeline::new(layers::try_map(move |record: Vec<u8>| record[..].try_into().map(decode))))
}

fn edge(connection: TcpStream) -> Result<(), Fault> {
    let (mut switch, mut outputs) = Switch::start(edge_part(1))?;
    let sensing = thread::spawn(move || -> Result<(), Fault> {
        for tick in 0..READINGS {
            if tick == UPGRADE_AT {
                switch.replace(edge_part(2))?;
            }
            switch.input().send(sensor(tick))?;
        }
        switch.finish();
        Ok(())
    });
    let mut mux = Multiplexer::new(connection, Tagging::Learning(Learning::new()));
    mux.forward(&mut outputs, |bytes| bytes)?;
    sensing.join().expect("the sensor does not panic")?;
    let sent = mux.finish()?;
    println!(
        "edge: sent {} records in {} bytes, and {} bytes of tags",
        sent.records, sent.record_bytes, sent.tag_bytes
    );
    Ok(())
}

fn cloud(connection: TcpStream) -> Result<(), Fault> {
    let (mut router, outputs) = Router::new(cloud_part);
    let checking = thread::spawn(|| check(outputs));
    let mut demux = Demultiplexer::new(connection);
    while let Some(event) = demux.recv()? {
        router.route(event.map(<[u8]>::to_vec))?;
    }
    router.finish()?;
    checking.join().expect("the check does not panic")
}

/// Each version must deliver just its own stretch of the readings, in order.
fn check(mut outputs: Outputs<i32>) -> Result<(), Fault> {
    let mut due = [0..UPGRADE_AT, UPGRADE_AT..READINGS];
    while let Some(event) = outputs.recv()? {
        if let Event::Record(version, reading) = event {
            let expected = due[version as usize - 1].next().map(sensor);
            assert_eq!(Some(reading), expected, "in version {version}");
        }
    }
    assert!(due.iter().all(|ticks| ticks.is_empty()), "these never came: {due:?}");
    eprintln!("cloud: all {READINGS} readings came in order, each through its own version");
    Ok(())
}

fn main() -> Result<(), Fault> {
    if env::args().nth(1).as_deref() == Some("cloud") {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        println!("{}", listener.local_addr()?);
        return cloud(listener.accept()?.0);
    }
    let mut cloud =
        Command::new(env::current_exe()?).arg("cloud").stdout(Stdio::piped()).spawn()?;
    let mut address = String::new();
    BufReader::new(cloud.stdout.take().expect("it is piped")).read_line(&mut address)?;
    let sent = TcpStream::connect(address.trim()).map_err(Fault::from).and_then(edge);
    if sent.is_err() {
        cloud.kill()?;
    }
    let status = cloud.wait()?;
    sent.and(if status.success() { Ok(()) } else { Err("the cloud failed".into()) })
}
