//! The longest silence in a flow's output while it is switched.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use dynpipe::switch::{
    Demultiplexer, Event, Flow, Multiplexer, Outputs, Router, Switch, Tagging, Version,
};
use dynpipe::{Config, Context, Filter, Generator, Outcome, Pipe, Pipeline, Spawner, Step, layers};

use crate::Result;
use crate::measure::options::{Common, scaled};
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};
use crate::measure::runs::interleave;

const INTERVAL: Duration = Duration::from_micros(100);
const SENSORS: u32 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum SwitchKind {
    Never,
    Replace,
    Inherit,
    AcrossTcp,
}

const KINDS: [(&str, SwitchKind); 4] = [
    ("no switch", SwitchKind::Never),
    ("replace", SwitchKind::Replace),
    ("inherit", SwitchKind::Inherit),
    ("replace across TCP", SwitchKind::AcrossTcp),
];

/// A filter for each sensor, so that an heir has something to take over.
struct Sensor(u64);

impl Filter for Sensor {
    type Item = u32;
    type Out = u32;

    fn item(&mut self, reading: u32, cx: &mut Context<Self>) -> Outcome {
        cx.emit(reading);
        Ok(Step::Next)
    }

    fn keys(reading: &u32) -> impl IntoIterator<Item = u64> {
        [u64::from(reading % SENSORS)]
    }
}

struct Sensors;

impl Generator for Sensors {
    type Filter = Sensor;

    fn item(&mut self, reading: u32, cx: &mut Spawner<Sensor>) -> Outcome {
        let sensor = u64::from(reading % SENSORS);
        cx.spawn_watching(Sensor(sensor), [sensor]);
        cx.emit(reading);
        Ok(Step::Next)
    }
}

fn one_worker() -> Config {
    Config::new().workers(1)
}

fn flow(version: Version, sensors: &[Sensor]) -> Flow<u32, u32> {
    let mut pipe = Pipe::new(Sensors);
    sensors.iter().for_each(|&Sensor(sensor)| pipe.push(Sensor(sensor), [sensor]));
    Flow::inheritable(version, pipe, |pipe| Pipeline::new(pipe).config(one_worker()))
}

/// `stretches` versions take `length` readings each.
#[derive(Clone, Copy)]
struct Plan {
    kind: SwitchKind,
    stretches: u32,
    length: u32,
}

impl Plan {
    /// Gives the moment at which each switch began, or would have.
    fn feed(self, mut switch: Switch<u32, u32>) -> Result<Vec<Instant>> {
        let (began, mut switched) = (Instant::now(), Vec::new());
        for reading in 0..self.stretches * self.length {
            thread::sleep((INTERVAL * reading).saturating_sub(began.elapsed()));
            if reading > 0 && reading % self.length == 0 {
                switched.push(Instant::now());
                let version = reading / self.length;
                match self.kind {
                    SwitchKind::Never => {}
                    SwitchKind::Replace | SwitchKind::AcrossTcp => {
                        switch.replace(flow(version, &[]))?
                    }
                    SwitchKind::Inherit => {
                        switch.inherit(|old: &Pipe<Sensors>| Ok(flow(version, old.filters())))?
                    }
                }
            }
            switch.input().send(reading)?;
        }
        switch.finish();
        Ok(switched)
    }

    /// Gives the arrival of each reading, once it is checked that its own version delivered it.
    fn collect(self, mut outputs: Outputs<u32>) -> Result<Vec<Instant>> {
        let mut arrivals = vec![None; (self.stretches * self.length) as usize];
        while let Some(event) = outputs.recv()? {
            let Event::Record(version, reading) = event else { continue };
            let expected = if self.kind == SwitchKind::Never { 0 } else { reading / self.length };
            if arrivals[reading as usize].replace(Instant::now()).is_some() || version != expected {
                return Err(format!("reading {reading} was doubled or misrouted").into());
            }
        }
        Ok(arrivals.into_iter().collect::<Option<_>>().ok_or("a reading was lost")?)
    }

    /// Gives the longest gap of each switch, in microseconds.
    fn run(self) -> Result<Vec<f64>> {
        let (switch, outputs) = Switch::start(flow(0, &[]))?;
        let is_remote = self.kind == SwitchKind::AcrossTcp;
        let (outputs, link) = if is_remote { cross(outputs)? } else { (outputs, Vec::new()) };
        let collecting = thread::spawn(move || self.collect(outputs));
        let (switched, arrivals) = (self.feed(switch)?, join(collecting)?);
        link.into_iter().try_for_each(join)?;
        let mut in_order = arrivals.clone();
        in_order.sort_unstable();
        let firsts = (1..).map(|stretch| stretch * self.length as usize);
        let gaps = firsts.zip(switched).map(|(first, began)| {
            // It is over when the old version's last reading and the new one's first have come.
            let ended = arrivals[first - 1].max(arrivals[first]);
            let during = in_order.windows(2).filter(|pair| pair[1] >= began && pair[0] < ended);
            during.map(|pair| pair[1] - pair[0]).max().unwrap_or_default().as_secs_f64() * 1e6
        });
        Ok(gaps.collect())
    }
}

type Helper = JoinHandle<Result<()>>;

/// Carries the outputs over loopback to a second region, and gives that one's.
fn cross(mut edge: Outputs<u32>) -> Result<(Outputs<u32>, Vec<Helper>)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let connection = TcpStream::connect(listener.local_addr()?)?;
    connection.set_nodelay(true)?;
    let mut demux = Demultiplexer::new(listener.accept()?.0);
    let mut mux = Multiplexer::new(connection, Tagging::OnChange);
    let (mut router, cloud) = Router::new(|_| {
        let decode = layers::try_map(|bytes: Vec<u8>| bytes[..].try_into().map(u32::from_le_bytes));
        Ok(Pipeline::new(decode).config(one_worker()))
    });
    let sending = thread::spawn(move || {
        mux.forward(&mut edge, u32::to_le_bytes)?;
        Ok(mux.finish().map(drop)?)
    });
    let receiving = thread::spawn(move || {
        while let Some(event) = demux.recv()? {
            router.route(event.map(<[u8]>::to_vec))?;
        }
        Ok(router.finish()?)
    });
    Ok((cloud, vec![sending, receiving]))
}

fn join<T>(thread: JoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| "a thread panicked")?
}

pub(super) fn measure(switches: u32, common: &Common, part: &mut ReportPart) -> Result<()> {
    let length = scaled(2000, common.size()) as u32;
    part.note(format!(
        "For the gap, a reading is due every {} µs, in a pipe of {} filters, with {length} readings \
         between switches; {} runs. A switch lasts until the old version's last result and the new \
         one's first have both come. The row without a switch shows the gap at the same points.",
        INTERVAL.as_micros(),
        SENSORS.min(length),
        common.runs()
    ));
    let outcomes = interleave("the gap in the output", &KINDS, common.runs(), |&(_, kind)| {
        Plan { kind, stretches: switches + 1, length }.run().map(Ok)
    })?;
    let (x, y) = (Axis::log("microseconds"), Axis::names("", KINDS.map(|(name, _)| name)));
    let mut plot = Plot::new("The longest gap in the output during a switch", x, y, Style::Dots);
    let columns = "kind,switches,median_us,min_us,max_us";
    let mut table =
        ReportTable::new("gap", "The longest gap in the output, over all switches", columns);
    for (y, ((name, _), runs)) in KINDS.into_iter().zip(outcomes).enumerate() {
        let gaps = runs.unwrap_or_default().concat();
        let gap = table.sum_up(gaps.iter().copied());
        row!(table, name, gaps.len(), gap.cells());
        plot.add("median and range", gap, y as f64);
    }
    part.table(table);
    part.plot("gap", plot);
    Ok(())
}
