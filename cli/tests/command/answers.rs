//! Summaries, exit codes and flags.

use serde_json::{Value, json};

use crate::Folder;

const GRAPH: &str =
    "# a triangle with a tail, and a pair\r\n1 2\r\n2 3\r\n3 1\r\n1 3\r\n3 4\r\n8 9\r\n";

#[test]
fn every_method_prints_the_same_summary() {
    let folder = Folder::with(&[("g.txt", GRAPH)]);
    for flags in
        ["", "--method paper", "--method sequential", "--workers 8", "--no-pin --no-migrate"]
    {
        assert_eq!(
            folder.run(&format!("components g.txt --json {flags}")).json(),
            json!({"vertices": 6, "edges_read": 6, "components": 2, "largest": 4,
                   "skipped_lines": 0, "missing_ends": 0, "warnings": []}),
        );
        assert_eq!(
            folder.feed(&format!("triangles --json {flags}"), GRAPH.as_bytes()).json(),
            json!({"vertices": 6, "edges_read": 6, "edges": 5, "triangles": 1, "transitivity": 0.6,
                   "skipped_lines": 0, "missing_ends": 0, "warnings": []}),
        );
    }
}

#[test]
fn the_plain_summary_says_how_the_file_was_read() {
    let summary = Folder::with(&[("g.csv", "km,to,from\n4,a,b\n")]).run("components g.csv").ok();
    assert!(
        summary.contains("g.csv: csv") && summary.contains("columns 3 (from) and 2 (to)"),
        "{summary}"
    );
    assert!(summary.contains("\ncomponents      1\n"), "{summary}");
}

#[test]
fn an_empty_input_is_an_empty_graph() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run("components --json").json()["largest"], 0);
    assert_eq!(folder.run("triangles --json").json()["transitivity"], 0.0);
}

#[test]
fn a_malformed_line_is_named_or_skipped() {
    let folder = Folder::with(&[("g.txt", "1 2\n2 3\n4\n3 1\n")]);
    folder.run("triangles g.txt").fails(1, "g.txt: line 3");
    let summary = folder.run("triangles g.txt --json --skip-bad-lines").json();
    assert_eq!((&summary["triangles"], &summary["skipped_lines"]), (&json!(1), &json!(1)));
}

#[test]
fn the_reading_flags_reach_the_reader() {
    let folder = Folder::with(&[("g", "7:x:7\nNA:y:8\n"), ("more", "9\n")]);
    let flags = "--format csv --delimiter : --no-header --columns 1,3 --null NA --vertices more";
    assert_eq!(folder.run(&format!("components g --json {flags}")).json()["vertices"], 3);
    let flags = "--delimiter : --header --columns 1,3 --bipartite";
    assert_eq!(
        folder.feed(&format!("components --json {flags}"), b"1:2:3\n7:0:7\n").json()["vertices"],
        2
    );
}

#[test]
fn wrong_calls_exit_with_2_and_other_failures_with_1() {
    let folder = Folder::with(&[("g.txt", GRAPH)]);
    folder.run("components g.txt --workers 0").fails(2, "--workers");
    folder.run("components g.txt --columns 0,1").fails(2, "--columns");
    folder.run("gen gnp --probability 2").fails(2, "from 0 to 1");
    folder.run("components missing.txt").fails(1, "missing.txt");
    if cfg!(target_os = "linux") {
        folder.run("components g.txt --cores 9999").fails(1, "9999");
    }
}

#[test]
fn stats_and_the_trace_show_the_engine() {
    let folder = Folder::with(&[]);
    let graph = folder.run("gen kron --scale 8").ok();
    let line = "triangles --method paper --json --stats --workers 2 --no-pin --trace t.json";
    let engine = &folder.feed(line, graph.as_bytes()).json()["engine"];
    assert!(engine["filters_spawned"].as_u64() >= engine["filters_peak"].as_u64());
    assert!(engine["filters_peak"].as_u64() > Some(0) && engine["migrations"].is_u64());
    assert!(
        engine["workers"][1]["core"].is_null() && engine["workers"][1]["busy_seconds"].is_f64()
    );

    assert!(engine["stages"].as_array().unwrap().iter().any(|it| it["name"] == "reading: parse"));
    assert!(engine["diagnosis"].is_string());

    let trace: Value = serde_json::from_str(&folder.read("t.json")).unwrap();
    let named =
        |name| trace["traceEvents"].as_array().unwrap().iter().filter(move |e| e["name"] == name);
    let spawned =
        named("spawn").map(|event| event["args"]["filters"].as_u64()).sum::<Option<u64>>();
    assert_eq!(spawned, engine["filters_spawned"].as_u64());
    assert_eq!(named("migration").count(), engine["migrations"]);
}

#[cfg(target_os = "linux")]
#[test]
fn workers_are_pinned_only_if_they_are_told_to() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    let is_pinned = |flags: String| {
        let summary = folder.run(&format!("components g --json --stats {flags}")).json();
        !summary["engine"]["workers"][0]["core"].is_null()
    };
    let cores = core_affinity::get_core_ids().unwrap().len();
    assert!(is_pinned("--workers 1 --pin".into()));
    assert!(!is_pinned(format!("--workers {cores}")));
    assert!(!is_pinned(format!("--workers {cores} --no-pin")));
}

#[cfg(target_os = "linux")]
#[test]
fn workers_that_are_pinned_to_one_core_get_one_warning() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    let too_many = core_affinity::get_core_ids().unwrap().len() + 1;
    for job in ["components", "triangles", "dedup", "watch triangles"] {
        let warnings = |flags: &str| {
            let output = folder.command(&format!("{job} g {flags}")).output().unwrap();
            assert!(output.status.success(), "{job} {flags}");
            String::from_utf8(output.stderr).unwrap().matches("pinned to one core").count()
        };
        assert_eq!(warnings(&format!("--workers {too_many} --pin")), 1, "{job}");
        assert_eq!(warnings(&format!("--workers {too_many}")), 0, "{job}");
    }
}

#[test]
fn gen_prints_an_edge_list() {
    let folder = Folder::with(&[]);
    assert_eq!(
        folder.run("gen grid --width 2 --sides 1 --diagonals 0").ok(),
        "0 1\n0 2\n1 3\n2 3\n"
    );
    let [one, two] =
        [1, 2].map(|seed| folder.run(&format!("gen uniform --vertices 99 --seed {seed}")).ok());
    assert!(one != two && one.lines().count() == 8 * 99);
}

#[test]
fn completions_name_the_flags() {
    assert!(Folder::with(&[]).run("completions bash").ok().contains("--per-vertex"));
}

#[cfg(unix)]
#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[]);
    for end in ["cat", "\"$0\" dedup", "\"$0\" sort", "\"$0\" triangles --list -"] {
        let run = folder.shell(&format!("\"$0\" gen gnp --vertices 500 | {end} | head -n 1"));
        assert!(run.stderr.is_empty() && run.stdout.lines().count() == 1, "{run:?}");
    }
}
