//! Tables that the crate writes.

use dynpipe_formats::write::{Field, Table, TableFormat};
use dynpipe_formats::{Block, ErrorKind, Input, Numbering, Options, Reader};

use crate::support::{columns, read_with};

const AWKWARD: &str = "from,to\n7,007\n\"a,\"\"b\"\"\",\"#c\"\n\" d\",\"e\nf\"\n\"g\th\",Zoë\n";

/// The edges of a table, written with these columns in the format of `name`.
fn rewrite(text: &str, options: &Options, name: &str) -> Vec<u8> {
    let mut reader = Reader::new([Input::bytes("g.csv", text.as_bytes())], options).unwrap();
    let (mut numbering, mut block, mut edges) = (Numbering::new(options), Block::default(), vec![]);
    while reader.read(&mut block).unwrap() {
        numbering.number(&mut block).unwrap();
        edges.extend_from_slice(block.edges());
    }
    let ((names, _), mut file, mut rows) = (numbering.finish().unwrap(), Vec::new(), Vec::new());
    let mut table = Table::new(&mut file, TableFormat::of_name(name).unwrap());
    let fields = [Field::Name("source"), Field::Name("target"), Field::Count("row")];
    let format = table.begin(&fields, names.naming()).unwrap();
    for ([a, b], index) in edges.into_iter().zip(0..) {
        format.row(&mut rows).name(names.name(a)).name(names.name(b)).count(index).end();
    }
    table.write(&rows).and_then(|()| table.end()).unwrap();
    drop(table);
    file
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut names = vec!["t", "t.csv", "t.CSV.GZ", "t.tsv.zst", "t.gz"];
    names.extend(cfg!(feature = "parquet").then_some("t.parquet"));
    let options = Options::default().exact_names(true);
    for text in [AWKWARD, "from,to\n1,18446744073709551615\n", "from,to\n1,2\n", "from,to\n"] {
        let expected = read_with("g.csv", text, &options).unwrap().edges;
        for name in &names {
            let file = rewrite(text, &options, name);
            assert_eq!(file.starts_with(b"source"), ["t", "t.csv"].contains(name), "{name}");
            assert_eq!(read_with(name, file, &options).unwrap().edges, expected, "{name}");
        }
    }
}

#[test]
fn json_has_numbers_only_where_every_name_is_a_safe_one() {
    let json = |text| {
        String::from_utf8(rewrite(text, &Options::default().exact_names(true), "t.jsonl")).unwrap()
    };
    assert_eq!(json("1,2\n"), "{\"source\":1,\"target\":2,\"row\":0}\n");
    assert!(
        json("1,9007199254740993\n").starts_with(r#"{"source":"1","target":"9007199254740993""#)
    );
    assert!(json(AWKWARD).contains(r##"{"source":"a,\"b\"","target":"#c","row":1}"##));
    assert_eq!(json(AWKWARD).lines().count(), 4);
}

#[test]
fn each_part_of_a_name_gets_a_column() {
    let file = rewrite("t,i,u,j\ncrm,1,shop,2\n", &columns("t+i", "u+j"), "t.csv");
    assert_eq!(file, b"source_1,source_2,target_1,target_2,row\ncrm,1,shop,2,0\n");
}

#[test]
fn a_format_that_cannot_be_written_is_refused() {
    for name in ["t.xlsx", "t.csv.bz2", "t.parquet.gz", "t.json", "t.GraphML", "t.csv.zip"] {
        assert_eq!(TableFormat::of_name(name).unwrap_err().kind(), ErrorKind::Options, "{name}");
    }
    assert_eq!(TableFormat::of_name("runs.zip/labels.v2"), Ok(TableFormat::default()));
}
