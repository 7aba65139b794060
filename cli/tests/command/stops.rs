//! `watch --state` on a pipe, and every way of stopping it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout};

use crate::{Folder, Run};

const CALL: &str = "watch triangles --state s --save-every 1h";

/// Starts a run, and waits until it has answered this text. Its input stays open.
fn started(folder: &Folder, call: &str, text: &str) -> (Child, BufReader<ChildStdout>) {
    let mut child = folder.command(call).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    let mut reports = BufReader::new(child.stdout.take().unwrap());
    assert!(reports.read_line(&mut String::new()).unwrap() > 0);
    (child, reports)
}

fn stop(folder: &Folder, mut child: Child, signal: &str) -> Option<i32> {
    let _still_open = child.stdin.take();
    folder.shell(&format!("kill -{signal} {}", child.id())).ok();
    child.wait().unwrap().signal()
}

fn last_report(run: Run) -> String {
    run.ok().lines().last().unwrap().into()
}

#[test]
fn a_resumed_pipe_keeps_its_layout_and_may_bring_its_header_again() {
    for rows in [1, 300] {
        for top in ["", "Our calls\nsource,target,op\n"] {
            let folder = Folder::with(&[]);
            let triangle = "a,b,insert\nb,c,insert\nc,a,insert\n".repeat(rows);
            folder.feed(CALL, format!("Our calls\nsource,target,op\n{triangle}").as_bytes()).ok();
            let last = last_report(folder.feed(CALL, format!("{top}c,a,delete\n").as_bytes()));
            assert_eq!(
                last,
                format!(r#"{{"updates":{},"vertices":3,"triangles":0}}"#, 3 * rows + 1)
            );
            folder
                .feed(CALL, b"op,source,target\n")
                .fails(1, "line 1: `op,source,target` is a header");
        }
    }
}

#[test]
fn half_a_line_is_kept_for_its_rest_or_for_the_whole_line() {
    for (rows, rest) in [(1, "ve\n"), (1, "cy dave\n"), (300, "ve\n"), (300, "cy dave\n")] {
        let folder = Folder::with(&[]);
        let (child, _reports) =
            started(&folder, CALL, &("dave bo\nbo cy\n".repeat(rows) + "cy da")[..]);
        assert_eq!(stop(&folder, child, "HUP"), Some(1));
        let run = folder.feed(CALL, rest.as_bytes());
        assert!(run.stderr.contains("up to `cy da`"), "{run:?}");
        assert_eq!(
            last_report(run),
            format!(r#"{{"updates":{},"vertices":3,"triangles":1}}"#, 2 * rows + 1)
        );
    }
}

#[test]
fn lines_that_wait_or_were_skipped_are_counted_once() {
    let folder = Folder::with(&[]);
    let mut child = folder.command(CALL).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"ann,bo\ncy,di\nb").unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().contains("waiting for more lines"));
    stop(&folder, child, "TERM");
    let call = format!("{CALL} --no-header");
    folder.feed(&format!("{call} --skip-bad-lines"), b"o,bob\noops\n").ok();
    assert_eq!(
        last_report(folder.feed(&call, b"bob,ann\n")),
        r#"{"updates":4,"vertices":5,"triangles":1}"#
    );
}

#[test]
fn every_line_of_a_pipe_is_in_the_state_or_still_in_the_pipe() {
    let folder = Folder::with(&[]);
    // One writer, and runs that are stopped one after another while it writes.
    let call = format!("\"$0\" {CALL} --every 1 --reports r1");
    let script = format!(
        "seq 200000 | sed 's/.*/& 0/' | {{ exec 3<&0; for run in 1 2 3 4; do : > r1; {call} <&3 & \
         until [ -s r1 ] || ! kill -0 $!; do sleep 0.01; done; kill $!; wait; done; {call}; }}"
    );
    folder.shell(&script).ok();
    assert!(
        folder.read("r1").ends_with("{\"updates\":200000,\"vertices\":200001,\"triangles\":0}\n")
    );
}

#[test]
fn a_reader_that_has_gone_or_stalled_does_not_keep_the_state_from_being_saved() {
    for has_stalled in [false, true] {
        let (folder, call) = (Folder::with(&[]), format!("{CALL} --every 1"));
        // These reports are more than a pipe holds.
        let (mut child, reports) =
            started(&folder, &call, &"a b\n".repeat(1000 + 9000 * usize::from(has_stalled)));
        if has_stalled {
            assert_eq!(stop(&folder, child, "TERM"), Some(15));
        } else {
            drop(reports);
            while child.try_wait().unwrap().is_none() {
                let _ = child.stdin.as_mut().unwrap().write_all(b"?\n");
            }
        }
        let run = folder.run(&call);
        let held: u64 = run.stderr.split(' ').find_map(|word| word.parse().ok()).unwrap();
        assert!(held >= 1000, "{run:?}");
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::with(&[]);
    let script = format!(
        "trap '' HUP; mkfifo in; \"$0\" {CALL} < in > out & exec 3> in; echo a b >&3; \
         until [ -s out ]; do sleep 0.01; done; kill -HUP $!; sleep 0.1; echo b c >&3; exec 3>&-; wait $!"
    );
    folder.shell(&script).ok();
    assert!(folder.read("out").ends_with("{\"updates\":2,\"vertices\":3,\"triangles\":0}\n"));
}

#[test]
fn the_first_process_of_a_container_stops_cleanly() {
    let folder = Folder::with(&[]);
    if folder.shell("unshare -rpf true").code != Some(0) {
        return eprintln!("NOT CHECKED: no process can be the first here");
    }
    let script = format!(
        "mkfifo in; unshare -rpf \"$0\" {CALL} < in > out & exec 3> in; echo a b >&3; \
         until [ -s out ]; do sleep 0.01; done; kill $(cat /proc/$!/task/$!/children || pgrep -P $!); wait $!"
    );
    assert_eq!(folder.shell(&script).code, Some(143));
}

#[test]
fn another_list_of_vertices_is_refused() {
    let folder = Folder::with(&[
        ("g", "1 2\n"),
        ("v", "1\n2\n3\n"),
        ("w", "1\n2\n4\n"),
        ("same", "3\n2\n1\n"),
    ]);
    folder.run(&format!("{CALL} g --vertices v")).ok();
    folder.run(&format!("{CALL} g --vertices w")).fails(1, "another list");
    folder.run(&format!("{CALL} g --vertices same")).ok();
}

#[test]
fn a_long_file_goes_on_from_its_place_and_is_known_by_its_start_and_its_end() {
    let rows = "from,to\n".to_owned() + &"1000,2000\n2000,3000\n".repeat(20_000);
    let folder = Folder::with(&[("g", &rows)]);
    let run = |text: String| {
        fs::write(folder.0.path().join("g"), text).unwrap();
        folder.run(&format!("{CALL} g"))
    };
    run(rows.clone()).ok();
    run(rows.replacen("1000", "1001", 1)).fails(1, "another file");
    run(rows[..rows.len() - 2].to_owned() + "1\n").fails(1, "another file");
    run(rows[..1000].into()).fails(1, "another file");
    // The middle is not read again, or this line would be refused.
    let unread = format!("{}x{}", &rows[..200_008], &rows[200_009..]);
    assert_eq!(
        last_report(run(unread.clone() + "3000,1000\n")),
        r#"{"updates":40001,"vertices":3,"triangles":1}"#
    );
    run(unread + "3000,1000\noops\n").fails(1, "line 40003");
}

#[test]
fn a_run_may_go_on_with_the_flag_that_its_refusal_advised() {
    let folder = Folder::with(&[("g", "a b\nb c\nc NA\nc a\n"), ("h", "payer,shop\na,b\n")]);
    folder.run(&format!("{CALL} g")).fails(1, "--null 'NA'");
    folder.run(&format!("{CALL} g --null b")).fails(1, "another job");
    assert!(last_report(folder.run(&format!("{CALL} g --null NA"))).ends_with(r#""triangles":1}"#));
    folder.run("watch triangles h --state t").fails(1, "--header");
    folder.run("watch triangles h --state t --header").ok();
}

#[test]
fn a_last_row_from_the_far_future_does_not_stay_in_the_state() {
    let (folder, call) =
        (Folder::with(&[]), format!("{CALL} --time 3 --window 1h --skip-bad-lines"));
    folder.feed(&call, b"a b 1900000000\nb c 1900000001\nx y 5000000000\n").ok();
    let run = folder.feed(&call, b"c a 1900000002\n");
    assert!(run.stderr.contains("far ahead") && run.stdout.contains(r#""triangles":1"#), "{run:?}");
}

#[test]
fn a_long_gap_has_few_reports_unless_all_are_asked_for() {
    let folder = Folder::with(&[("g", "a b 1900000000\nb c 1900100000\n")]);
    let call = "watch components g --time 3 --every 1s --window 50000s";
    let [few, all] = ["", "--all-periods"].map(|flag| folder.run(&format!("{call} {flag}")).ok());
    let all = Vec::from_iter(all.lines());
    assert_eq!(Vec::from_iter(few.lines()), [0, 49_999, 50_000, 99_999, 100_000].map(|at| all[at]));
}

/// `format-2.state` was saved from a pipe, at a signal within its last line, and must never change.
#[test]
fn a_state_of_format_2_still_opens() {
    let folder = Folder::with(&[("s/lock", "")]);
    fs::write(folder.0.path().join("s/checkpoint"), include_bytes!("format-2.state")).unwrap();
    let last =
        last_report(folder.feed(&format!("{CALL} --time at"), b"n,add\n2031-05-09,di,cy,delete\n"));
    assert_eq!(last, r#"{"updates":5,"vertices":3,"triangles":1,"time":"2031-05-09T00:00:00Z"}"#);
}

/// `format-1-pipe.state` was saved after `1,2.0` and `2.0,NA` under the header `payer,shop,amount`.
#[test]
fn a_pipes_state_of_format_1_goes_on_with_exact_names() {
    for flag in ["", "--exact-names"] {
        let (folder, call) =
            (Folder::with(&[("s/lock", "")]), format!("{CALL} --columns 1,2 {flag}"));
        fs::write(folder.0.path().join("s/checkpoint"), include_bytes!("format-1-pipe.state"))
            .unwrap();
        folder.feed(&call, b"NA,1,9\n").ok();
        assert_eq!(
            last_report(folder.feed(&call, b"2,1,9\n")),
            r#"{"updates":4,"vertices":4,"triangles":1}"#
        );
    }
}
