//! Files that a plain reading of two columns would get wrong.

use dynpipe_formats::ErrorKind::{Ambiguous, Mismatch};
use dynpipe_formats::{Format, Input, Options};

use crate::graph::read_all;
use crate::support::{Outcome, asks, read, read_with};

#[test]
fn a_delimiter_inside_ids_does_not_win() {
    let edges = "gi|7|x~gi|8|y, gi|8|y~gi|9|z";
    for delimiter in ["\t", " ", ",", ";"] {
        let text = "gi|7|x gi|8|y 99.5\ngi|8|y gi|9|z 80.1\n".replace(' ', delimiter);
        read_with("hits", text, &Options::default().header(false)).is(edges);
    }
    read("g.tsv", "from\tto\nLee, Al\tWu, Bo\n").is("Lee, Al~Wu, Bo");
    read("g.txt", "from|to\nNew York|San Jose\n").is("New York~San Jose");
}

#[test]
fn a_comment_may_name_the_columns() {
    read("g", "#flow\tsrc\tdst\n71\tal\tbo\n85\tbo\tcy\n").is("al~bo, bo~cy");
    read("g", "# made today\n# id,source,target\n# all rows\n9,1,2\n4,2,3\n").is("1~2, 2~3");
    read("g", "#Fields: date src dst\n#end\n2031-05-06 al bo\n").is("al~bo");
    read("g", "# two cities a line\n5 6 1 1\n6 7 1 1\n").is("5~6, 6~7");
}

#[test]
fn a_header_that_is_one_field_short_stands_over_row_names() {
    read("g", "\"from\" \"to\"\n\"1\" 5 6\n\"2\" 6 7\n").is("5~6, 6~7");
    read("g", "from\tto\n3\tal\tbo\n8\tbo\tcy\n").is("al~bo, bo~cy");
    read("g", "from to\n5 6 0.5\n6 7 0.25\n7 5 0.5\n").is("5~6, 6~7, 7~5");
}

#[test]
fn ids_of_two_tables_are_kept_apart_or_refused() {
    read("g.csv", ":START_ID(Person),:END_ID(Film)\n1,1\n").is("1~1'");
    read("g.csv", ":START_ID(Person),:END_ID(Person)\n1,2\n").is("1~2");
    for header in ["user_id,movie_id", "customer,product", "user_id,recipe_id", "buyer,item"] {
        asks("g.csv", &format!("{header}\n1,2\n2,3\n"), "two tables", &["1~2', 2~3'", "1~2, 2~3"]);
    }
    read("g.csv", "customer,product\n1,20\n2,30\n").is("1~20, 2~30");
    read("g.csv", "dataset_l,id_l,dataset_r,id_r\nx,1,y,1\n").is("x+1~y+1");
    read("g.csv", "user_id,friend_id\n1,2\n2,3\n").is("1~2, 2~3");
    asks("g.csv", "db_l,id_l,db_r,id_r\nx,1,y,1\n", "db_l+id_l,db_r+id_r", &["x+1~y+1", "1~1"]);
    read("g.csv", "db_l,id_l,db_r,id_r\nx,1,y,2\n").is("1~2");

    let files = [":START_ID(A),:END_ID(B)\n1,2\n", ":START_ID(A),:END_ID(C)\n1,2\n"];
    let inputs = files.map(|text| Input::bytes("g.csv", text.as_bytes()));
    read_all(inputs, &Options::default()).fails(Mismatch, None, "id spaces");
}

#[test]
fn further_targets_are_never_dropped_in_silence() {
    let text = "al bo cy\nbo cy\ndi\n";
    read("g", "al bo cy\nbo cy\n").fails(Ambiguous, 1, "--format adjlist");
    read("g.adjlist", text).is("al~bo, al~cy, bo~cy, di~di");
    read_with("g", "1: 2, 3\n2: 3\n", &Options::default().format(Format::Adjlist))
        .is("1~2, 1~3, 2~3");
}

#[test]
fn a_declared_null_is_no_vertex_of_an_adjacency_list() {
    let text = "al NULL bo\ncy NULL\nNULL di\nNULL\n";
    let options = Options::default().null("NULL");
    let graph = read_with("g.adjlist", text, &options).is("al~al, al~bo, cy~cy, di~di");
    assert_eq!(graph.report.missing_ends, 3);
    read_with("g.adjlist", text, &Options::default()).refuses("--null 'NULL'");
}

#[test]
fn a_matrix_may_name_its_rows_and_columns() {
    let matrix = Options::default().format(Format::Matrix);
    assert_eq!(read_with("g", "0 1 0\n1 0 0\n0 0 0\n", &matrix).unwrap().vertices, 3);
    let graph = read_with("g", ",al,bo,cy\nal,0,2.5,0\nbo,0,0,\ncy,0,0,0\n", &matrix).unwrap();
    assert!(graph.vertices == 3 && graph.edges.contains(&"al~bo".into()), "{graph:?}");
    read_with("g", "0 1 0\n1 0 0\n", &matrix).fails(Mismatch, 2, "truncated");
}

#[test]
fn formats_are_read_as_their_specifications_say() {
    assert_eq!(read("g.gr", "c a path\np td 4 2\n1 2\nc more\n2 3\n").is("1~2, 2~3").vertices, 4);
    assert_eq!(read("g.gr", "p ocr 2 3 2\n1 3\n2 5\n").is("1~3, 2~5").vertices, 5);
    let project = "*Vector v\n*Vertices 2\n0.5\n1\n*Network n\n*Vertices 3\n*Arcslist\n1 -2 3\n";
    read("g.paj", project).is("1~2, 1~3");
    let error = read("out.g", "% asym dynamic\n1 2 +1 10\n1 2 -1 11\n").unwrap_err();
    assert!(error.line() == Some(3) && error.to_string().contains("watch"), "{error}");
}

#[test]
fn zstd_may_have_a_long_window() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(28).unwrap();
    std::io::Write::write_all(&mut encoder, b"5 6\n").unwrap();
    read("g", encoder.finish().unwrap()).is("5~6");
}
