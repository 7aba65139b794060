//! The list of vertices, which is detected by its content.

use std::fs;

use dynpipe_formats::{Input, Options};

use crate::graph::read_all;
use crate::support::{Outcome, columns, gzip};

/// The names in a list that is saved under this name.
fn listed(name: &str, list: impl AsRef<[u8]>, options: Options) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), list).unwrap();
    let graph = read_all(None::<Input<'_>>, &options.vertices(folder.path().join(name))).unwrap();
    Vec::from_iter(graph.edges.iter().map(|edge| &edge[..edge.len() / 2])).join("/")
}

#[test]
fn a_table_gives_one_column_whatever_the_file_is_called() {
    for name in ["v.csv", "v.txt", "v"] {
        for list in [
            "id,name\n7,Al\n8,Bo\n",
            "7,Al\n8,Bo\n",
            "title;id\nAl;7\nBo;8\n",
            "sep=;\nid;name\n7;Al\n8;Bo\n",
            "All our users\n\nid,name\n7,Al\n8,Bo\n",
            "7\tAl\n8\tBo\n",
        ] {
            assert_eq!(listed(name, list, Options::default()), "7/8", "{name}: {list}");
            assert_eq!(listed(name, gzip(list.as_bytes()), Options::default()), "7/8");
        }
    }
}

#[test]
fn a_plain_list_keeps_its_lines_whole() {
    assert_eq!(listed("v.txt", "New York\nSan Jose\n", Options::default()), "New York/San Jose");
    assert_eq!(listed("v.txt", "Lee, Al\nWu, Bo\n", Options::default()), "Lee, Al/Wu, Bo");
    assert_eq!(listed("v", "gi|7|x\ngi|8|y\n", Options::default()), "gi|7|x/gi|8|y");
}

#[test]
fn the_column_may_be_chosen() {
    for column in ["Name", "2"] {
        let options = Options::default().vertex_column(column.parse().unwrap());
        assert_eq!(listed("v", "id,name\n7,Al\n8,Bo\n", options), "Al/Bo");
    }
}

#[test]
fn a_list_has_as_many_parts_as_the_graph() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("records.csv");
    fs::write(&list, "id,table\n1,crm\n2,crm\n").unwrap();
    let options = columns("t+i", "u+j").vertices(list);
    let read =
        |options: &Options| read_all([Input::bytes("g", b"t,i,u,j\ncrm,1,shop,2\n")], options);
    assert!(read(&options).unwrap_err().to_string().contains("--vertex-column A+B"));
    assert_eq!(read(&options.vertex_column("table+id".parse().unwrap())).unwrap().vertices, 3);
}

#[test]
fn the_graph_shows_the_column_and_the_side_or_else_they_are_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let read = |list: &str, options: Options| {
        fs::write(folder.path().join("v.csv"), list).unwrap();
        read_all(
            [Input::bytes("g", b"from,to\nr1,r2\n")],
            &options.vertices(folder.path().join("v.csv")),
        )
    };
    read("name,rec_id\nAl,r1\nBo,r3\n", Options::default()).is("r1~r2, r1~r1, r3~r3");
    read("name,rec_id\nAl,r4\n", Options::default()).refuses("--vertex-column 2");
    read("customer,city\nr1,Ulm\nr3,Bonn\n", Options::default())
        .refuses("--vertex-column customer");
    read("r2\nr3\n", Options::default().bipartite(true)).is("r1~r2', r2'~r2', r3'~r3'");
    read("r3\n", Options::default().bipartite(true)).refuses("--vertex-side left");
}
