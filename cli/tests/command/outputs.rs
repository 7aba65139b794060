//! Outputs destroy nothing, whatever they are and however the command ends.

use crate::Folder;

#[test]
fn redirected_streams_are_inputs_and_outputs_too() {
    let folder = Folder::with(&[("g.txt", "1 2\n")]);
    folder.shell("\"$0\" components --labels g.txt < g.txt").fails(2, "also an input");
    folder.shell("\"$0\" dedup g.txt >> g.txt").fails(2, "also an input");
    assert_eq!(folder.read("g.txt"), "1 2\n");
}

#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    let folder = Folder::with(&[("g.txt", "1 2\n"), ("out", "old")]);
    let script = "chmod 600 out; ln -s out link; \"$0\" components g.txt --members link >&2";
    assert_eq!(
        folder.shell(&format!("{script}; stat -c %a out; cat out")).ok(),
        "600\nmembers\n1\t2\n"
    );
}

#[test]
fn a_full_disk_leaves_no_file() {
    let folder = Folder::with(&[]);
    let script =
        "trap '' XFSZ; ulimit -f 8; \"$0\" gen gnp --vertices 99 | \"$0\" triangles --list out";
    folder.shell(script).fails(1, "cannot write out");
    folder.feed("components --labels out --members /dev/full", b"1 2\n").fails(1, "/dev/full");
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn running_out_of_memory_is_an_error_with_advice() {
    let script = "ulimit -v 300000; yes $(printf %4000s | tr ' ' x) | \"$0\" sort --workers 2 --host-memory 1G";
    Folder::with(&[]).shell(script).fails(1, "out of memory; a smaller --host-memory");
}

#[test]
fn threads_take_few_of_the_addresses_that_a_limit_allows() {
    let folder = Folder::with(&[]);
    let script = "\"$0\" gen uniform --vertices 99 --edges 9999 | sed 's/$/ 1/' > g; ulimit -v 400000; \"$0\" forest g --workers 8";
    assert!(folder.shell(script).ok().contains("98"));
}

#[test]
fn an_interrupt_in_the_middle_of_a_write_leaves_no_file() {
    let folder = Folder::with(&[]);
    let graph = folder.run("gen grid --width 300").ok();
    let mut child = folder.command("components --labels out --members -").spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), graph.as_bytes()).unwrap();
    // The labels have been written once members arrive, and those overflow the pipe.
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    // A shell's background jobs ignore the interrupt, and so would their children.
    folder.shell(&format!("kill -INT {0}; kill -TERM {0}", child.id()));
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn a_closed_pipe_does_not_cost_the_files() {
    let folder = Folder::with(&[]);
    folder.shell(
        "\"$0\" gen gnp --vertices 200 | \"$0\" triangles --list - --per-vertex v | head -n 1",
    );
    assert_eq!(folder.read("v").lines().count(), 201);
}

#[test]
fn a_forgotten_out_does_not_cost_the_input() {
    let folder = Folder::with(&[("g.csv", "1,2\n")]);
    for call in ["components --labels", "triangles --list", "components --sizes new --members"] {
        folder.run(&format!("{call} g.csv")).fails(2, "g.csv: not replaced");
        folder.feed(&format!("{call} g.csv"), b"\n").fails(2, "g.csv: not replaced");
    }
    assert_eq!((folder.read("g.csv"), folder.names().len()), ("1,2\n".into(), 1));

    folder.run("components --labels new").ok();
    folder.run("dedup --trace new").fails(2, "not replaced");
    folder.run("components - --labels g.csv").ok();
    assert_eq!(folder.read("g.csv"), "vertex,component\n");
}

#[test]
fn a_wait_on_a_terminal_is_announced() {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    for (call, is_announced) in [("components", true), ("dedup", true), ("components -", false)] {
        let keyboard = openpt(flags).unwrap();
        unlockpt(&keyboard).unwrap();
        let terminal = ioctl_tiocgptpeer(&keyboard, flags).unwrap();
        // One Ctrl-D must do, so a second read would wait for ever.
        rustix::io::write(&keyboard, b"1 2\n\x04").unwrap();
        let run =
            crate::Run::from(Folder::with(&[]).command(call).stdin(terminal).output().unwrap());
        assert_eq!((run.code, run.stderr.contains("Ctrl-D")), (Some(0), is_announced), "{run:?}");
    }
}

#[test]
fn descriptors_are_written_in_place() {
    for (out, number) in
        [("/dev/stderr", 2), ("/dev/fd/2", 2), ("log", 2), ("/dev/fd/5", 5), ("link", 5)]
    {
        let folder = Folder::with(&[("g", "1 2\n"), ("log", "old\n")]);
        let command = format!("\"$0\" components g --members {out}; echo end >&{number}");
        folder.shell(&format!("ln -s /proc/self/fd/5 link; ({command}) {number}>>log")).ok();
        assert_eq!(folder.read("log"), "old\nmembers\n1\t2\nend\n", "{out}");
    }
}

#[test]
fn a_descriptor_that_was_not_given_for_writing_is_refused() {
    let folder = Folder::with(&[("g", "1 2\n"), ("data", "old")]);
    folder.shell("\"$0\" components g --labels /dev/fd/5 5<data").fails(1, "not open for writing");
    folder.shell("\"$0\" components g --labels new --members /dev/fd/3 3>&-").fails(1, "/dev/fd/3");
    assert_eq!((folder.read("data"), folder.names().len()), ("old".into(), 2));
}

#[test]
fn a_dangling_link_is_followed() {
    let folder = Folder::with(&[("g", "1 2\n"), ("runs/old", "")]);
    let script = "ln -s new runs/last; ln -s runs/last link; \"$0\" components g --members link";
    folder.shell(&format!("{script} && test -L link && test -L runs/last")).ok();
    assert_eq!(folder.read("runs/new"), "members\n1\t2\n");
    folder.shell("ln -s loop loop; \"$0\" components g --members loop").fails(1, "links");
}

#[test]
fn a_standard_output_that_cannot_be_written_is_an_error() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    let calls = ["components g", "triangles g --list -", "dedup g", "sort g", "watch triangles g"];
    for call in calls.into_iter().chain(["gen gnp --vertices 9", "completions bash"]) {
        for redirection in [">&-", "1</dev/null", ">/dev/full"] {
            folder
                .shell(&format!("\"$0\" {call} {redirection}"))
                .fails(1, "cannot write standard output");
        }
    }
}

#[test]
fn no_input_is_overwritten_or_appended_to() {
    let folder = Folder::with(&[
        ("in.1", "1 2\n"),
        ("in.2", "2 3\n"),
        ("p1.csv", "source,target\n1,2\n"),
        ("p2.csv", "source,target\n2,3\n"),
    ]);
    folder.shell("\"$0\" components --labels in.*").fails(2, "--labels=in.1");
    folder.shell("\"$0\" components --labels *.csv").fails(2, "not replaced");
    folder.shell("\"$0\" components in.1 >> in.1").fails(2, "also an input");
    assert_eq!(folder.read("in.1"), "1 2\n");
    for _ in 0..2 {
        folder.run("components --labels a.csv --largest big.csv p1.csv").ok();
        folder.run("components --labels in.0 in.2").ok();
    }
    folder.run("components --labels=in.1 in.2").ok();

    let edges = "source,target\n1,2\n";
    let folder = Folder::with(&[("calls.csv", edges), ("emails.csv", edges)]);
    folder.shell("\"$0\" components --labels *.csv").fails(2, "not replaced");
    let matrix = "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n";
    let matrices = Folder::with(&[("air.gr", matrix), ("roads.gr", matrix)]);
    matrices.shell("\"$0\" components --labels *.gr").fails(2, "not replaced");
    for job in ["triangles --list", "components --sizes", "components --members"] {
        (0..2).for_each(|_| _ = folder.run(&format!("{job} a.csv emails.csv")).ok());
        folder.run("components --labels a.csv emails.csv").fails(2, "not replaced");
        std::fs::remove_file(folder.0.path().join("a.csv")).unwrap();
    }
}

#[test]
fn reports_are_not_appended_under_another_header() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    folder.run("watch triangles g --reports r.csv").ok();
    folder.run("watch components g --reports r.csv").fails(1, "header");
    assert_eq!(folder.read("r.csv").lines().count(), 2);
    folder.run("watch components --reports g").fails(1, "does not start with a report");
    assert_eq!(folder.read("g"), "1 2\n");
}

#[test]
fn an_escaped_name_differs_from_one_that_looks_escaped() {
    let folder = Folder::with(&[("g", "=1 '=1\n")]);
    folder.run("components g --labels out.csv").ok();
    assert_eq!(folder.read("out.csv"), "vertex,component\n''=1,''=1\n'=1,''=1\n");
}

#[test]
fn a_replaced_file_keeps_its_owner_and_its_other_names() {
    use std::os::unix::fs::{MetadataExt, chown};

    let old = "a text that is longer than the table";
    let folder = Folder::with(&[
        ("g", "1 2\n"),
        ("owned", old),
        ("linked", old),
        ("source", old),
        ("mounted", ""),
    ]);
    let path = |name| folder.0.path().join(name);
    std::fs::hard_link(path("linked"), path("twin")).unwrap();
    // Only root may do this.
    let _ = chown(path("owned"), Some(1234), Some(5678));
    let owner = || path("owned").metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    ["owned", "linked"]
        .iter()
        .for_each(|name| _ = folder.run(&format!("components g --labels {name}")).ok());
    assert_eq!((owner(), folder.read("twin")), (before, folder.read("owned")));
    if folder.shell("unshare -rm mount --bind source mounted").code == Some(0) {
        folder.shell("unshare -rm sh -c \"mount --bind source mounted && '$0' components g --labels mounted\"").ok();
        assert_eq!(folder.read("source"), folder.read("owned"));
    }
}

#[test]
fn standard_streams_may_be_non_blocking() {
    use std::io::{Read, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    for call in ["components --labels -", "watch components --every 1", "dedup"] {
        let [(mut feed, stdin), (mut output, stdout)] =
            [(); 2].map(|()| UnixStream::pair().unwrap());
        [&stdin, &stdout].iter().for_each(|it| it.set_nonblocking(true).unwrap());
        let folder = Folder::with(&[]);
        let mut child = folder
            .command(call)
            .stdin(OwnedFd::from(stdin))
            .stdout(OwnedFd::from(stdout))
            .spawn()
            .unwrap();
        let pause = || std::thread::sleep(std::time::Duration::from_millis(200));
        std::thread::spawn(move || {
            pause();
            feed.write_all(String::from_iter((1..=100_000).map(|n| format!("0 {n}\n"))).as_bytes())
        });
        let mut text = String::new();
        (0..3).for_each(|_| pause());
        output.read_to_string(&mut text).unwrap();
        assert!(child.wait().unwrap().success() && text.lines().count() >= 100_000, "{call}");
    }
}
