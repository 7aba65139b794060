use crate::Folder;

const LIKES: &str =
    "who,what\nann,tea\nbo,tea\nbo,jam\ncy,jam\ncy,pie\nann,pie\nann,pie\npie,ann\n";

#[test]
fn every_method_counts_and_lists() {
    let folder = Folder::with(&[("likes.csv", LIKES)]);
    for method in ["pipe", "paper", "sequential"] {
        let line =
            format!("bitriangles likes.csv --header --json --list out.csv --method {method}");
        assert_eq!(
            folder.run(&line).ok(),
            "{\"vertices\":8,\"edges_read\":8,\"edges\":7,\"bitriangles\":1,\"skipped_lines\":0,\"missing_ends\":0,\"warnings\":[]}\n"
        );
        assert_eq!(folder.read("out.csv"), "a,b,c,d,e,f\nann,pie,cy,jam,bo,tea\n");
        assert_eq!(
            folder.run(&format!("bitriangles --json --method {method}")).json()["bitriangles"],
            0
        );
    }
}

#[test]
fn a_vertex_is_found_on_either_side() {
    let matrix = "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 1\n";
    let folder = Folder::with(&[("likes.csv", LIKES), ("sparse.mtx", matrix)]);
    let run =
        |flags| folder.run(&format!("bitriangles likes.csv --header --json --through {flags}"));
    for (flags, count) in [("jam", 1), ("pie --side left", 0), ("pie --side right", 1)] {
        let summary = run(flags).json();
        assert_eq!(summary["bitriangles"], count, "{flags}");
    }
    run("jam --side left").fails(1, "the left side has no vertex `jam`");
    run("pie").fails(1, "--side");
    run("rum").fails(1, "the graph has no vertex `rum`");
    let declared = folder.run("bitriangles sparse.mtx --json --through 3 --side right").json();
    assert!(declared["bitriangles"] == 0 && declared["vertices"] == 6, "{declared}");
}

#[test]
fn an_edge_of_the_cycle_counts_and_a_chord_does_not() {
    let folder = Folder::with(&[("likes.csv", &format!("{LIKES}ann,jam\n"))]);
    let run = |flags: &str| {
        folder.run(&format!("bitriangles likes.csv --header --json --through-edge {flags}"))
    };
    for method in ["pipe", "paper", "sequential"] {
        assert_eq!(run(&format!("ann jam --method {method}")).json()["bitriangles"], 0);
        let listed = run(&format!("bo jam --list out.csv --method {method}"));
        assert_eq!(listed.json()["bitriangles"], 1);
        assert_eq!(folder.read("out.csv"), "a,b,c,d,e,f\nann,pie,cy,jam,bo,tea\n");
    }
    run("bo pie").fails(1, "the graph has no edge from `bo` to `pie`");
    run("jam bo").fails(1, "the left side has no vertex `jam`");
    run("bo -1").fails(1, "the right side has no vertex `-1`");
    run("bo").fails(2, "2 values required");
    for other in ["--through bo", "--side left", "--through-edge cy jam"] {
        run(&format!("bo jam {other}")).fails(2, "cannot be used");
    }
}
