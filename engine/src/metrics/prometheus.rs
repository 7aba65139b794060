//! Prometheus's text format.

use super::PipeMetrics;

type Figure = fn(&PipeMetrics) -> String;

/// The name, the help and the figure of each family. Those that end in `_total` are counters.
const FAMILIES: [(&str, &str, Figure); 6] = [
    ("items_in_total", "Items that the pipe has taken.", |pipe| pipe.items_in.to_string()),
    ("items_out_total", "Results that it has sent on.", |pipe| pipe.items_out.to_string()),
    ("queued_items", "Items that wait in the link before it.", |pipe| pipe.queued.to_string()),
    ("busy_seconds_total", "Time that workers have spent on it.", |pipe| {
        pipe.busy.as_secs_f64().to_string()
    }),
    ("filters", "Filters that are alive.", |pipe| pipe.filters.to_string()),
    ("filter_bytes", "Memory that its filters hold.", |pipe| pipe.filter_bytes.to_string()),
];

pub(super) fn render(pipes: &[PipeMetrics]) -> String {
    let mut text = String::new();
    for (family, help, figure) in FAMILIES {
        let kind = if family.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP dynpipe_{family} {help}\n# TYPE dynpipe_{family} {kind}\n");
        for pipe in pipes {
            let name = pipe.name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            text += &format!(
                "dynpipe_{family}{{pipe=\"{}\",name=\"{name}\"}} {}\n",
                pipe.pipe,
                figure(pipe)
            );
        }
    }
    text
}
