//! The files that the graph jobs write.

use crate::Folder;

const NAMED: &str = "source,target\nb,10\n10,9\n9,b\nb,\"x, \"\"y\"\"\"\n=1+1,-5\n";

#[test]
fn components_are_named_by_their_least_vertex() {
    let folder = Folder::with(&[("g.csv", NAMED)]);
    folder.run("components g.csv --exact-names --labels labels --members members").ok();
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
    let rows =
        "vertex,triangles,clustering,degree\n1,1,1,2\n2,1,1,2\n3,1,0.3333333333333333,3\n4,0,0,1\n";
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
            .contains("\n7\t0\t0\tright\t2\n")
    );
}

#[test]
fn csv_escapes_formulas_unless_told_not_to() {
    let folder = Folder::with(&[("g.csv", NAMED)]);
    let summary = folder.run("components g.csv --exact-names --labels safe.CSV --json").json();
    assert!(summary["warnings"][0].as_str().unwrap().contains("--raw-names"));
    assert!(folder.read("safe.CSV").contains("\n-5,-5\n'=1+1,-5\n"));
    assert_eq!(
        folder.run("components g.csv --exact-names --labels raw.csv --raw-names").stderr,
        ""
    );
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
        outputs.push(jobs.map(|job| folder.run(&format!("{job} - --exact-names {flags}")).ok()));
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

#[test]
fn sizes_and_the_largest_component_are_written() {
    let folder = Folder::with(&[("g", "x y\nb a\nq r\nc b\nb a\nc c\nz z\n")]);
    let sizes = folder.run("components g --sizes - --largest big.csv").ok();
    assert_eq!(sizes, "size\tcomponents\n3\t1\n2\t2\n1\t1\n");
    assert_eq!(folder.read("big.csv"), "source,target\nb,a\nc,b\nb,a\n");
    folder.feed("components --largest new", b"1 2\n").fails(2, "twice");
}

#[test]
fn clustering_is_averaged_over_every_vertex() {
    let folder = Folder::with(&[("g", "1 2\n2 3\n3 1\n3 4\n5 5\n")]);
    assert!(folder.run("triangles g --json").json().get("average_clustering").is_none());
    for flag in ["--clustering", "--per-vertex out"] {
        let average =
            folder.run(&format!("triangles g --json {flag}")).json()["average_clustering"].as_f64();
        assert!((average.unwrap() - 7.0 / 15.0).abs() < 1e-15);
    }
    assert_eq!(folder.run("triangles --clustering --json").json()["average_clustering"], 0.0);
}

#[test]
fn an_output_has_the_format_of_its_name() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    folder.run("components g --labels l.csv.gz --members m.jsonl --trace t.json.gz").ok();
    assert_eq!(folder.shell("gzip -dc l.csv.gz").ok(), "vertex,component\n1,1\n2,1\n");
    assert!(folder.shell("gzip -dc t.json.gz").ok().starts_with("{\"traceEvents\""));
    assert_eq!(folder.read("m.jsonl"), "{\"members\":[1,2]}\n");
    for wrong in ["--labels x.xlsx", "--sizes x.csv.xz", "--members x.parquet", "--trace x.csv"] {
        folder.run(&format!("components g {wrong}")).fails(2, "x.");
    }
    assert_eq!(folder.names().len(), 4);
}

#[test]
#[cfg(all(unix, feature = "parquet"))]
fn scored_pairs_become_clusters_with_their_singletons() {
    let folder = Folder::with(&[("pairs.csv", "id_l,id_r,p\na,b,0.95\nb,c,0.2\n")]);
    let records = b"name,key\nAl,a\nDi,d\n";
    let call = "components pairs.csv --where p>=0.9 --vertices - --vertex-column key";
    assert_eq!(
        folder.feed(&format!("{call} --labels out.parquet --json"), records).json()["components"],
        3
    );
    let again = folder.run("components out.parquet --members -").ok();
    assert_eq!(again, "members\na\tb\nc\nd\n");
    folder.run("components --vertices -").fails(2, "both");
}

#[test]
#[cfg(feature = "parquet")]
fn a_damaged_parquet_file_gets_one_error_and_no_panic() {
    let folder = Folder::with(&[("g", "1 2\n")]);
    folder.run("components g --largest g.parquet").ok();
    let path = folder.0.path().join("g.parquet");
    let mut bytes = std::fs::read(&path).unwrap();
    // The first page now claims to be of version 2, but lacks the header of one.
    assert_eq!(bytes[4..6], [0x15, 0]);
    bytes[5] = 6;
    std::fs::write(path, bytes).unwrap();
    let run = folder.run("components g.parquet");
    assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
    run.fails(1, "corrupt");
}
