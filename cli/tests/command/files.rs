//! The files that the graph jobs write.

use crate::Folder;

const NAMED: &str = "source,target\nb,10\n10,9\n9,b\nb,\"x, \"\"y\"\"\"\n=1+1,-5\n";

#[test]
fn components_are_named_by_their_least_vertex() {
    let folder = Folder::with(&[("g.csv", NAMED)]);
    folder.run("components g.csv --labels labels --members members").ok();
    let labels = "vertex\tcomponent\n9\t9\n10\t9\n-5\t-5\n=1+1\t-5\nb\t9\n\"x, \"\"y\"\"\"\t9\n";
    assert_eq!(folder.read("labels"), labels);
    assert_eq!(folder.read("members"), "members\n9\t10\tb\t\"x, \"\"y\"\"\"\n-5\t=1+1\n");
}

#[test]
fn triangles_are_listed_and_counted_by_vertex() {
    let folder = Folder::with(&[("g.txt", "3 1\n1 2\n2 3\n3 4\n4 4\n")]);
    let run = folder.run("triangles g.txt --list - --per-vertex v.csv");
    assert!(run.stderr.contains("transitivity"), "the summary makes way: {run:?}");
    assert_eq!(run.ok(), "a\tb\tc\n1\t2\t3\n");
    let rows = "vertex,triangles,clustering\n1,1,1\n2,1,1\n3,1,0.3333333333333333\n4,0,0\n";
    assert_eq!(folder.read("v.csv"), rows);
}

#[test]
fn bipartite_files_say_each_side() {
    let folder = Folder::with(&[("g.txt", "7 7\n8 7\n")]);
    let labels = "vertex\tcomponent\tside\tcomponent_side\n7\t7\tleft\tleft\n7\t7\tright\tleft\n8\t7\tleft\tleft\n";
    assert_eq!(folder.run("components g.txt --bipartite --labels -").ok(), labels);
    let members = "member\tside\n7\tleft\t7\tright\t8\tleft\n";
    assert_eq!(folder.run("components g.txt --bipartite --members -").ok(), members);
    assert!(
        folder
            .run("triangles g.txt --bipartite --per-vertex -")
            .ok()
            .contains("\n7\t0\t0\tright\n")
    );
}

#[test]
fn csv_escapes_formulas_unless_told_not_to() {
    let folder = Folder::with(&[("g.csv", NAMED)]);
    let summary = folder.run("components g.csv --labels safe.CSV --json").json();
    assert!(summary["warnings"][0].as_str().unwrap().contains("--raw-names"));
    assert!(folder.read("safe.CSV").contains("\n-5,-5\n'=1+1,-5\n"));
    assert_eq!(folder.run("components g.csv --labels raw.csv --raw-names").stderr, "");
    assert!(folder.read("raw.csv").contains("\n=1+1,-5\n"));
}

#[test]
fn files_do_not_depend_on_order_parts_method_or_workers() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = || match random.u32(..1500) {
        small @ ..500 => small.to_string(),
        huge @ 500..1000 => format!("{huge}00000000000000000000"),
        other => format!("n{other}"),
    };
    let mut lines: Vec<_> = (0..1200).map(|_| format!("{} {}\n", name(), name())).collect();
    let mut outputs = Vec::new();
    for (parts, flags) in [(1, "--method sequential"), (2, "--workers 3"), (5, "--method paper")] {
        random.shuffle(&mut lines);
        let parts: Vec<_> = lines
            .chunks(1200 / parts)
            .zip(0..)
            .map(|(l, n)| (format!("g/part-{n}"), l.concat()))
            .collect();
        let mut files: Vec<_> = parts.iter().map(|(name, text)| (&**name, &**text)).collect();
        files.push(("g/_SUCCESS", "not a graph"));
        let folder = Folder::with(&files);
        let jobs = ["components g --labels", "components g --members", "triangles g --per-vertex"];
        outputs.push(jobs.map(|job| folder.run(&format!("{job} - {flags}")).ok()));
    }
    assert!(
        outputs[0][0].lines().count() > 1000 && outputs.iter().all(|files| *files == outputs[0])
    );
}

#[test]
fn outputs_that_cannot_be_are_refused() {
    let folder = Folder::with(&[("in/g.txt", "1 2\n"), ("v.txt", "3\n")]);
    folder.run("components in --labels in/../in/g.txt").fails(2, "also an input");
    folder.run("components in --vertices v.txt --members v.txt").fails(2, "also an input");
    folder.run("components in --labels - --members -").fails(2, "same place");
    folder.run("components in --labels a --members ./a").fails(2, "same place");
    folder.run("components in --labels no/such").fails(1, "cannot write no/such");
    folder.run("components in --labels in").fails(1, "cannot write in");
    assert_eq!(folder.names(), ["in", "v.txt"]);
}

#[test]
fn bad_input_leaves_an_old_output_as_it_was() {
    let folder = Folder::with(&[("g.txt", "1 2\n2 3\n3\n"), ("out", "old")]);
    folder.run("components g.txt --labels out --members new").fails(1, "line 3");
    assert_eq!((folder.read("out"), folder.names().len()), ("old".into(), 2));
}

#[cfg(target_os = "linux")]
mod linux {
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
    #[cfg(target_os = "linux")]
    fn running_out_of_memory_is_an_error_with_advice() {
        let script = "ulimit -v 300000; yes $(printf %4000s | tr ' ' x) | \"$0\" sort --workers 2";
        Folder::with(&[]).shell(script).fails(1, "out of memory; sort the input in parts");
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
}
