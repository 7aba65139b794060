//! Jobs that outgrow their memory.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use crate::Folder;

const JOBS: [&str; 3] = ["triangles", "dedup", "sort"];

fn with_graph() -> Folder {
    let folder = Folder::with(&[]);
    folder.shell("mkdir spill; \"$0\" gen uniform --vertices 3000 --edges 200000 > g").ok();
    folder
}

#[test]
fn a_small_budget_changes_no_answer() {
    let folder = with_graph();
    for job in JOBS {
        let line = format!("{job} g --host-memory 200K --temp-dir spill");
        assert!(folder.run(&line).ok() == folder.run(&format!("{job} g")).ok(), "{job}");
        let run = folder.run(&format!("{line} --stats"));
        assert!((run.stdout + &run.stderr).contains("bytes spilled"), "{job}");
    }
    folder.run("sort g --temp-dir absent").fails(2, "no file can be made there");
}

#[test]
fn a_full_disk_is_named() {
    let folder = with_graph();
    for job in JOBS {
        let line = format!("{job} g --host-memory 200K --temp-dir spill >/dev/null");
        let run = folder.shell(&format!("trap '' XFSZ; ulimit -f 99; \"$0\" {line}"));
        run.fails(1, "a temporary file in spill failed: File too large");
    }
}

#[test]
fn temporary_files_are_private_and_have_no_name() {
    let folder = with_graph();
    let spill = folder.0.path().join("spill").canonicalize().unwrap();
    let mut child = folder.command("sort --host-memory 200K --temp-dir spill").spawn().unwrap();
    // Once this has been read, all but the last of it is on disk.
    child.stdin.as_mut().unwrap().write_all(folder.read("g").repeat(3).as_bytes()).unwrap();
    let open =
        fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().map(|it| it.unwrap().path());
    let files = open.filter(|path| fs::read_link(path).is_ok_and(|it| it.starts_with(&spill)));
    let files = Vec::from_iter(files.map(|path| fs::metadata(path).unwrap()));
    assert!(!files.is_empty() && files.iter().all(|it| (it.nlink(), it.mode() & 0o77) == (0, 0)));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(fs::read_dir(spill).unwrap().count(), 0);
}

#[test]
fn a_limit_on_memory_needs_no_flag() {
    for job in ["dedup", "sort"] {
        let lines = "seq -f \"%g$(printf %4000s)\" 100000";
        let script = format!("{lines} | (ulimit -v 300000; \"$0\" {job} --workers 2) | wc -l");
        assert_eq!(Folder::with(&[]).shell(&script).ok().trim(), "100000");
    }
}
