//! Several files, folders and lists of vertices.

use std::fs;

use dynpipe_formats::ErrorKind::{Ambiguous, Io, Malformed, Mismatch};
use dynpipe_formats::{Error, Input, Options};

use crate::graph::{Graph, read_all};
use crate::support::{Outcome, gzip, read_with};

fn read_two(first: &str, second: &str, options: &Options) -> Result<Graph, Error> {
    read_all([Input::bytes("a", first.as_bytes()), Input::bytes("b", second.as_bytes())], options)
}

#[test]
fn each_file_is_detected_on_its_own() {
    let options = Options::default();
    let graph = read_two("to,from\n2,x", "p edge 3 1\ne 1 2\n", &options).is("x~2, 1~2");
    assert_eq!(graph.vertices, 4);
    let error = read_two("5 6\n6 7\n", "7 8\n9\n", &options).fails(Malformed, 2, "`9`");
    assert_eq!(error.file(), Some("b"));
}

#[test]
fn files_that_start_with_the_same_text_row_are_refused() {
    let read = |options| read_two("payer,shop\nal,bo\n", "payer,shop\ncy,di\n", &options);
    read(Options::default()).fails(Ambiguous, 1, "--header");
    read(Options::default().header(true)).is("al~bo, cy~di");
}

#[test]
fn files_must_agree_on_what_a_name_means() {
    let options = Options::default();
    read_two("% bip\n5 6\n", "5 6\n", &options).fails(Mismatch, None, "--bipartite");
    read_two("% bip\n5 6\n", "", &options).is("5~6'");
    read_two("*Vertices 2\n1 \"2\"\n", "1 2\n", &options).fails(Mismatch, None, "labels");
}

#[test]
fn a_folder_is_its_files_less_the_hidden_ones() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    fs::create_dir(folder.path().join("year=2031")).unwrap();
    write("part-1.csv.gz", &gzip(b"src,dst\n6,7\n"));
    write("part-0.csv", b"src,dst\n5,6\n");
    write("year=2031/part-0.csv", b"src,dst\n7,8\n");
    write("_SUCCESS", b"done");
    write(".part-0.csv.crc", b"\0\0\0");
    let options = Options::default();
    read_all([Input::path(folder.path())], &options).is("5~6, 6~7, 7~8");
    read_all([Input::path(folder.path().join("absent"))], &options).fails(Io, None, "absent");
}

#[test]
fn a_list_of_vertices_adds_those_without_edges() {
    let folder = tempfile::tempdir().unwrap();
    let with_list = |name, list| {
        let path = folder.path().join(name);
        fs::write(&path, list).unwrap();
        read_with("g", "5 6\n", &Options::default().vertices(path))
    };
    let graph = with_list("all.txt", "5\r\n\r\nLee, Al\r\n9").is("5~6, 5~5, Lee, Al~Lee, Al, 9~9");
    assert_eq!((graph.vertices, graph.report.edges_read), (4, 1));
    with_list("all.csv", "Id,Label\n9,Al\n").warns("5~6, 9~9", "as a header");
}
