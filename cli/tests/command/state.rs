//! `watch --state`: stopping, killing and going on.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::{Folder, Run};

const DAILY: &str =
    "watch triangles calls.csv --time at --window 3d --every 1d --lateness 2h --state s";

#[test]
fn reports_are_the_same_bytes_after_any_number_of_kills() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |at: u32| {
        let [a, b, weight] = [(); 3].map(|()| random.u16(..300));
        format!("u{a},u{b},{},{weight}.1\n", 60 * at + random.u32(..7200))
    };
    let calls = "from,to,at,weight\n".to_owned() + &(0..40_000).map(row).collect::<String>();
    let folder = Folder::with(&[("calls.csv", &calls)]);
    let (state, mut kills, mut kills_in_a_save) = (folder.0.path().join("s"), 0, 0);
    for job in ["triangles", "components", "forest"] {
        let call = format!("watch {job} calls.csv --time at --window 1d --every 10m --lateness 2h");
        folder.run(&format!("{call} --reports unbroken-{job}.csv")).ok();
        let reports = folder.0.path().join(format!("{job}.csv"));
        let len = || fs::metadata(&reports).map_or(0, |data| data.len());
        for attempt in 0.. {
            let flags = format!(
                "--reports {job}.csv --state s --save-every 1ms --workers {}",
                random.u8(1..5)
            );
            let goal = len() + random.u64(..15_000);
            let mut child = folder.command(&format!("{call} {flags}")).spawn().unwrap();
            // Every other kill waits for a save to be under way, and every third comes at the start.
            let is_due = || {
                attempt % 3 == 2
                    || (len() >= goal
                        && (attempt % 2 == 0 || state.join("checkpoint.new").exists()))
            };
            while !(is_due() && attempt < 30) && child.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_micros(50));
            }
            std::thread::sleep(Duration::from_micros(if attempt % 3 == 2 {
                random.u64(..30_000)
            } else {
                0
            }));
            child.kill().unwrap();
            let run = Run::from(child.wait_with_output().unwrap());
            assert!(run.stderr.is_empty() && run.code.is_none_or(|code| code == 0), "{run:?}");
            if run.code.is_some() {
                break;
            }
            kills += 1;
            kills_in_a_save += u32::from(state.join("checkpoint.new").exists());
        }
        assert!(
            folder.read(&format!("{job}.csv")) == folder.read(&format!("unbroken-{job}.csv")),
            "{job}"
        );
        fs::remove_dir_all(&state).unwrap();
    }
    assert!(kills >= 4 && kills_in_a_save >= 1, "{kills} kills, {kills_in_a_save} in a save");
}

#[test]
fn a_signal_saves_the_state_of_a_stream_and_a_second_process_is_locked_out() {
    for (signal, number) in [("TERM", 15), ("INT", 2)] {
        let (folder, call) = (Folder::with(&[]), "watch triangles --state s --save-every 1h");
        let mut child = folder.command(call).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(b"a b\nb c\n").unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.next().unwrap().unwrap().starts_with("{\"updates\":2,"));
        folder.run(call).fails(1, "s: another process");

        let _still_open = child.stdin.take();
        folder.shell(&format!("kill -{signal} {}", child.id())).ok();
        assert_eq!((child.wait().unwrap().signal(), lines.count()), (Some(number), 0));
        let run = folder.feed(call, b"c a\n");
        assert!(run.stderr.contains("holds 2 updates"), "{run:?}");
        assert!(run.ok().ends_with("{\"updates\":3,\"vertices\":3,\"triangles\":1}\n"));
    }
}

#[test]
fn two_spellings_are_refused_however_late_they_meet() {
    let filler: String = (0..66_000).map(|at| format!("u{at} u{}\n", at + 1)).collect();
    for (first, second) in [("7", "007"), ("0xab", "- 0xAB")] {
        let folder = Folder::with(&[("g", &format!("{filler}{first} u0\n{second} u1\n"))]);
        for method in ["pipe", "sequential"] {
            folder.run(&format!("watch components g --method {method}")).fails(1, "--exact-names");
        }
    }
    // A spelling that has left the graph changes no answer.
    let folder = Folder::with(&[("g", &format!("{filler}7 u0\n- 7 u0\n007 u0\n"))]);
    assert!(folder.run("watch components g").ok().contains("\"vertices\":66002,"));
}

#[test]
fn a_state_knows_its_spellings_and_the_advice_keeps_its_names() {
    for (first, second) in [("7", "007"), ("007", "7"), ("07", "007")] {
        let (folder, call) = (Folder::with(&[]), "watch components --every 100 --state s");
        folder.feed(call, format!("a b\nb c\nc Zoe\u{308}\n{first} a\n").as_bytes()).ok();
        let late = format!("{second} a\n");
        folder.feed(call, late.as_bytes()).fails(1, "one spelling");
        let exact = format!("{call} --exact-names");
        assert!(folder.feed(&exact, late.as_bytes()).ok().contains("\"vertices\":6,"));
        let deleted = folder.feed(&exact, "- c Zoe\u{308}\n".as_bytes());
        assert!(deleted.ok().contains("\"vertices\":5,"));
    }
}

#[test]
fn a_format_with_exact_names_may_have_two_spellings() {
    let gml = "graph [ node [ id 1 label \"7\" ] node [ id 2 label \"007\" ] edge [ source 1 target 2 ] ]";
    let run = Folder::with(&[("g.gml", gml)]).run("watch components g.gml");
    assert!(run.ok().contains("\"vertices\":2,"));
}

#[test]
fn a_state_of_anything_else_is_refused_and_left_as_it_is() {
    let folder =
        Folder::with(&[("g", "1 2 5\n2 3 5\n"), ("other", "1 2 5\n2 4 5\n"), ("short", "1 2 5\n")]);
    folder.run("watch triangles g --state s --reports r --every 1").ok();
    let saved = || (fs::read(folder.0.path().join("s/checkpoint")).unwrap(), folder.read("r"));
    let before = saved();
    for (call, cause) in [
        ("components g --every 1", "another job"),
        ("triangles g --every 2", "another job"),
        ("triangles g --every 1 --where 3>1", "--where 3>1"),
        ("triangles - --every 1", "from a stream"),
        ("triangles other --every 1", "another file"),
        ("triangles short --every 1", "another file"),
    ] {
        folder.run(&format!("watch {call} --state s --reports r")).fails(1, cause);
    }
    assert_eq!(saved(), before);
    folder
        .shell("echo 'a note' >> r; \"$0\" watch triangles g --state s --reports r --every 1")
        .fails(1, "something else");
    fs::write(folder.0.path().join("r"), "{\"upd\n".repeat(50)).unwrap();
    folder
        .run("watch triangles g --state s --reports r --every 1")
        .fails(1, "r: this lacks reports");
    assert_eq!(folder.read("r").len(), 300);
}

#[test]
fn a_damaged_state_falls_back_with_a_warning_and_a_full_disk_keeps_the_old_one() {
    let folder = Folder::with(&[("g", "1 2\n2 3\n")]);
    let (call, latest) =
        ("watch components g --state s --reports r", folder.0.path().join("s/checkpoint"));
    folder.run(call).ok();
    let (reports, whole) = (folder.read("r"), fs::read(&latest).unwrap());
    fs::write(&latest, &whole[..whole.len() / 2]).unwrap();
    let run = folder.run(call);
    assert!(
        run.code == Some(0) && run.stderr.contains("warning: s: the checkpoint is damaged"),
        "{run:?}"
    );
    assert_eq!(folder.read("r"), reports);

    let before = fs::read(&latest).unwrap();
    let script = format!("trap '' XFSZ; ulimit -f 0; \"$0\" {call} 2>&1 | cat");
    assert!(folder.shell(&script).ok().contains("could not be saved"));
    assert_eq!(fs::read(&latest).unwrap(), before);
    folder.run(call).ok();
    assert_eq!(folder.read("r"), reports);
}

#[test]
fn a_redirected_log_may_grow_in_the_middle_of_a_line() {
    let folder = Folder::with(&[("log", "a b\nb cc\ncc a\nd a\nd c")]);
    let call = "\"$0\" watch triangles --state s --reports r < log";
    folder.shell(&format!("{call} && echo c >> log && {call}")).ok();
    assert_eq!(folder.read("r"), "{\"updates\":5,\"vertices\":4,\"triangles\":2}\n");
}

#[test]
fn a_resumed_stream_knows_which_rows_are_late() {
    let (folder, call) = (Folder::with(&[]), "watch components --time 3 --lateness 5s --state s");
    folder.feed(call, b"a b 100\n").ok();
    folder
        .feed(call, b"c d 90\n")
        .fails(1, "line 1: its time, 1970-01-01T00:01:30Z, is further behind");
}

/// `format-1.state` was saved after the first four rows, and must never change.
#[test]
fn a_state_of_format_1_still_opens() {
    let first = "from,to,at\nann,bo,2031-05-06\nbo,cy,2031-05-07\ncy,ann,2031-05-08T10:00\nbo,di,2031-05-08T11:00\n";
    let folder =
        Folder::with(&[("calls.csv", &format!("{first}di,cy,2031-05-08T09:30\n")), ("s/lock", "")]);
    fs::write(folder.0.path().join("s/checkpoint"), include_bytes!("format-1.state")).unwrap();
    let expected =
        "{\"updates\":5,\"vertices\":4,\"triangles\":2,\"time\":\"2031-05-09T00:00:00Z\"}\n";
    assert_eq!(folder.run(DAILY).ok(), expected);
}

/// `format-1-forest.state` was saved after the first four rows, and must never change.
#[test]
fn a_forests_state_of_format_1_still_opens() {
    let rows = "a b 0.5 10\nb c 7 20\nc a -2 31\nc d 4 30\nd b 1 32\n";
    let folder = Folder::with(&[("g", rows), ("s/lock", "")]);
    let saved = include_bytes!("format-1-forest.state");
    fs::write(folder.0.path().join("s/checkpoint"), saved).unwrap();
    let call = "watch forest g --weight 3 --time 4 --lateness 2s --state s";
    folder.run(&format!("{call} --maximum")).fails(1, "another job");
    assert!(folder.run(call).ok().contains(r#""forest_edges":3,"weight":-0.5,"#));
}
