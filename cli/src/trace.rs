//! The engine's trace in the Trace Event Format, which Perfetto opens.
//!
//! Each worker is a process, with a track for each pipe that it ran a part of.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use dynpipe::{TraceEvent, TraceKind};
use serde_json::{Value, json};

pub(crate) fn write(events: &[TraceEvent], out: &mut impl Write) -> io::Result<()> {
    // Process 0 is the whole pipeline.
    let process = |worker: usize| worker + 1;
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    write!(out, "{{\"traceEvents\":[\n{}", name("process_name", 0, 0, "pipeline"))?;
    let mut add = |record: Value| write!(out, ",\n{record}");
    let (mut workers, mut tracks) = (BTreeSet::new(), BTreeMap::new());
    for event in events {
        let (pid, ts, filters) = (process(event.worker), micros(event.time), &event.filters);
        if workers.insert(pid) {
            add(name("process_name", pid, 0, &format!("worker {}", event.worker)))?;
        }
        let unused = process(events.len()) + 1024 + tracks.len();
        let tid = *tracks.entry((pid, &event.name)).or_insert(unused);
        if tid == unused {
            add(name("thread_name", pid, tid, &event.name))?;
        }
        let instant = |name: &str, args: Value| json!({"ph": "i", "s": "t", "name": name, "pid": pid, "tid": tid, "ts": ts, "args": args});
        match event.kind {
            TraceKind::Ran { since, busy, spawned, .. } => {
                let name = match filters.end - filters.start {
                    0 => event.name.to_string(),
                    _ => format!("{} {filters:?}", event.name),
                };
                add(json!({
                    "ph": "X", "name": name, "pid": pid, "tid": tid, "ts": micros(since),
                    "dur": micros(event.time - since),
                    "args": {"busy_us": micros(busy), "first_alive": event.first_alive},
                }))?;
                if spawned > 0 {
                    add(instant("spawn", json!({"filters": spawned})))?;
                }
            }
            TraceKind::Moved { to, .. } => {
                add(instant(
                    "migration",
                    json!({"filters": format!("{filters:?}"), "to_worker": to}),
                ))?;
            }
            _ => {}
        }
        add(
            json!({"ph": "C", "name": "filters", "pid": 0, "ts": ts, "args": {"alive": event.filters_alive}}),
        )?;
    }
    writeln!(out, "\n]}}")
}

fn name(what: &str, pid: usize, tid: usize, name: &str) -> Value {
    json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}})
}
