use crate::Folder;

const ROADS: &str =
    "from,to,weight,toll\ncy,bo,2,0.5\nbo,ann,2,1\nann,cy,2,0\ncy,bo,-3,4\ndi,di,9,0\n";

#[test]
fn every_method_writes_the_same_edges() {
    let folder = Folder::with(&[("roads.csv", ROADS)]);
    for method in ["pipe", "paper", "sequential"] {
        let run = |flags| {
            folder
                .run(&format!("forest roads.csv --json --edges out.csv --method {method} {flags}"))
        };
        assert_eq!(
            run("").ok(),
            "{\"vertices\":4,\"edges_read\":5,\"components\":2,\"forest_edges\":2,\"weight\":-1,\"skipped_lines\":0,\"missing_ends\":0,\"warnings\":[]}\n"
        );
        assert_eq!(folder.read("out.csv"), "a,b,weight\nbo,cy,-3\nann,bo,2\n");
        assert_eq!(run("--weight toll").json()["weight"], 0.5);
        assert_eq!(run("--weight toll --maximum").json()["weight"], 5);
        assert_eq!(folder.read("out.csv"), "a,b,weight\nbo,cy,4\nann,bo,1\n");
        assert_eq!(folder.run(&format!("forest --json --method {method}")).json()["weight"], 0);
    }
}

#[test]
fn a_missing_weight_is_refused() {
    let folder = Folder::with(&[("pairs.txt", "1 2\n2 3\n"), ("nan.txt", "1 2 3\n2 3 nan\n")]);
    let refusal = folder.run("forest pairs.txt");
    assert!(refusal.code != Some(0) && refusal.stderr.contains("--weight"), "{refusal:?}");
    folder.run("forest nan.txt").fails(1, "nan.txt: line 2");
}
