//! Result folders: adding to them, opening those of the first release, and comparing two.

use serde_json::{Value, json};

use crate::folder::{Folder, column};

const FIRST_SCALE: &str = include_str!("format-1/scale.json");
const FIRST_LATENCY: &str = include_str!("format-1/latency.json");

#[test]
fn a_second_run_adds_other_jobs_and_replaces_the_same() {
    let folder = Folder::new().run("scale --jobs primes --label one").run("scale --jobs dedup");
    assert_eq!(folder.rows("scale-times.csv").len(), 15 + 9);
    assert!(folder.0.path().join("scale-primes-batches.svg").exists());

    let folder = folder.run("scale --jobs primes --batches 1024 --runs 3 --label two");
    assert_eq!(folder.rows("scale-times.csv").len(), 9 + 9);
    assert!(!folder.0.path().join("scale-primes-batches.svg").exists());
    let stored: Value = serde_json::from_str(&folder.text("scale.json")).unwrap();
    let last = &stored["parts"][1];
    assert!(last["label"] == "two" && last["machine"]["host"].is_string());
    assert_eq!(last["tables"][0]["samples"][0].as_array().unwrap().len(), 3);
}

#[test]
fn a_folder_of_the_first_release_is_kept_whole_and_can_be_compared() {
    let folder = Folder::new()
        .with("scale.json", FIRST_SCALE)
        .with("scale-primes.svg", "<svg>first</svg>")
        .with("old/scale.json", FIRST_SCALE)
        .with("old/latency.json", FIRST_LATENCY)
        .run("scale --jobs primes --batches 1024 --size 0.0001");
    assert_eq!(folder.rows("scale-times.csv").len(), 9 + 9);
    assert_eq!(folder.text("scale-primes.2.svg"), "<svg>first</svg>");
    assert!(folder.text("report.html").contains("Commit 9ab0795"));

    let folder =
        folder.run("scale --jobs primes --out new").run("latency --rates 100000 --out new");
    assert_eq!(folder.run("compare old new").rows("compare-ratios.csv").len(), 9 + 3 * 3);
}

#[test]
fn each_kind_of_switch_is_compared_under_either_name_of_its_column() {
    let folder = Folder::new().run("switch --readings 100 --switches 2 --out new");
    let old = folder.text("new/switch.json").replace("\"kind\"", "\"way\"");
    let rows =
        folder.with("old/switch.json", &old).run("compare old new").rows("compare-ratios.csv");
    assert_eq!(column(&rows, "case"), ["no switch", "replace", "inherit", "replace across TCP"]);
}

#[test]
fn results_that_cannot_be_read_are_not_overwritten() {
    let folder = Folder::new().with("scale.json", &FIRST_SCALE[..100]);
    let said = String::from_utf8(folder.try_run("scale").stderr).unwrap();
    assert!(said.contains("cannot read") && folder.text("scale.json").len() == 100, "{said}");
}

#[test]
fn compare_tells_a_slowdown_from_noise() {
    let results = |seed, factors: [f64; 9]| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut stored: Value = serde_json::from_str(FIRST_SCALE).unwrap();
        let samples = factors.map(|factor| [factor; 5].map(|it| it * (1.0 + 0.08 * random.f64())));
        stored["tables"][0]["samples"] = json!(samples);
        stored.to_string()
    };
    let folder = Folder::new()
        .with("a/scale.json", &results(1, [1.0; 9]))
        .with("again/scale.json", &results(2, [1.0; 9]))
        .with("b/scale.json", &results(3, [1.2, 0.8, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]))
        .run("compare a again --fail-on-regression");
    assert_eq!(column(&folder.rows("compare-ratios.csv"), "verdict"), ["no clear change"; 9]);

    let folder = folder.run("compare a b --out found");
    let rows = folder.rows("found/compare-ratios.csv");
    assert_eq!(column(&rows[..3], "verdict"), ["slower", "faster", "no clear change"]);
    assert_eq!(folder.try_run("compare a b --fail-on-regression").status.code(), Some(1));
}
