//! A trace in the Trace Event Format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use super::{TraceEvent, TraceKind};

/// Writes a [trace](crate::Control::trace) as JSON that Perfetto opens. Each worker is a process, with a track
/// for each pipe and lane that it ran. Give it a buffered writer.
///
/// ```
/// use dynpipe::Config;
///
/// let pipeline = dynpipe::input::<u8>().map(|n| n).named("same").config(Config::new().trace(true));
/// let (control, _) = pipeline.run(0..9, |results| (results.control(), results.count()))?;
/// let mut file = Vec::new();
/// dynpipe::write_trace(&control.trace(), &mut file)?;
/// assert!(String::from_utf8(file)?.contains(r#""name":"same""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_trace(events: &[TraceEvent], out: &mut impl Write) -> io::Result<()> {
    // Process 0 is the whole pipeline. No track may have the number of a process.
    const FIRST_TRACK: usize = 1024;
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    write!(out, "{{\"traceEvents\":[\n{}", name("process_name", 0, 0, "pipeline"))?;
    let mut add = |record: String| write!(out, ",\n{record}");
    let (mut workers, mut tracks) = (BTreeSet::new(), BTreeMap::new());
    for event in events {
        let (pid, ts, filters) = (event.worker + 1, micros(event.time), &event.filters);
        if event.kind == TraceKind::Checkpoint {
            add(format!(r#"{{"ph":"i","s":"g","name":"checkpoint","pid":0,"tid":0,"ts":{ts}}}"#))?;
            continue;
        }
        if workers.insert(pid) {
            add(name("process_name", pid, 0, &format!("worker {}", event.worker)))?;
        }
        let unused = FIRST_TRACK + tracks.len();
        let tid = *tracks.entry((pid, event.pipe, &event.name, event.lane)).or_insert(unused);
        if tid == unused {
            add(name("thread_name", pid, tid, &event.name))?;
        }
        let place = format!(r#""pid":{pid},"tid":{tid}"#);
        let instant = |name: &str, args: String| {
            format!(r#"{{"ph":"i","s":"t","name":"{name}",{place},"ts":{ts},"args":{{{args}}}}}"#)
        };
        match event.kind {
            TraceKind::Ran { since, busy, spawned } => {
                let span = if filters.is_empty() { String::new() } else { format!(" {filters:?}") };
                let name = quoted(&format!("{}{span}", event.name));
                let [start, length, busy] = [since, event.time - since, busy].map(micros);
                let args = format!(r#"{{"busy_us":{busy},"first_alive":{}}}"#, event.first_alive);
                add(format!(
                    r#"{{"ph":"X","name":{name},{place},"ts":{start},"dur":{length},"args":{args}}}"#
                ))?;
                if spawned > 0 {
                    add(instant("spawn", format!(r#""filters":{spawned}"#)))?;
                }
            }
            TraceKind::Moved { to } => {
                add(instant("migration", format!(r#""filters":"{filters:?}","to_worker":{to}"#)))?;
            }
            TraceKind::ShardRuns { shard, worker, is_first } => {
                let name = if is_first { "shard" } else { "migration" };
                add(instant(name, format!(r#""shard":{shard},"to_worker":{worker}"#)))?;
            }
            TraceKind::Checkpoint => {}
        }
        let alive = event.filters_alive;
        add(format!(
            r#"{{"ph":"C","name":"filters","pid":0,"ts":{ts},"args":{{"alive":{alive}}}}}"#
        ))?;
    }
    writeln!(out, "\n]}}")
}

fn name(what: &str, pid: usize, tid: usize, name: &str) -> String {
    let name = quoted(name);
    format!(r#"{{"ph":"M","name":"{what}","pid":{pid},"tid":{tid},"args":{{"name":{name}}}}}"#)
}

fn quoted(text: &str) -> String {
    let escape = |letter| match letter {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}
