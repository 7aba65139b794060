//! The events of a trace, from the JSON that the engine writes or from CSV.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Result;

/// A line of `life-trace.csv`: a period in which a segment ran, its move to another worker, a shard's
/// first place or its move, or a checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LifeEvent {
    pub(super) time_s: f64,
    pub(super) worker: usize,
    pub(super) pipe: String,
    pub(super) first_filter: u64,
    pub(super) end_filter: u64,
    pub(super) filters_alive: u64,
    pub(super) since_s: Option<f64>,
    pub(super) busy_s: Option<f64>,
    pub(super) moved_to: Option<usize>,
    /// This and the rest are missing in older files.
    pub(super) first_alive: Option<u64>,
    pub(super) shard: Option<usize>,
    #[serde(default)]
    pub(super) checkpoint: bool,
}

impl LifeEvent {
    fn is_plausible(&self) -> bool {
        let since = self.since_s.unwrap_or(0.0);
        let most = self.worker.max(self.moved_to.unwrap_or(0));
        most < 512
            && self.shard < Some(1 << 20)
            && self.time_s.is_finite()
            && (0.0..=self.time_s).contains(&since)
    }
}

pub(super) fn to_csv(events: &[LifeEvent]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    events.iter().try_for_each(|event| writer.serialize(event))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// In order of time.
pub(super) fn parse(text: &str) -> Result<Vec<LifeEvent>> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let mut events: Vec<LifeEvent> = if text.starts_with('{') {
        from_records(serde_json::from_str(text)?).ok_or("it is not a trace of dynpipe")?
    } else {
        csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<csv::Result<_>>()?
    };
    if !events.iter().all(LifeEvent::is_plausible) {
        return Err("it has an impossible time or worker".into());
    }
    events.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    Ok(events)
}

/// The Trace Event Format. Times are in microseconds, and worker n is process n + 1.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TraceFile {
    trace_events: Vec<Record>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    ph: char,
    name: String,
    pid: usize,
    tid: u64,
    ts: f64,
    dur: f64,
    args: serde_json::Value,
}

/// The engine writes a track for each pipe on each worker, and after each event a count of the filters.
fn from_records(file: TraceFile) -> Option<Vec<LifeEvent>> {
    let (mut pipes, mut events) = (HashMap::<_, String>::new(), Vec::<LifeEvent>::new());
    for Record { ph, name, pid, tid, ts, dur, args } in file.trace_events {
        let number = |name| args[name].as_u64().map(|it| it as usize);
        let mut event = LifeEvent {
            time_s: (ts + dur) / 1e6,
            worker: pid.saturating_sub(1),
            pipe: pipes.get(&tid).map_or("input", |it| it).into(),
            filters_alive: events.last().map_or(0, |it| it.filters_alive),
            first_alive: args["first_alive"].as_u64(),
            shard: number("shard"),
            ..LifeEvent::default()
        };
        let mut filters = args["filters"].as_str();
        match (ph, name.as_str()) {
            ('X', _) => {
                event.since_s = Some(ts / 1e6);
                event.busy_s = args["busy_us"].as_f64().map(|micros| micros / 1e6);
                filters = Some(name.strip_prefix(&event.pipe)?.trim());
            }
            ('i', "migration") => event.moved_to = number("to_worker"),
            ('i', "shard") => event.worker = number("to_worker")?,
            ('i', "checkpoint") => event.checkpoint = true,
            ('M', "thread_name") => _ = pipes.insert(tid, args["name"].as_str()?.into()),
            ('C', _) if !events.is_empty() => {
                events.last_mut()?.filters_alive = args["alive"].as_u64()?
            }
            _ => {}
        }
        if let Some((first, end)) = filters.and_then(|it| it.split_once("..")) {
            (event.first_filter, event.end_filter) = (first.parse().ok()?, end.parse().ok()?);
        }
        events.extend((ph == 'X' || ph == 'i' && name != "spawn").then_some(event));
    }
    Some(events)
}
