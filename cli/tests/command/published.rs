//! Public graphs and awkward small files, against answers that other tools computed.
//!
//! They are not part of the project. `DYNPIPE_SHARED` names the folder that holds them.

use std::path::PathBuf;
use std::{env, fs};

use dynpipe_algos::{Method, Runner, components, triangles};
use serde_json::Value;

use crate::{Folder, Run};

fn shared() -> PathBuf {
    fs::canonicalize(env::var_os("DYNPIPE_SHARED").expect("DYNPIPE_SHARED is not set")).unwrap()
}

fn rows(table: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(shared().join(table)).unwrap();
    let rows: Vec<_> =
        text.lines().skip(1).map(|row| row.split('\t').map(Into::into).collect()).collect();
    assert!(!rows.is_empty(), "{table}");
    rows
}

/// Checks both jobs on a file in the folder, against vertices, edges, triangles, components and
/// largest.
fn check(folder: &Folder, name: &str, expected: &[String], flag_sets: &[&str]) {
    let content = fs::read(folder.0.path().join(name)).unwrap();
    let keys = [
        ("triangles", [("vertices", 0), ("edges", 1), ("triangles", 2)]),
        ("components", [("vertices", 0), ("components", 3), ("largest", 4)]),
    ];
    for (job, keys) in keys {
        let verify = |run: Run, how: &str| {
            let is_error = expected[0] == "error";
            assert_eq!(run.code, Some(is_error.into()), "{job} {name} {how}: {run:?}");
            if is_error {
                return run.fails(1, "error");
            }
            let summary = run.json();
            for (key, column) in keys {
                assert_eq!(summary[key].to_string(), expected[column], "{job} {name} {how}: {key}");
            }
        };
        for flags in flag_sets {
            verify(folder.run(&format!("{job} {name} --json {flags}")), flags);
        }
        match folder.feed(&format!("{job} --json"), &content) {
            refusal if refusal.code == Some(1) && refusal.stderr.contains("--format") => {}
            run => verify(run, "on standard input"),
        }
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn public_graphs() {
    for row in rows("graphs/EXPECTED.tsv") {
        let (folder, name) = (Folder::with(&[]), row[0].rsplit('/').next().unwrap());
        fs::copy(shared().join("graphs").join(&row[0]), folder.0.path().join(name)).unwrap();
        let mut flags = vec!["", "--workers 1", "--workers 8", "--method sequential"];
        if ["email-Enron", "ca-AstroPh", "DSJC1000.1"].iter().any(|graph| name.starts_with(graph)) {
            flags.push("--method paper");
        }
        check(&folder, name, &row[1..], &flags);
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn public_weighted_graphs() {
    for row in rows("graphs/FORESTS.tsv") {
        let (folder, path) = (Folder::with(&[]), shared().join("graphs").join(&row[0]));
        let edges = ["", "--workers 8", "--method sequential", "--method paper"].map(|flags| {
            let line =
                format!("forest {} {} --json --edges out.tsv {flags}", path.display(), row[1]);
            let summary = folder.run(&line).json();
            assert_eq!(
                ["forest_edges", "weight"].map(|key| summary[key].to_string()),
                row[2..4],
                "{line}"
            );
            folder.read("out.tsv")
        });
        assert!(edges.iter().all(|other| *other == edges[0]), "{row:?}");
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn public_bipartite_graphs() {
    for row in rows("graphs/BITRIANGLES.tsv") {
        let path = shared().join("graphs").join(&row[0]);
        for flags in ["", "--workers 8", "--method sequential", "--method paper"] {
            let line = format!("bitriangles {} --json {flags}", path.display());
            let summary = Folder::with(&[]).run(&line).json();
            assert_eq!(
                ["edges", "bitriangles"].map(|key| summary[key].to_string()),
                row[1..3],
                "{line}"
            );
        }
    }
}

/// Three hubs with `n` neighbours in common are in `n (n − 1) (n − 2)` bitriangles.
#[test]
#[ignore = "needs a release build"]
fn a_count_past_64_bits() {
    let script = "awk 'BEGIN { for (n = 0; n < 9000000; n++) print n % 3, int(n / 3) }' | \
                  \"$0\" bitriangles --no-header --columns 1,2 --json";
    let summary = Folder::with(&[]).shell(script).ok();
    assert!(summary.contains("\"bitriangles\":26999973000006000000,"), "{summary}");
}

#[test]
#[ignore = "needs the shared folder"]
fn small_cases() {
    for row in rows("cases.tsv") {
        check(&unescaped(&row[0], &row[1]), &row[0], &row[2..], &["", "--method sequential"]);
    }
}

fn unescaped(name: &str, content: &str) -> Folder {
    let folder = Folder::with(&[("escaped", content)]);
    folder.shell(&format!("env printf %b \"$(cat escaped)\" > '{name}'")).ok();
    folder
}

/// A file with a hint may be refused or doubted, if the message has that hint. Its flags must then
/// give the right figures.
#[test]
#[ignore = "needs the shared folder"]
fn doubtful_cases() {
    for row in rows("doubtful.tsv") {
        let [name, content, hint, flags, expected @ ..] = &row[..] else { panic!("{row:?}") };
        let folder = unescaped(name, content);
        let jobs = [
            ("triangles --json", &[("vertices", 0), ("edges", 1), ("triangles", 2)][..]),
            ("components --json", &[("vertices", 0), ("components", 3), ("largest", 4)]),
            ("watch triangles", &[("vertices", 0), ("triangles", 2)]),
        ];
        for (job, keys) in jobs {
            let is_right = |run: &Run| {
                let last = run.stdout.lines().last().and_then(|line| line.parse::<Value>().ok());
                let has = |last: Value| {
                    keys.iter().all(|&(key, at)| last[key].as_u64() == expected[at].parse().ok())
                };
                run.code == Some(0) && last.is_some_and(has)
            };
            let run = folder.run(&format!("{job} {name}"));
            let has_hint = run.code == Some(1) && !hint.is_empty() && run.stderr.contains(hint);
            assert!(is_right(&run) || has_hint, "{job} {name}: {run:?}");
            let run = folder.run(&format!("{job} {name} {flags}"));
            assert!(flags.is_empty() || is_right(&run), "{job} {name} {flags}: {run:?}");
        }
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn reading_cases() {
    let check =
        std::process::Command::new(shared().join("reading/check")).arg(crate::binary()).output();
    Run::from(check.unwrap()).ok();
}

#[test]
#[ignore = "needs the shared folder"]
fn the_ldbc_example() {
    let example = shared().join("graphs/ldbc/example-undirected");
    let (folder, example) = (Folder::with(&[]), example.display());
    for (job, column, published) in
        [("components --labels", 1, "WCC"), ("triangles --per-vertex", 2, "LCC")]
    {
        let ours = folder.run(&format!("{job} - {example}.e")).ok();
        let theirs = fs::read_to_string(format!("{example}-{published}")).unwrap();
        assert_eq!(ours.lines().count(), 1 + theirs.lines().count());
        for (ours, theirs) in ours.lines().skip(1).zip(theirs.lines()) {
            let [ours, theirs] = [ours, theirs].map(|row| {
                row.split_whitespace().map(|field| field.parse().unwrap()).collect::<Vec<f64>>()
            });
            assert!(
                ours[0] == theirs[0] && (ours[column] - theirs[1]).abs() < 1e-9,
                "{ours:?} {theirs:?}"
            );
        }
    }
}

/// Each day's report must equal the batch jobs' answer for the rows of the seven days before it.
#[test]
#[ignore = "needs the shared folder"]
fn daily_counts_over_seven_days() {
    const DAY: f64 = 86_400.0;
    for (name, flags) in [
        ("CollegeMsg.txt.gz", "--time 3"),
        ("email-Eu-core-temporal.txt.gz", "--time 3 --lateness 1000d"),
        ("soc-sign-bitcoinotc.csv", "--time time"),
    ] {
        let (folder, path) = (Folder::with(&[]), shared().join("graphs/temporal").join(name));
        let text = folder.shell(&format!("gzip -dcf '{}'", path.display())).ok();
        let rows = Vec::from_iter(text.lines().filter_map(|line| {
            let fields = Vec::from_iter(line.split([' ', ',']));
            Some((
                [fields[0].parse().ok()?, fields[1].parse().ok()?],
                fields.last()?.parse::<f64>().ok()?,
            ))
        }));
        let days = || rows.iter().map(|(_, time)| (time / DAY) as u64 + 1);
        let watch = |job| {
            folder
                .run(&format!("watch {job} {} --window 7d --every 1d {flags}", path.display()))
                .ok()
        };
        let [triangles, components] = ["triangles", "components"].map(watch);
        let mut reports = triangles.lines().zip(components.lines());
        for day in days().min().unwrap()..=days().max().unwrap() {
            let week = (day as f64 - 7.0) * DAY..day as f64 * DAY;
            let edges = rows.iter().filter(|([a, b], time)| a != b && week.contains(time));
            let (edges, runner): (Vec<[u32; 2]>, _) =
                (edges.map(|row| row.0).collect(), &mut Runner::new(Method::Sequential));
            let found = components::find(&edges, runner).unwrap();
            let [first, second] =
                <[_; 2]>::from(reports.next().unwrap()).map(|it| it.parse::<Value>().unwrap());
            assert_eq!(
                first["triangles"],
                triangles::count(&edges, runner).unwrap().count(),
                "{name}: {first}"
            );
            assert!(
                second["components"] == found.count() && second["vertices"] == found.vertices(),
                "{name}: {second}"
            );
        }
        assert_eq!(reports.next(), None);
    }
}
