//! Edge lists, CSV and TSV.

use dynpipe_formats::{Column, ErrorKind, Format, Options};

use crate::support::{Outcome, read, read_with};

#[test]
fn extra_columns_are_ignored() {
    for extra in ["7", "0.5 1700000000", "{}", "{'weight': 2, 'kind': 'a,b'}", "# why", "5\" nail"]
    {
        read("g", format!("1 2 {extra}\n2 3 {extra}\n")).is("1~2, 2~3");
    }
    read("g", "al bo {}\nbo cy {'a': 1, 'b': 2}\n").is("al~bo, bo~cy");
    read("g", "al bo 0,5\nbo cy 2\n").is("al~bo, bo~cy");
    read("g.csv", "1;2;0,5\n2;3;1,5\n").is("1~2, 2~3");
    read("g", "1 2 0,5\n2 3 1,5\n").is("1~2, 2~3");
}

#[test]
fn comments_start_only_at_the_start_of_a_line() {
    read("g", "# top\n% more\nc# f#\n  # inside\nf# 5%\n%end").is("c#~f#, f#~5%");
}

#[test]
fn in_a_table_a_line_that_could_be_a_row_is_one() {
    read("g.csv", "# made by hand\nsrc,dst\n#rust,#go\n").is("#rust~#go");
    read("g.csv", "4,5\n# no\n").is("4~5");
}

#[test]
fn names_may_hold_other_delimiters() {
    read("g.tsv", "from\tto\nRio Branco\tLima, Peru\n").is("Rio Branco~Lima, Peru");
    read("g", "gi|7|a gi|8|b\ngi|8|b gi|9|c\n").is("gi|7|a~gi|8|b, gi|8|b~gi|9|c");
    read("g", "1\t2\n2 3\n  3 \t 4\n").is("1~2, 2~3, 3~4");
}

#[test]
fn quoted_fields_hold_delimiters_quotes_and_line_ends() {
    read("g.csv", "from,to\n\"Ng, A\",\"the \"\"Kid\"\"\"\n\"two\r\nlines\" , \"6\"\n6,5'2\"\n")
        .is("Ng, A~the \"Kid\", two\r\nlines~6, 6~5'2\"");
    read("g.tsv", "from\tto\n\"Doc\" Brown\tMarty\n").is("\"Doc\" Brown~Marty");
}

#[test]
fn a_backslash_escapes_only_on_request() {
    let text = "from,to\n\"a \\\"b\\\"\",c\\,d\n";
    read("g.csv", text).fails(ErrorKind::Malformed, 2, "--escape");
    read_with("g.csv", text, &Options::default().escape(b'\\')).is("a \"b\"~c,d");
}

#[test]
fn the_usual_column_names_are_found_in_any_case_order_and_position() {
    let pairs = "source/target From/To SRC/DST node1/node2 id_1/id_2 x_l/x_r :START_ID/:END_ID \
                 FromNodeId/ToNodeId src_ip/dst_ip unique_id_l/unique_id_r";
    for (source, target) in pairs.split(' ').filter_map(|pair| pair.split_once('/')) {
        read("g.csv", format!("{source},{target}\nal,bo\n")).is("al~bo");
        let graph = read("g", format!("kind,{target},note,{source}\nk,bo,n,al\n")).is("al~bo");
        assert_eq!(graph.report.files[0].columns, Some([4, 2]));
    }
}

#[test]
fn an_index_column_is_no_vertex() {
    for text in [
        ",payer,payee\n0,5,6\n1,6,7\n",
        ",0,1\n0,5,6\n1,6,7\n",
        "Unnamed: 0,p,q\n0,5,6\n1,6,7\n",
        "\"\",\"V1\",\"V2\"\n\"1\",5,6\n\"2\",6,7\n",
        "\"from\" \"to\"\n\"1\" 5 6\n\"2\" 6 7\n",
    ] {
        read("g", text).is("5~6, 6~7");
    }
}

#[test]
fn text_above_numbers_is_a_header() {
    read("g", "payer shop\n5 6\n").is("5~6");
    read("g.csv", "client,server\n10.0.0.1,10.0.0.2\n").is("10.0.0.1~10.0.0.2");
    read("g.csv", "source,target\n").is("");
}

#[test]
fn a_comment_may_name_the_columns() {
    read("g", "# time src dst\n1700 5 6\n").is("5~6");
}

#[test]
fn titles_counts_and_rules_are_skipped_with_a_warning() {
    read("g", "Roads of the north\n5 6\n6 7\n").warns("5~6, 6~7", "as a title");
    read("g", "Nodes: 3\n5 6\n6 7\n").warns("5~6, 6~7", "as a title");
    read("g", "2\n5 6\n6 7\n").warns("5~6, 6~7", "as a count");
    read("g.csv", "Calls in May,\n,\nfrom,to\nal,bo\n").warns("al~bo", "as a title");
    read("g.csv", "Calls\n# by day\n5,6\n6,7\n").warns("5~6, 6~7", "as a title");
    read("g.csv", "Calls,2031\nfrom,to\nal,bo\n").warns("al~bo", "as a title");
    read("g", "Loans\n% bip\n5 5\n").warns("5~5'", "as a title");
    read("g.csv", "from,to\n----,--\nal,bo\n").warns("al~bo", "as a rule");
    read("g.csv", "from,to\n5,6\nfrom,to\n6,7\n").warns("5~6, 6~7", "repeat of the header");
}

#[test]
fn options_override_detection() {
    let options = Options::default;
    read_with("g", "5:6\n", &options().delimiter(b':')).is("5~6");
    read_with("g.csv", "from,to\n5,6\n", &options().header(false)).is("from~to, 5~6");
    read_with("g.csv", "al,bo\ncy,di\n", &options().header(true)).is("cy~di");
    read_with("g.graph", "2 1\n1 2\n", &options().format(Format::Edges)).is("2~1, 1~2");
    let columns = options().columns("SHOP".parse().unwrap(), Column::Number(1));
    read_with("g.csv", "payer,day,shop\nal,mon,bo\n", &columns).is("bo~al");
    read_with("g.csv", "payer,day\nal,mon\n", &columns).fails(ErrorKind::Mismatch, 1, "`SHOP`");
    let wrong = read_with("g", "", &options().delimiter(b'"')).unwrap_err();
    assert_eq!(wrong.kind(), ErrorKind::Options);
}

#[test]
fn the_report_says_how_a_file_was_read() {
    let graph = read("g.csv", "sep=;\nkm;to;from\n9;al;bo\n").is("bo~al");
    assert_eq!(
        graph.report.files[0].to_string(),
        "g.csv: csv, semicolon-separated, columns 3 (from) and 2 (to), header row"
    );
}

#[test]
fn a_delimiter_may_be_two_colons() {
    read("g.dat", "1::2::5::978300760\n2::3::3::978302109\n").is("1~2, 2~3");
}

#[test]
fn the_keys_of_json_lines_are_columns() {
    let text = r#"{"to": "Zo\u00eb", "p": 0.9, "from": 18446744073709551617, "tags": ["x"]}
{"from": 7, "to": null}

{"p": 0.1, "to": "al", "from": "7"}"#;
    let graph = read("-", text).is("18446744073709551617~Zoë, 7~7, 7~al");
    assert_eq!((graph.report.files[0].format, graph.report.missing_ends), (Format::Jsonl, 1));
    let likely = read_with("g", text, &Options::default().set("where=p>0.5").unwrap());
    assert_eq!(likely.unwrap().proper_edges(), "18446744073709551617~Zoë");
    for (line, cause) in [
        ("{\"from\": 1,", "not one JSON"),
        ("{\"from\": 1, \"to\": [2]}", "a list"),
        ("{\"a\": 1}", "neither key"),
    ] {
        read("g", format!("{text}\n{line}")).fails(ErrorKind::Malformed, 5, cause);
    }
    read("g", r#"{"directed": false, "nodes": [], "links": []}"#).refuses("JSON");
}
