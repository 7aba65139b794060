//! A market-data service: three feeds, one-minute bars by event time for 50,000 symbols, checkpoints,
//! a metrics page on loopback, two crashes, and an upgrade in mid-stream.
//!
//! It checks that the bars which it delivered are those of one unbroken run, each exactly once.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::path::Path;
use std::{io, thread};

use dynpipe::checkpoint::{Program, Store};
use dynpipe::layers::{self, Keyed, OpenWindows, Windowed, Windows};
use dynpipe::{Fault, Metrics, Pipe, Pipeline, Producers, Sender, Token};
use serde::{Deserialize, Serialize};

const SYMBOLS: u64 = 50_000;
const FEEDS: usize = 3;
/// The part of the day that each version serves, in milliseconds. Each feed has a trade in every one.
const VERSIONS: [Range<i64>; 2] = [0..100_000, 100_000..150_000];

type Symbol = u64;

#[derive(Debug, PartialEq)]
struct Trade {
    millis: i64,
    cents: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bar {
    trades: u32,
    high: u32,
    close: u32,
}

type Bars = Keyed<'static, Symbol, Trade, OpenWindows<Bar>, Windowed<Symbol, Trade, Bar>>;
type Delivered = Vec<Windowed<Symbol, Trade, Bar>>;

/// The upgrade ignores the trades at a price of zero, which are placeholders.
fn bars(version: usize) -> Bars {
    let minute = Windows::tumbling(60_000.try_into().expect("it is not zero"));
    layers::windows(
        minute,
        |trade: &Trade| trade.millis,
        Bar::default(),
        move |bar, trade| {
            if version == 0 || trade.cents > 0 {
                *bar = Bar {
                    trades: bar.trades + 1,
                    high: bar.high.max(trade.cents),
                    close: trade.cents,
                };
            }
        },
    )
}

/// Replays a version's part of a feed's log, less the trades before `first`. The first feed asks for checkpoints.
fn feed(
    index: usize,
    version: usize,
    first: u64,
    mut sender: Sender<(Symbol, Trade)>,
) -> Option<()> {
    for millis in VERSIONS[version].clone().filter(|&millis| millis >= first as i64) {
        // A watermark that a replay repeats is harmless.
        if millis % 1000 == 0 {
            sender.send_watermark(millis).ok()?;
        }
        let noise = dynpipe::key(&(index, millis));
        sender.send((noise % SYMBOLS, Trade { millis, cents: (noise >> 32) as u32 % 500 })).ok()?;
        if index == 0 && millis % 20_000 == 0 {
            sender.checkpoint([version as u8]).ok()?;
        }
    }
    // A cut leaves the open bars to the next version.
    if version + 1 < VERSIONS.len() {
        sender.cut()
    } else {
        sender.finish()
    }
    Some(())
}

/// Runs the service from its last checkpoint, and crashes once it has delivered `crash_after` bars.
fn serve(
    state: &Path,
    metrics: &Metrics,
    delivered: &mut Delivered,
    crash_after: usize,
) -> Result<(), Fault> {
    let (mut store, mut saved) = Store::open(state, Program::new("market", 1))?;
    let first = saved.as_ref().map_or(0, |saved| saved.note()[0].into());
    let mut pipe = Pipe::new(bars(first)).named("bars");
    for version in first..VERSIONS.len() {
        let cut = pipe.on_cut();
        let mut pipeline = Pipeline::new(pipe.persistent()).metrics(metrics);
        let mut positions = [0; FEEDS];
        if let Some(saved) = saved.take() {
            positions = std::array::from_fn(|feed| saved.inputs()[feed].items);
            println!("going on after {positions:?} trades and {} bars", delivered.len());
            pipeline = pipeline.resume(saved, delivered.len() as u64);
        }
        let by_time = Producers::by_time(FEEDS, |(_, trade): &(Symbol, Trade)| trade.millis);
        let (senders, mut receiver) = pipeline.start_many(by_time)?;
        for (index, sender) in senders.into_iter().enumerate() {
            thread::spawn(move || feed(index, version, positions[index], sender));
        }
        while let Some(token) = receiver.recv_token()? {
            match token {
                Token::Item(bar) => delivered.push(bar),
                Token::Mark(_) => {
                    receiver.take_checkpoint().iter().try_for_each(|it| store.save(it))?
                }
            }
            if delivered.len() == crash_after {
                return Ok(());
            }
        }
        let Some(old) = cut.take() else { break };
        println!("upgrading with open bars for {} symbols", old.filters().len());
        pipe = bars(version + 1).inherit(old, |open| open);
    }
    Ok(())
}

/// Answers every request with the metrics.
fn serve_metrics(metrics: Metrics) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n";
            let _ = write!(client, "{head}\r\n{}", metrics.prometheus());
        }
    });
    address
}

fn main() -> Result<(), Fault> {
    let (metrics, state) = (Metrics::new(), tempfile::tempdir()?);
    let address = serve_metrics(metrics.clone())?;
    println!("metrics at http://{address}/metrics");

    let (mut delivered, mut unbroken) = Default::default();
    for crash_after in [20_000, 60_000, usize::MAX] {
        serve(&state.path().join("service"), &metrics, &mut delivered, crash_after)?;
    }
    serve(&state.path().join("unbroken"), &Metrics::new(), &mut unbroken, usize::MAX)?;
    assert!(delivered == unbroken);
    println!("each bar was delivered once; the last is {:?}", delivered.last());

    let (mut client, mut page) = (TcpStream::connect(address)?, String::new());
    client.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    client.read_to_string(&mut page)?;
    page.lines().filter(|line| line.starts_with("dynpipe_")).for_each(|line| println!("{line}"));
    Ok(())
}
