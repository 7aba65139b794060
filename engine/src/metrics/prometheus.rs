//! Prometheus's text format.

use std::time::Duration;

use super::{CheckpointMetrics, PipeMetrics};

/// The name, the help and the figure. Those whose names end in `_total` are counters.
type Family<T> = (&'static str, &'static str, fn(&T) -> Option<String>);

const OF_PIPES: [Family<PipeMetrics>; 10] = [
    ("items_in_total", "Items that the pipe has taken.", |it| count(it.items_in)),
    ("items_out_total", "Results that it has sent on.", |it| count(it.items_out)),
    ("queued_items", "Items that wait in the link before it.", |it| count(it.queued)),
    ("busy_seconds_total", "Time that workers have spent on it.", |it| seconds(it.busy)),
    ("blocked_seconds_total", "Time for which an output was full.", |it| seconds(it.blocked)),
    ("watermark", "The highest that it has sent on.", |it| it.watermark.map(|it| it.to_string())),
    ("late_items_total", "Items that came too late for its windows.", |it| count(it.late)),
    ("migrations_total", "Moves of its filters or keys.", |it| count(it.migrations)),
    ("filters", "Filters or keys that are alive.", |it| count(it.filters)),
    ("filter_bytes", "Memory that its filters hold.", |it| count(it.filter_bytes)),
];

const OF_CHECKPOINT: [Family<CheckpointMetrics>; 3] = [
    ("checkpoint_age_seconds", "Time since the last saved one began.", |it| seconds(it.age)),
    ("checkpoint_duration_seconds", "Time that it took.", |it| seconds(it.duration)),
    ("checkpoint_bytes", "Its size.", |it| count(it.bytes)),
];

fn count(count: u64) -> Option<String> {
    Some(count.to_string())
}

fn seconds(time: Duration) -> Option<String> {
    Some(time.as_secs_f64().to_string())
}

pub(super) fn render(pipes: &[PipeMetrics], checkpoint: Option<CheckpointMetrics>) -> String {
    let labels = |PipeMetrics { pipe, name, .. }: &PipeMetrics| {
        let name = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("{{pipe=\"{pipe}\",name=\"{name}\"}}")
    };
    families(&OF_PIPES, pipes, labels)
        + &families(&OF_CHECKPOINT, checkpoint.as_slice(), |_| String::new())
}

fn families<T>(families: &[Family<T>], sources: &[T], labels: impl Fn(&T) -> String) -> String {
    let mut text = String::new();
    for (family, help, figure) in families {
        let kind = if family.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP dynpipe_{family} {help}\n# TYPE dynpipe_{family} {kind}\n");
        for source in sources {
            if let Some(figure) = figure(source) {
                text += &format!("dynpipe_{family}{} {figure}\n", labels(source));
            }
        }
    }
    text
}
