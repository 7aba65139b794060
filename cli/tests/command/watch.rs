use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::Folder;

const METHODS: [&str; 3] = ["--workers 1", "--workers 8", "--method sequential"];

/// Each report as its updates, its vertices and the count under `key`.
fn figures(output: &str, key: &str) -> Vec<[u64; 3]> {
    let reports = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    reports
        .map(|report| ["updates", "vertices", key].map(|key| report[key].as_u64().unwrap()))
        .collect()
}

#[test]
fn reports_come_when_asked_when_due_and_at_the_end() {
    let folder = Folder::with(&[("log", "a b\nb c\n+ c a\n?\nc c\nx y\n- b a\n- b a\n")]);
    for method in METHODS {
        let watch = |what: &str, flags: &str| {
            figures(&folder.run(&format!("watch {what} log {flags} {method}")).ok(), what)
        };
        assert_eq!(watch("triangles", ""), [[3, 3, 1], [7, 5, 0]]);
        assert_eq!(watch("components", "--every 5"), [[3, 3, 1], [5, 5, 2], [7, 5, 2]]);
        assert_eq!(watch("triangles", "--window 2"), [[3, 3, 0], [7, 2, 0]]);
    }
    assert_eq!(
        folder.run("watch components").ok(),
        "{\"updates\":0,\"vertices\":0,\"components\":0}\n"
    );
}

#[test]
fn a_lone_update_is_answered_while_the_input_stays_open() {
    for method in METHODS {
        let folder = Folder::with(&[]);
        let mut child = folder.command(&format!("watch components {method}")).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        for (update, report) in [("a b\n", [1, 2, 1]), ("c d\n", [2, 4, 2]), ("?\n", [2, 4, 2])] {
            stdin.write_all(update.as_bytes()).unwrap();
            assert_eq!(figures(&lines.next().unwrap().unwrap(), "components"), [report]);
        }

        // Nobody reads the next report, which ends the run though the input does not.
        drop(lines);
        while child.try_wait().unwrap().is_none() {
            let _ = stdin.write_all(b"?\n");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert_eq!(crate::Run::from(child.wait_with_output().unwrap()).ok(), "");
    }
}

#[test]
fn the_last_report_agrees_with_the_other_commands() {
    let folder = Folder::with(&[]);
    let graph = folder.run("gen gnp --vertices 300 --probability 0.01").ok() + "0 1\n1 2\n2 0\n";
    fs::write(folder.0.path().join("graph"), &graph).unwrap();
    for what in ["triangles", "components"] {
        let whole = folder.run(&format!("{what} graph --json")).json();
        let live = folder.feed(&format!("watch {what}"), graph.as_bytes()).ok();
        let expected = ["edges_read", "vertices", what].map(|key| whole[key].as_u64().unwrap());
        assert_eq!(figures(&live, what).last(), Some(&expected));
    }
}

#[test]
fn a_bad_line_ends_the_run_or_is_skipped() {
    let folder = Folder::with(&[("log", "a b\n?\noops\nb c\n- c\n")]);
    for method in METHODS {
        let run = folder.run(&format!("watch triangles log {method}"));
        assert_eq!((run.code, figures(&run.stdout, "triangles")), (Some(1), vec![[1, 2, 0]]));
        assert!(run.stderr.starts_with("dynpipe: error: log: line 3: `oops`"), "{run:?}");

        let run = folder.run(&format!("watch triangles log --skip-bad-lines {method}"));
        assert!(run.stderr.contains("line 3") && run.stderr.contains("skipped: 2"), "{run:?}");
        assert_eq!(figures(&run.ok(), "triangles"), [[1, 2, 0], [2, 3, 0]]);
    }
}

#[test]
fn statistics_stay_out_of_the_reports() {
    let folder = Folder::with(&[("log", "a b\n")]);
    let run = folder.run("watch triangles log --stats --json --trace trace.json");
    assert_eq!(serde_json::from_str::<Value>(&run.stderr).unwrap()["engine"]["filters_spawned"], 1);
    assert_eq!(figures(&run.ok(), "triangles"), [[1, 2, 0]]);
    assert!(folder.read("trace.json").contains("ledger"));
}

#[test]
fn wrong_calls_are_refused() {
    let folder = Folder::with(&[("parts/log", "a b\n")]);
    folder.run("watch triangles --window 0").fails(2, "--window");
    folder.run("watch triangles --method paper").fails(2, "--method");
    folder.run("watch triangles --window 7d").fails(2, "needs --time");
    folder.run("watch triangles --reports r.csv.gz").fails(2, "not compressed");
    folder.run("watch triangles parts/log --reports parts/log").fails(2, "also an input");
    folder.run("watch triangles missing").fails(1, "missing: ");
    folder.run("watch triangles parts").fails(1, "parts: is a folder");
}

#[test]
fn any_file_is_read_as_the_other_commands_read_it() {
    for (content, flags) in [
        ("c x\np edge 5 3\ne 1 2\ne 2 3\ne 1 3\n", ""),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n3 1\n3 2\n", ""),
        ("4 3\n2 3\n1 3\n1 2\n\n", "--format metis"),
        ("*Vertices 4\n1 \"a\"\n*Edges\n1 2\n2 3\n3 1\n", ""),
        ("% bip unweighted\n1 2\n2 3\n3 1\n", ""),
        ("payer,shop\n1,2\n2,3\n3,1\n", "--no-bipartite"),
        ("{\"from\":1,\"to\":2}\n{\"to\":3,\"from\":2}\n", ""),
        (",p,unique_id_l,unique_id_r\n0,0.9,7,8\n1,0.9,8,9\n2,0.9,9,7\n", ""),
        ("#ts\tsrc\tdst\n5\ta\tb\n6\tb\tc\n7\tc\ta\n", ""),
        (" a | b\n---+---\n 1 | 2\n 2 | 3\n 3 | 1\n(3 rows)\n", ""),
        ("t,i,u,j\nx,1,y,1\ny,1,z,1\nz,1,x,1\n", "--columns t+i,u+j"),
        ("1 2 9\n2 3 9\n3 1 0\n", "--where 3>5"),
        ("1,2\n2,3\n3,1\n3,NA\n", "--null NA"),
        ("1 2\n2 3\n3 1\n", "--bipartite"),
        ("1 2\n2 3\n3 1\n", "--vertices list"),
        ("graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 ] ]\n", ""),
    ] {
        let folder = Folder::with(&[("g", content), ("list", "1\n2\n3\n4\n")]);
        for what in ["triangles", "components"] {
            let whole = folder.run(&format!("{what} g --json {flags}")).json();
            let expected = ["edges_read", "vertices", what].map(|key| whole[key].as_u64().unwrap());
            for call in ["g", "g --method sequential", "-"] {
                let run = folder.feed(&format!("watch {what} {call} {flags}"), content.as_bytes());
                assert_eq!(run.stderr, "", "{content}");
                assert_eq!(figures(&run.ok(), what).last(), Some(&expected), "{content}");
            }
        }
    }
}

#[test]
fn a_column_may_say_that_a_row_deletes_its_edge() {
    for content in [
        "op,from,to\ninsert,a,b\ninsert,b,c\ndelete,a,b\n",
        "src,dst,Operation\na,b,I\nb,c,I\nb,a,D\n",
        "add a b\nadd b c\nremove a b\n",
        "% sym dynamic\n1 2 +1 10\n2 3 +1 11\n1 2 -1 12\n",
    ] {
        let folder = Folder::with(&[("g", content)]);
        assert_eq!(figures(&folder.run("watch components g").ok(), "components"), [[3, 2, 1]]);
        assert!(folder.run("components g").stderr.contains("`dynpipe watch`"), "{content}");
    }
    let misspelt = Folder::with(&[("g", &("add a b\n".repeat(300) + "delte a b\n"))]);
    misspelt.run("watch components g").fails(1, "neither an insert nor a delete");
}

#[test]
fn a_header_that_comes_alone_is_still_a_header() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("watch components").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for (text, report) in
        [("p,id_l,id_r\n?\n", [0, 0, 0]), ("0.5,a,b\n", [1, 2, 1]), ("0.7,b,c\n", [2, 3, 1])]
    {
        stdin.write_all(text.as_bytes()).unwrap();
        assert_eq!(figures(&lines.next().unwrap().unwrap(), "components"), [report]);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn reports_by_time_are_appended_in_the_format_of_their_file() {
    let calls = "at,from,to\n06/05/2031 23:00,a,b\n06/05/2031 22:30,c,d\n08/05/2031 00:00,b,c\n";
    let folder = Folder::with(&[("g.csv", calls)]);
    let call = "watch components g.csv --time at --every 1d --window 2d";
    folder.run(call).fails(1, "--time-format");
    let call = format!("\"$0\" {call} --time-format '%d/%m/%Y %H:%M'");
    folder.shell(&call).fails(1, "line 3: its time, 2031-05-06T22:30:00Z, is further behind");
    for method in METHODS {
        assert_eq!(
            folder.shell(&format!("{call} --lateness 30m --reports r.tsv {method}")).ok(),
            ""
        );
    }
    let rows = "2\t4\t2\t2031-05-07T00:00:00Z\n2\t4\t2\t2031-05-08T00:00:00Z\n3\t2\t1\t2031-05-09T00:00:00Z\n";
    assert_eq!(
        folder.read("r.tsv"),
        format!("updates\tvertices\tcomponents\ttime\n{}", rows.repeat(3))
    );
}

#[test]
fn times_that_could_be_dates_are_refused() {
    let folder = Folder::with(&[("g", "a b 20310506\nb c 20310507\n")]);
    folder.run("watch components g --time 3").fails(1, "--time-format %Y%m%d");
    let last = folder.run("watch components g --time 3 --time-format %Y%m%d").json();
    assert_eq!(last["time"], "2031-05-07T00:00:00Z");
}

#[test]
fn a_forest_follows_inserts_deletes_and_changes_of_weight() {
    let folder = Folder::with(&[
        ("log", "- x y\na b 5\nb c 1\nc a 2\nb a 0.5\n- c b\nx y -3\n"),
        ("log.csv", "op,from,to,note,weight\ndelete,x,y,,\nadd,a,b,,5\nadd,b,c,,1\nadd,c,a,,2\n"),
    ]);
    for method in METHODS.into_iter().chain(["--method paper"]) {
        let weights = |flags: &str| {
            let output = folder.run(&format!("watch forest {flags} {method}")).ok();
            let reports = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
            Vec::from_iter(reports.map(|report| report["weight"].to_string())).join(" ")
        };
        assert_eq!(weights("log --every 1"), "0 5 6 3 1.5 2.5 -0.5 -0.5");
        assert_eq!(weights("log --every 4 --maximum"), "7 -0.5");
        assert_eq!(weights("log --window 2"), "-2.5");
        assert_eq!(weights("log.csv"), "3");
    }
    folder.run("watch forest log --reports r.csv").ok();
    assert_eq!(
        folder.read("r.csv"),
        "updates,vertices,components,forest_edges,weight\n7,5,2,3,-0.5\n"
    );
}

#[test]
fn a_forest_refuses_a_missing_or_bad_weight() {
    let folder = Folder::with(&[]);
    folder.feed("watch forest", b"a b\n").fails(1, "weight");
    for row in ["b c", "b c heavy", "b c NaN"] {
        folder.feed("watch forest", format!("a b 1\n{row}\n").as_bytes()).fails(1, "line 2");
    }
    folder.feed("watch forest", b"a b 1e308\nb c 1e308\n").fails(1, "too large");
    folder.run("watch triangles --maximum").fails(2, "watch forest");
}
