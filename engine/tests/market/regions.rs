//! The same service in the cloud, behind an edge that has state of its own.

use std::io;
use std::path::Path;
use std::thread;

use dynpipe::checkpoint::{Checkpoint, Program, Store};
use dynpipe::switch::{Demultiplexer, Flow, Multiplexer, Router, Switch, Tagging, Version};
use dynpipe::{Config, Fault, Pipeline, Producers};

use crate::market::{Line, alerts, deliver, open, produce, side};

/// Drops every few lines of each symbol. Version 2 has no stage for the counts, so it is refused.
fn edge(version: Version, config: &Config) -> Pipeline<'static, Line, Line> {
    let lines = dynpipe::input::<Line>().persistent();
    let by_symbol = lines.key_by_ref(|(_, text)| text.split(' ').next().unwrap());
    let thinned = by_symbol.scan(0, move |_, count, line| {
        *count += 1;
        (*count % (4 + version) != 0).then_some(line)
    });
    thinned.named(if version == 2 { "other" } else { "thin" }).config(config.clone()).into()
}

fn encode((at, text): Line) -> Vec<u8> {
    [&at.to_le_bytes(), text.as_bytes()].concat()
}

fn decode(bytes: &[u8]) -> Line {
    let (at, text) = bytes.split_first_chunk().unwrap();
    (i64::from_le_bytes(*at), String::from_utf8(text.into()).unwrap())
}

pub(crate) fn serve(folder: &Path, config: Config) -> Result<(), Fault> {
    let (store, saved) = Store::open(folder.join("state"), Program::new("market", 3))?;
    let ((archive, archiving), (dead, burying)) = (side(folder, "archive")?, side(folder, "dead")?);
    let (file, lines) = open(&folder.join("alerts"))?;
    let (reader, writer) = io::pipe()?;
    let mut tasks = vec![archiving, burying];

    let of_edge = |it: &Checkpoint| Checkpoint::from_bytes(it.note(), &Program::new("edge", 3));
    let of_edge = saved.as_ref().map(of_edge).transpose()?;
    let (version, sent) =
        of_edge.as_ref().map_or((1, 0), |it| (it.version().unwrap(), it.results()));
    let firsts = [0, 1, 2].map(|at| (at, of_edge.as_ref().map_or(0, |it| it.inputs()[at].items)));
    let producers = Producers::by_time(3, |line: &Line| line.0).watermarks(|line| line.0, 0);
    let flow = Flow::new(version, edge(version, &config).resume(of_edge, sent));
    let (switches, mut thinned) = Switch::start_many(flow, producers)?;
    for (first, switch) in firsts.into_iter().zip(switches) {
        let config = config.clone();
        let flow = move |version| Flow::new(version, edge(version, &config));
        tasks.push(thread::spawn(move || produce(first, switch, flow)));
    }
    tasks.push(thread::spawn(move || {
        let mut mux = Multiplexer::new(writer, Tagging::OnChange);
        Ok(mux.forward(&mut thinned, encode).and_then(|()| mux.finish().map(drop))?)
    }));

    let mut start = Some(saved);
    let (mut router, outputs) = Router::new(move |version| {
        let cloud = alerts(version, [archive.clone(), dead.clone()]).config(config.clone());
        Ok(if let Some(saved) = start.take() { cloud.resume(saved, lines) } else { cloud })
    });
    tasks.push(thread::spawn(move || {
        Demultiplexer::new(reader).forward(&mut router, decode)?;
        Ok(router.finish()?)
    }));
    deliver(outputs, file, store)?;
    tasks.into_iter().try_for_each(|task| task.join().unwrap())
}
