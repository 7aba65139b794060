//! Each experiment at a tiny size. No test here depends on how long anything takes.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

struct Folder(TempDir);

type Row = HashMap<String, String>;

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn try_run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dynpipe-perf"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command.args("--out . --size 0.0005 --runs 1 --workers 2".split(' ')).output().unwrap()
    }

    fn run(self, arguments: &str) -> Self {
        let output = self.try_run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self
    }

    fn with(self, file: &str, text: &str) -> Self {
        fs::write(self.0.path().join(file), text).unwrap();
        self
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    fn rows(&self, file: &str) -> Vec<Row> {
        let text = self.text(file);
        let mut lines = text.lines().map(|line| line.split(',').map(String::from));
        let header = lines.next().unwrap();
        lines.map(|cells| header.clone().zip(cells).collect()).collect()
    }
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn scale_tries_every_setting_of_every_job() {
    let folder = Folder::new().run("scale --jobs components,triangles,dedup,sort,primes");
    let rows = folder.rows("scale-times.csv");
    assert_eq!(column(&rows, "status"), ["ok"; 4 * (1 + 2 * 4) + (1 + 2 * 7)]);
    assert!(folder.text("scale-primes.svg").contains("batches of 128"));
}

#[test]
fn latency_rises_with_the_percentile() {
    let folder = Folder::new().run("latency --rates 100000 --stages 3");
    let rows = folder.rows("latency-percentiles.csv");
    assert_eq!(rows.len(), 3 * 6);
    for waiting in rows.chunks(6) {
        let latencies =
            column(waiting, "median_us").into_iter().map(|us| us.parse::<f64>().unwrap());
        assert!(latencies.is_sorted());
    }
}

#[test]
fn switch_counts_tags_and_misroutes() {
    let folder = Folder::new().run("switch --readings 3000 --switches 2");
    let rows = folder.rows("switch-wire.csv");
    assert_eq!(column(&rows[..3], "tag_bytes_between_switches"), ["5600", "0", "0"]);
    assert_eq!(rows[0]["wire_bytes"], (3000 * 7 + 7 + 3 * 6 + 2).to_string());
    assert!(rows[2]["unmirrored_misroutes"].parse::<u32>().unwrap() > 0);
    assert_eq!(column(&folder.rows("switch-gap.csv"), "switches"), ["2"; 4]);
}

const TWO_TRIANGLES: &str = "1 2\n2 3\n3 1\n2 1\n4 4\n3 5\n5 1\n8 9\n";

#[test]
fn paper_reads_what_it_finds_and_labels_what_it_generates() {
    let folder = Folder::new()
        .with("facebook_combined.txt", TWO_TRIANGLES)
        .with("email-Enron.txt", TWO_TRIANGLES)
        .run("paper --data . --graphs DSJC1000.5,ego-Facebook,email-Enron");
    let rows = folder.rows("paper-times.csv");
    assert_eq!(column(&rows, "status"), ["ok"; 5 + 5 + 4]);
    assert_eq!(rows[0]["graph"], "DSJC1000.5 stand-in");
    assert_eq!(column(&rows[5..], "answers"), ["2", "2", "2", "2", "2", "3", "3", "3", "3"]);
    assert!(folder.text("report.html").contains("graphs/DSJC1000.5.col into"));

    let mut traces = folder.rows("paper-traces.csv");
    traces.retain(|row| row["test"] == "email-Enron");
    assert_eq!(column(&traces, "answer"), ["1", "2", "3"].repeat(4));
    assert_eq!(folder.rows("paper-dief.csv").len(), rows.len());
}

#[test]
fn paper_compares_forests_and_bitriangles() {
    // Three vertices on each side, all joined, hold six bitriangles.
    let complete = "1 1\n1 2\n1 3\n2 1\n2 2\n2 3\n3 1\n3 2\n3 3\n";
    let folder = Folder::new()
        .with("out.moreno_crime_crime", complete)
        .with("CollegeMsg.txt", TWO_TRIANGLES)
        .run("paper --data . --graphs moreno_crime,gnp-5000-0.5,CollegeMsg");
    let rows = folder.rows("paper-times.csv");
    assert_eq!(column(&rows, "status"), ["ok"; 3 + 7 + 7]);
    // A tree of 112 vertices, and a stream of five inserts and two deletes.
    assert_eq!(column(&rows, "answers"), [&["6"; 3][..], &["111"; 7], &["7"; 7]].concat());
    assert_eq!(folder.rows("paper-traces.csv").len(), 3 * 6 + 7 * 7);
    assert_eq!(folder.rows("paper-published-streams.csv").len(), 3);
}

#[test]
fn paper_reports_a_run_that_meets_a_limit() {
    let folder = Folder::new().run("paper --graphs DSJC1000.5 --thread-limit 0");
    let rows = folder.rows("paper-times.csv");
    assert!(rows[0]["status"].starts_with("too large") && rows[0]["median_s"].is_empty());
    assert_eq!(rows[1]["status"], "ok");

    let folder = folder.run("paper --graphs DSJC1000.5 --time-limit 0.000000001");
    assert!(folder.rows("paper-times.csv").iter().all(|row| row["status"].starts_with("too slow")));
}

#[test]
fn life_follows_the_pipe_and_the_report_keeps_earlier_experiments() {
    let folder = Folder::new().run("life");
    let trace = folder.rows("life-trace.csv");
    // There are 865 primes below 6,708.
    assert_eq!(trace.iter().map(|row| row["end_filter"].parse::<u32>().unwrap()).max(), Some(865));
    let report = folder.run("latency --rates 1000").text("report.html");
    assert!(report.contains("<h2>life</h2>") && report.contains("<h2>latency</h2>"));
    assert_eq!(report.matches("<img").count(), 3 + 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_flamegraph_shows_the_job() {
    let folder = Folder::new().run("flamegraph --method sequential");
    assert!(folder.text("flamegraph-profile.svg").contains("dynpipe_perf::workload"));
}

#[test]
fn bad_input_gets_a_message() {
    for (arguments, message) in [
        ("scale --graph nowhere.txt", "nowhere.txt"),
        ("paper --data nowhere", "cannot read nowhere"),
        ("life --method sequential", "no pipe"),
        ("latency --time-limit nan", "above 0"),
    ] {
        let output = Folder::new().try_run(arguments);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(message), "{arguments}: {said}");
    }
}
