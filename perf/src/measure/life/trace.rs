//! The events of a trace, from the engine or from a file.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use dynpipe::{TraceEvent, TraceKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;

/// A line of `life-trace.csv`: a period in which a segment ran, its move to another worker, a shard's
/// move, or a checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Event {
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
    #[serde(default)]
    pub(super) first_alive: Option<u64>,
    #[serde(default)]
    pub(super) shard: Option<usize>,
    #[serde(default)]
    pub(super) checkpoint: bool,
}

impl Event {
    pub(super) fn new(event: &TraceEvent) -> Option<Self> {
        let (since_s, busy_s, moved_to) = match event.kind {
            TraceKind::Ran { since, busy, .. } => {
                (Some(since.as_secs_f64()), Some(busy.as_secs_f64()), None)
            }
            TraceKind::Moved { to, .. } => (None, None, Some(to)),
            TraceKind::ShardRuns { worker, .. } => (None, None, Some(worker)),
            TraceKind::Checkpoint => (None, None, None),
            _ => return None,
        };
        Some(Self {
            time_s: event.time.as_secs_f64(),
            worker: event.worker,
            pipe: event.name.to_string(),
            first_filter: event.filters.start,
            end_filter: event.filters.end,
            filters_alive: event.filters_alive,
            since_s,
            busy_s,
            moved_to,
            first_alive: Some(event.first_alive),
            shard: if let TraceKind::ShardRuns { shard, .. } = event.kind {
                Some(shard)
            } else {
                None
            },
            checkpoint: event.kind == TraceKind::Checkpoint,
        })
    }

    fn is_plausible(&self) -> bool {
        let since = self.since_s.unwrap_or(0.0);
        let most = self.worker.max(self.moved_to.unwrap_or(0));
        most < 512
            && self.shard < Some(1 << 20)
            && self.time_s.is_finite()
            && (0.0..=self.time_s).contains(&since)
    }
}

pub(super) fn to_csv(events: &[Event]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    events.iter().try_for_each(|event| writer.serialize(event))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// In order of time.
pub(super) fn read(path: &Path) -> Result<Vec<Event>> {
    let text = fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let mut events: Vec<Event> = if text.starts_with('{') {
        from_trace_events(&serde_json::from_str(text)?).ok_or("it is not a trace of dynpipe")?
    } else {
        csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<csv::Result<_>>()?
    };
    if !events.iter().all(Event::is_plausible) {
        return Err("it has an impossible time or worker".into());
    }
    events.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
    Ok(events)
}

/// From the Trace Event Format, as the engine writes it: a track for each pipe on each
/// worker, and after each period a count of the filters.
fn from_trace_events(file: &Value) -> Option<Vec<Event>> {
    let (mut pipes, mut events) = (HashMap::new(), Vec::<Event>::new());
    for record in file["traceEvents"].as_array()? {
        let seconds = |micros: &Value| Some(micros.as_f64()? / 1e6);
        let (name, track, details) =
            (record["name"].as_str()?, record["tid"].as_u64(), &record["args"]);
        match record["ph"].as_str()? {
            "M" if name == "thread_name" => _ = pipes.insert(track, details["name"].as_str()?),
            "X" => {
                let (pipe, since) = (*pipes.get(&track)?, seconds(&record["ts"])?);
                let filters =
                    name.strip_prefix(pipe)?.trim().split_once("..").unwrap_or(("0", "0"));
                events.push(Event {
                    time_s: since + seconds(&record["dur"])?,
                    worker: record["pid"].as_u64()?.checked_sub(1)? as usize,
                    pipe: pipe.into(),
                    first_filter: filters.0.parse().ok()?,
                    end_filter: filters.1.parse().ok()?,
                    since_s: Some(since),
                    busy_s: seconds(&details["busy_us"]),
                    first_alive: details["first_alive"].as_u64(),
                    ..Event::default()
                });
            }
            "i" if name != "spawn" => {
                let number = |name| details[name].as_u64().map(|it| it as usize);
                events.push(Event {
                    time_s: seconds(&record["ts"])?,
                    worker: record["pid"].as_u64()?.saturating_sub(1) as usize,
                    pipe: pipes.get(&track).map_or("input", |it| it).into(),
                    moved_to: number("to_worker"),
                    shard: number("shard"),
                    checkpoint: name == "checkpoint",
                    filters_alive: events.last().map_or(0, |it| it.filters_alive),
                    ..Event::default()
                });
            }
            "C" if !events.is_empty() => {
                events.last_mut()?.filters_alive = details["alive"].as_u64()?
            }
            _ => {}
        }
    }
    Some(events)
}
