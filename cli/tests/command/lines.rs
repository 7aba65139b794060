//! `dedup` and `sort`.

use std::io::{BufRead, BufReader, Write};

use crate::Folder;

#[test]
fn files_folders_and_standard_input_are_taken_in_order() {
    let folder =
        Folder::with(&[("a", "10 x\r\n9"), ("d/1", "9\n"), ("d/.hidden", "0\n"), ("e/_", "0\n")]);
    assert_eq!(folder.feed("dedup a - d e", b"-1\n10 x\n").ok(), "10 x\r\n9\n-1\n10 x\n");
    assert_eq!(folder.run("sort d a").ok(), "10 x\r\n9\n9\n");
    assert_eq!(folder.run("sort --numeric a d").ok(), "9\n9\n10 x\r\n");
    folder.run("dedup a missing").fails(1, "missing");
}

#[test]
fn dedup_answers_while_the_input_stays_open() {
    let folder = Folder::with(&[]);
    for method in ["pipe", "paper", "sequential"] {
        let mut child = folder.command(&format!("dedup --method {method}")).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        for (sent, answer) in [("a\n", "a"), ("a\nb\nc", "b"), ("d\n", "cd")] {
            child.stdin.as_mut().unwrap().write_all(sent.as_bytes()).unwrap();
            assert_eq!(output.next().unwrap().unwrap(), answer);
        }
        assert!(child.wait().unwrap().success());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_output_is_that_of_awk_and_sort() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet = b"\n\n\n0012.- \t\ra\xe9";
    let text: Vec<_> = (0..900_000).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
    let folder = Folder::with(&[]);
    std::fs::write(folder.0.path().join("in"), text).unwrap();
    for (ours, theirs) in
        [("dedup", "awk '!s[$0]++'"), ("sort", "sort -s"), ("sort --numeric", "sort -s -n")]
    {
        folder.shell(&format!("\"$0\" {ours} in > out && LC_ALL=C {theirs} in | cmp - out")).ok();
    }
}
