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
    let graph = with_list("all.txt", "5\r\n\r\n7\r\n9").is("5~6, 5~5, 7~7, 9~9");
    assert_eq!((graph.vertices, graph.report.edges_read), (4, 1));
    with_list("all.csv", "Id,Label\n9,Al\n").is("5~6, 9~9");
}

#[test]
fn parts_are_matched_by_the_names_of_their_columns() {
    let options = Options::default().bipartite(true);
    read_two("user,device\n1,2\n", "device,user,at\n4,3,9\n", &options).is("1~2', 3~4'");
    let by_number = options.set("columns=1,2").unwrap();
    read_two("user,device\n1,2\n", "device,user\n4,3\n", &by_number).refuses("another order");
}

#[test]
fn the_parts_of_a_split_file_add_up_to_its_stated_count() {
    read_two("# Nodes: 4 Edges: 3\n1 2\n", "2 3\n3 4\n", &Options::default()).is("1~2, 2~3, 3~4");
    read_two("# Nodes: 4 Edges: 3\n1 2\n", "2 3\n", &Options::default()).refuses("--partial");
}

#[test]
fn the_names_of_folders_are_columns_and_a_log_is_not_ignored() {
    let folder = tempfile::tempdir().unwrap();
    for (part, text) in [("_day=5/src=a%2Fb", "dst\nc\nd\n"), ("_day=6/src=c", "dst\nd\n")] {
        fs::create_dir_all(folder.path().join(part)).unwrap();
        fs::write(
            folder.path().join(part).join("0.jsonl"),
            text.lines().skip(1).map(|it| format!("{{\"dst\":\"{it}\"}}\n")).collect::<String>(),
        )
        .unwrap();
    }
    let read = |options| read_all([Input::path(folder.path())], &options);
    read(Options::default()).is("a/b~c, a/b~d, c~d");
    assert_eq!(
        read(Options::default().set("where=_day>5").unwrap()).unwrap().proper_edges(),
        "c~d"
    );
    fs::create_dir(folder.path().join("_delta_log")).unwrap();
    read(Options::default()).refuses("Delta");
}

#[test]
fn a_file_that_is_truncated_while_it_is_read_is_an_error() {
    for is_deferred in [false, true] {
        let (file, options) = (tempfile::NamedTempFile::new().unwrap(), Options::default());
        fs::write(&file, "1 2\n".repeat(200_000)).unwrap();
        let reader = dynpipe_formats::Reader::new([Input::path(&file)], &options).unwrap();
        let reader = if is_deferred { reader.read_while_parsing() } else { reader };
        file.as_file().set_len(400_000).unwrap();
        crate::graph::read_with(reader, &options).refuses("truncated");
    }
}

#[test]
fn a_truncated_file_is_an_error_behind_a_descriptor_too() {
    let (file, options) = (tempfile::NamedTempFile::new().unwrap(), Options::default());
    fs::write(&file, "1 2\n".repeat(100)).unwrap();
    let input = Input::reader("g", dynpipe_formats::Pipe::new(file.reopen().unwrap()).unwrap());
    file.as_file().set_len(200).unwrap();
    let reader = dynpipe_formats::Reader::new([input], &options).unwrap();
    crate::graph::read_with(reader, &options).refuses("truncated");
}
