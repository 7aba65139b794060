//! Each experiment at a tiny size. No test here depends on how long anything takes.

use crate::folder::{Folder, column};

#[test]
fn scale_tries_every_setting_of_every_job() {
    let folder = Folder::new().run("scale --jobs components,triangles,dedup,sort,primes");
    let rows = folder.rows("scale-times.csv");
    assert_eq!(column(&rows, "status"), ["ok"; 4 * (1 + 2 * 4) + (1 + 2 * 7)]);
    assert!(folder.text("scale-primes-batches.svg").contains("batches of 128"));
    let plot = folder.text("scale-primes.svg");
    assert!(plot.contains("ideal") && plot.contains("cores; up to 2 worker(s)."));
    assert!(rows.iter().all(|row| row["default"] != "true" || row["pinned"] == "false"));
    assert_eq!(column(&rows, "default").iter().filter(|&&it| it == "true").count(), 5 * 2);
    assert!(column(&folder.rows("scale-stages.csv"), "stage").contains(&"sieve"));
}

#[test]
fn scale_takes_a_method_and_the_reading_flags() {
    let folder = Folder::new().with("calls.csv", "at;a;b;km\n1;x;y;2\n2;y;z;3\n3;z;x;4\n").run(
        "scale --jobs triangles,forest --method paper --graph calls.csv --columns a,b --weight km",
    );
    let rows = folder.rows("scale-times.csv");
    assert_eq!(column(&rows[..2], "method"), ["sequential", "paper"]);
    assert_eq!(rows[0]["job"], "triangles of calls.csv --columns a,b, method paper");
}

#[test]
fn weak_scaling_grows_the_input_with_each_listed_count() {
    let folder = Folder::new()
        .run("scale --jobs sort-lines --weak --workers 3,1,500 --size 0.00001 --placement scatter");
    let mut rows = folder.rows("scale-times.csv");
    rows.retain(|row| row["default"] == "true");
    assert_eq!(column(&rows, "workers"), ["1", "3", "500"]);
    assert_eq!(rows[1]["job"], "sort-lines of 90 lines (weak scaling) (scatter placement)");
    assert!(folder.text("report.html").contains("more busy threads (500) than cores"));
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn an_emulated_run_has_its_cores_and_says_that_it_is_emulated() {
    let folder = Folder::new().run("scale --jobs primes --emulate 6 --workers 6");
    let rows = folder.rows("scale-times.csv");
    assert_eq!(column(&rows, "workers"), ["", "1", "2", "4", "6"]);
    assert!(rows.iter().all(|row| row["job"].ends_with("(emulated on 6 cores)")));
    // That run leaves the number of workers to the engine, which asks the system.
    assert_eq!(folder.rows("scale-stages.csv")[0]["workers"], "6");
    let plot = folder.text("scale-primes.svg");
    assert!(plot.contains("emulated on 6 cores") && plot.contains("memory bandwidth"));
}

#[test]
fn latency_rises_with_the_percentile_as_far_as_the_sample_reaches() {
    let folder = Folder::new().run("latency --rates 100000 --stages 3");
    let mut rows = folder.rows("latency-percentiles.csv");
    assert_eq!(rows.len(), 5 * 6);
    // Of 150 items, 15 lie beyond the 90th percentile, and too few beyond the 99th.
    rows.retain(|row| row["status"] == "ok");
    assert_eq!(column(&rows, "percentile"), ["50", "90", "100"].repeat(5));
    for waiting in rows.chunks(3) {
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
    let plot = folder.text("paper-triangles.svg");
    assert!(plot.contains("MapReduce") && plot.contains("over the limit"));
}

#[test]
fn life_follows_the_pipe_and_the_report_keeps_earlier_experiments() {
    let folder = Folder::new().run("life");
    let trace = folder.rows("life-trace.csv");
    // There are 865 primes below 6,708.
    assert_eq!(trace.iter().map(|row| row["end_filter"].parse::<u32>().unwrap()).max(), Some(865));
    let report = folder.run("latency --rates 1000").text("report.html");
    assert!(report.contains("<h2>life</h2>") && report.contains("<h2>latency</h2>"));
    assert_eq!(report.matches("<img").count(), 3 + 2);
}

#[test]
fn life_draws_a_saved_trace() {
    let folder = Folder::new().run("life").run("life --trace life-trace.csv");
    assert_eq!(folder.text("life-trace.csv"), folder.text("life-trace.2.csv"));

    let from_the_command = r#"{"traceEvents":[
        {"ph":"M","name":"thread_name","pid":2,"tid":9,"args":{"name":"a b"}},
        {"ph":"X","name":"a b 3..7","pid":2,"tid":9,"ts":5e5,"dur":1e6,"args":{"busy_us":25e4}},
        {"ph":"C","name":"filters","pid":0,"ts":15e5,"args":{"alive":4}}]}"#;
    let folder = Folder::new().with("t.json", from_the_command).run("life --trace t.json");
    assert_eq!(
        folder.text("life-trace.csv").lines().nth(1),
        Some("1.5,1,a b,3,7,4,0.5,0.25,,,,false")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_flamegraph_shows_the_job() {
    let folder = Folder::new().run("flamegraph --method sequential --seconds 0.5");
    let picture = folder.text("flamegraph-profile.svg");
    assert!(picture.contains("primes::Below") && !picture.contains("lang_start"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_flamegraph_has_the_stages_at_its_root_and_two_can_be_compared() {
    let folder = Folder::new()
        .run("flamegraph --seconds 0.5 --out a")
        .run("flamegraph --seconds 0.5 --out b --engine-frames");
    let [folded, with_engine] =
        ["a", "b"].map(|it| folder.text(&format!("{it}/flamegraph-profile.folded")));
    assert!(
        folded.lines().any(|it| it.starts_with("sieve;") && it.contains("primes::Sieve")),
        "{folded}"
    );
    assert!(!folded.contains("dynpipe::workers") && !folded.contains("pprof"), "{folded}");
    assert!(with_engine.contains("dynpipe::segment"), "{with_engine}");
    assert!(folder.run("compare a b").text("compare-difference.svg").contains("sieve"));
}

#[test]
fn checkpoints_and_shards_are_on_the_plots_and_in_the_trace() {
    let folder = Folder::new().run("life --job balances --checkpoint-every 0.000001");
    assert!(folder.text("life-shards.svg").contains("balances 3"));
    assert!(folder.text("life-workers.svg").contains("checkpoint"));
    let rows = folder.rows("life-trace.csv");
    let first_places = rows.iter().filter(|it| it["shard"] == "3" && it["moved_to"].is_empty());
    assert_eq!(first_places.count(), 1);
    let folder = folder.run("life --trace life-trace.json --out again");
    assert_eq!(folder.text("again/life-trace.csv"), folder.text("life-trace.csv"));

    let folder =
        Folder::new().run("latency --job balances --rates 100000 --checkpoint-every 0.0001");
    let plot = folder.text("latency-100000-over-time.svg");
    assert!(
        plot.contains("one thread alone")
            && folder.text("latency-100000-trace.json").contains("checkpoint")
    );
    assert!(folder.text("report.html").contains("migration: Balanced"));
}

#[test]
fn streams_sets_each_query_beside_its_loop() {
    let rows = Folder::new().run("streams").rows("streams-times.csv");
    assert_eq!(column(&rows, "workers"), ["", "1", "2"].repeat(11));
    assert!(rows.iter().all(|row| row["status"] == "ok"));
}

#[test]
fn cards_sweeps_capacity_and_workers_with_traces() {
    let folder = Folder::new().run("cards --size 0.01");
    let approaches = ["100", "20", "5", "1"].map(|it| format!("filters of {it} cards"));
    assert_eq!(column(&folder.rows("cards-times.csv")[1..5], "approach"), approaches);
    assert_eq!(folder.rows("cards-dief.csv").len(), 2 * 6);
    assert!(folder.rows("cards-traces.csv").len() > 2 * 6 * 10);
}

#[test]
fn hardware_gives_a_bandwidth_and_all_keeps_to_its_budget() {
    let folder = Folder::new().run("hardware");
    assert!(folder.rows("hardware-bandwidth.csv")[0]["median"].parse::<f64>().unwrap() > 0.0);
    let folder = folder.run("all --minutes 0.000000001");
    assert_eq!(column(&folder.rows("all-steps.csv"), "outcome"), ["out of time"; 14]);
    assert!(folder.text("report.html").contains("`paper` did not finish"));
}

#[test]
fn all_runs_every_experiment_into_one_report() {
    let folder = Folder::new().run("all --minutes 1000 --size 0.0001");
    assert_eq!(column(&folder.rows("all-steps.csv"), "outcome"), ["done"; 14]);
    assert_eq!(folder.text("report.html").matches("<h2>").count(), 10);
}

#[test]
fn bad_input_gets_a_message() {
    for (arguments, message) in [
        ("scale --graph nowhere.txt", "nowhere.txt"),
        ("paper --data nowhere", "cannot read nowhere"),
        ("life --method sequential", "no pipe"),
        ("latency --time-limit nan", "above 0"),
        ("scale --jobs primes,nothing", "no job `nothing`; there are primes, components"),
        ("life --method best", "it has pipe, sequential, paper"),
        ("scale --cores 5000", "may not use core 5000"),
        ("compare here there", "here has no results"),
    ] {
        let output = Folder::new().try_run(arguments);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(message), "{arguments}: {said}");
    }
}
