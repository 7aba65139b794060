//! Where a guess could be silently wrong, there is a refusal, and each of its remedies gives its reading.

use dynpipe_formats::ErrorKind::Ambiguous;
use dynpipe_formats::{Column, Format, Options};

use crate::support::{Outcome, asks, conditions, exact, path, read, read_with};

#[test]
fn three_named_columns_need_a_known_pair() {
    for text in ["payer,shop,sum\nal,bo,5\n", "payer,shop,day\nal,bo,2031-05-06\n"] {
        read("g.csv", text).fails(Ambiguous, 1, "--columns");
    }
    read("g.csv", "id,valid_from,valid_to\n1,2,3\n").fails(Ambiguous, 1, "--columns");
}

#[test]
fn integer_rows_of_varying_width_are_refused() {
    read("g", "0 1 2\n1 2\n").fails(Ambiguous, 2, "--format");
    let deep = path(9000) + "5 6 7\n";
    read_with("g", deep, &Options::default().skip_bad_lines(true))
        .fails(Ambiguous, 9001, "--format");
    read_with("g", "0 1 2\n1 2\n", &Options::default().format(Format::Edges)).is("0~1, 1~2");
}

#[test]
fn unannounced_metis_is_refused_even_if_its_rows_are_even() {
    let ring = |len: u32| {
        let rows =
            (0..len).map(|at| format!("{} {}\n", (at + len - 1) % len + 1, (at + 1) % len + 1));
        format!("{len} {len}\n{}", rows.collect::<String>())
    };
    for text in [ring(5), ring(9000), "3 1\n2\n1\n\n".into(), "2 1 1\n2 9\n1 9\n".into()] {
        read("-", &text).fails(Ambiguous, 1, "--format metis");
        assert_eq!(read("g.graph", &text).unwrap().report.files[0].format, Format::Metis);
    }
    read("-", "1 0\n").is("1~0");
}

#[test]
fn an_edge_list_may_have_the_extension_of_metis() {
    read("g.graph", "0 1\n1 2\n").is("0~1, 1~2");
}

#[test]
fn other_ways_to_write_a_graph_are_refused() {
    for (text, cause) in [
        ("5: 6 7\n6: 5\n", "adjacency list"),
        ("5\t6,7\n6\t5,7\n7\t5\n", "adjacency list"),
        ("0 1 0\n1 0 1\n0 1 0\n", "adjacency matrix"),
        ("0,4,0,2\n4,0,3,0\n0,3,0,0\n2,0,0,0\n", "adjacency matrix"),
        ("(5, 6)\n(6, 7)\n", "tuple"),
        ("5,6 0.5\n6,7 1.5\n", "two delimiters"),
        ("e 5 6\ne 6 7\n", "--columns 2,3"),
        ("al -> bo\nbo -> cy\n", "--columns 1,3"),
    ] {
        let error = read("g", text).fails(Ambiguous, 1, cause);
        assert!(!error.to_string().contains("--format edges"), "that would give a wrong graph");
        read_with("g", text, &exact().format(Format::Edges)).unwrap();
    }
    read("g.sif", "al pp bo cy\ndi\n").is("al~bo, al~cy, di~di");
    let outer = Options::default().columns(Column::Number(1), Column::Number(3));
    read_with("g", "al -> bo\nbo -> cy\n", &outer).is("al~bo, bo~cy");
}

#[test]
fn small_edge_lists_are_not_mistaken_for_something_else() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let (ids, delimiter) = (rng.u8(3..6), [" ", "\t", ","][rng.usize(..3)]);
        let weight = if rng.bool() { format!("{delimiter}1") } else { String::new() };
        let edges: Vec<_> = (0..rng.u8(1..6))
            .map(|_| (rng.u8(..ids), rng.u8(1..ids)))
            .map(|(from, step)| format!("{}~{}", from + 1, (from + step) % ids + 1))
            .collect();
        let text: String =
            edges.iter().map(|edge| edge.replace('~', delimiter) + &weight + "\n").collect();
        match read("-", &text) {
            // As `4 3` does above three rows.
            Err(error) => {
                assert!(error.to_string().contains("counts the rows"), "{text:?}: {error}")
            }
            Ok(graph) => assert_eq!(graph.edges, edges),
        }
    }
}

#[test]
fn an_unknown_first_row_is_data_only_if_it_recurs_or_looks_like_the_others() {
    for (name, text) in [
        ("g.csv", "al,bo\nbo,cy\n"),
        ("g.csv", "node1,node2\nnode2,node3\n"),
        ("g.csv", "u17,u90\nu3,u4\n"),
        ("g.csv", "al@x.org,bo@y.org\ncy@x.org,di@y.org\n"),
        ("g.csv", "OSL,BGO\nTRD,SVG\nTOS,BOO\nAES,KRS\n"),
        ("g", "al bo\ncy di\n"),
    ] {
        read(name, text).is(&text.trim().replace([',', ' '], "~").replace('\n', ", "));
    }
    asks(
        "g.csv",
        "mentor,student\nal,bo\n",
        "header or an edge",
        &["al~bo", "mentor~student, al~bo"],
    );
    asks("g", "payer\tshop\nal\tbo\n", "header", &["al~bo"]);
    asks("g", "bait prey\nTP53 MDM2\n", "header", &["TP53~MDM2"]);
    asks("g.csv", "who1,who2\nu3,u4\n", "header", &["u3~u4"]);
    let far = format!("al,bo\n{}bo,cy\n", "di,ed\n".repeat(20_000));
    assert_eq!(read("g.csv", far).unwrap().vertices, 5);
}

#[test]
fn a_first_row_that_counts_the_others_is_refused() {
    asks("g", "9 3\n5 6\n6 7\n7 8\n", "counts the rows", &["5~6, 6~7, 7~8", "9~3, 5~6, 6~7, 7~8"]);
    asks("g", "9 9 2\n5 6 1\n6 7 1\n", "counts the rows", &["5~6, 6~7"]);
    read("g", "9 4\n5 6\n6 7\n7 8\n").is("9~4, 5~6, 6~7, 7~8");
    read("g", "3 2\n2 1\n1 3\n").is("3~2, 2~1, 1~3");
}

#[test]
fn the_first_two_columns_need_one_type_and_no_likelier_pair() {
    for first in [
        ["1900000017", "1900000040"],
        ["2031-05-06", "2031-05-07"],
        ["10:00:01", "10:00:07"],
        ["41", "42"],
        ["0.5", "0.25"],
        ["call", "mail"],
    ] {
        let text = format!("{} al bo\n{} bo cy\n", first[0], first[1]);
        asks("g", &text, "--columns 2,3", &["al~bo, bo~cy"]);
    }
    asks("g", "20 5 6\n20 6 7\n40 7 5\n", "likelier", &["5~6, 6~7, 7~5", "20~5, 20~6, 40~7"]);
    asks("g", "al likes bo\ncy likes di\n", "same in every row", &["al~bo, cy~di"]);
    asks("g", "from to\n0 5 6\n1 6 7\n", "one field more", &["5~6, 6~7", "0~5, 1~6"]);
    for text in ["5 6 1900000017\n6 7 1900000040\n", "5 6 7\n6 7 5\n", "5 6 al bo\n6 7 bo cy\n"] {
        read("g", text).is("5~6, 6~7");
    }
    let shown = read("g", "7 al bo\n8 bo cy\n").unwrap_err().to_string();
    assert!(shown.ends_with("\n  1 | 2  | 3\n  7 | al | bo\n  8 | bo | cy"), "{shown}");
}

#[test]
fn names_on_rows_of_varying_width_are_refused() {
    asks("g", "al bo cy\ndi ed\n", "needs quotes", &["al~bo, al~cy, di~ed", "al~bo, di~ed"]);
    read("g", format!("{}Oslo La Paz\n", "Rome Oslo\nOslo Bern\n".repeat(9000))).fails(
        Ambiguous,
        18_001,
        "needs quotes",
    );
    read("g", "al bo 0.5\nbo cy\ncy di # why\n").is("al~bo, bo~cy, cy~di");
}

#[test]
fn a_comment_that_could_be_a_row_is_refused() {
    asks("g", "al bo\n#tag al\n", "comment or a row", &["al~bo", "al~bo, #tag~al"]);
    asks("g", "#tag al\nal bo\n", "comment or a row", &["al~bo", "#tag~al, al~bo"]);
    read("g", "#made today\nal bo\n# not this\n#nor this one\nbo cy\n").is("al~bo, bo~cy");
    read("g", "5 6\n#6 7\n").is("5~6");
    read("g.tsv", "5\t6\n#N/A\t7\n").is("5~6, 7~7");
}

#[test]
fn fewer_rows_than_a_comment_states_are_refused() {
    for top in ["# Nodes: 3 Edges: 2\n", "% sym unweighted\n% 2 3 3\n"] {
        asks("g", &format!("{top}5 6\n"), "comment states", &["5~6"]);
        read("g", format!("{top}5 6\n6 7\n")).is("5~6, 6~7");
    }
}

#[test]
fn tables_that_are_no_edge_lists_are_refused() {
    asks("g.csv", "from,to\nal,bo;cy\nbo,di\n", "list of vertices", &["al~bo;cy, bo~di"]);
    read("g.csv", "0,1,2,3,5\n1,2,0,4,6\n").refuses("transpose");
    read("g", "# al\nbo 1.5\n# cy\ndi 2\n").refuses("lgl");
    read("g", "al 1\nbo {}\nbo 0\n").refuses("multiline");
    read("g.csv", "kind,from,to\nadd,al,bo\ndelete,al,bo\n").refuses("`dynpipe watch`");
    read("g.csv", "from,to,is_deleted\nal,bo,false\nal,bo,true\n").refuses("`dynpipe watch`");
    read("g.csv", "from,to,is_deleted\nal,bo,0.0\nal,bo,1.0\n").refuses("`dynpipe watch`");
}

#[test]
fn sorted_lists_with_whole_weights_need_no_flag() {
    let mut random = fastrand::Rng::with_seed(4);
    for (vertices, edges, weights) in
        [(100, 300, 100), (50, 500, 100), (200, 2000, 255), (20, 30, 20), (9000, 9000, 9000)]
            .repeat(20)
    {
        let mut pairs = Vec::from_iter(
            (0..edges)
                .map(|_| random.u32(1..vertices))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|b| (random.u32(..b), b)),
        );
        pairs.sort_unstable();
        let text = String::from_iter(
            pairs.iter().map(|(a, b)| format!("{a} {b} {}\n", random.u32(1..=weights))),
        );
        assert_eq!(read("g", text).unwrap().edges.len(), edges);
    }
}

#[test]
fn more_headers_and_footers_are_no_rows() {
    asks("g.csv", "0,1\nal,bo\nbo,cy\n", "header", &["al~bo, bo~cy"]);
    asks("g.csv", "ipv4,gateway\neth0,eth1\n", "header", &["eth0~eth1"]);
    asks("g", "4 2\n1 2 5\n2 3 1\n", "counts the rows", &["1~2, 2~3"]);
    asks(
        "g",
        "20 1157 1232\n20 1190 1191\n40 1101 1108\n",
        "likelier",
        &["1157~1232, 1190~1191, 1101~1108"],
    );
    asks("g", "1700000000 1 2\n1700000060 3 4\n", "time", &["1~2, 3~4"]);
    read("g.csv", "from,to\nSender name,Receiver name\nal,bo\n").refuses("second header");
    read("g.csv", "from,to,km\nal,bo,1\nTotal,,1\n").refuses("footer");
}

#[test]
fn only_a_column_of_operations_deletes() {
    for (column, usual, last) in [
        ("op", "add", "rm"),
        ("status", "active", "deleted"),
        ("status", "active", "unfollow"),
        ("kind", "model", "RETRACT"),
        ("state", "up", "Disconnect"),
        ("event_type", "edge_added", "edge_removed"),
        ("what", "insert", "delete"),
    ] {
        for rows in [2, 300] {
            let text = format!(
                "from,to,{column}\n{}1,2,{last}\n1,2,{usual}\n",
                format!("1,2,{usual}\n").repeat(rows)
            );
            read("g.csv", text).refuses("`dynpipe watch`");
        }
    }
    read("g.csv", "from,to,state\n1,2,Ohio\n2,3,Del.\n3,4,drop_off\n").is("1~2, 2~3, 3~4");
    read("g.csv", "from,to,subject\n1,2,hi\n2,3,Delete\n3,4,lunch\n").is("1~2, 2~3, 3~4");
}

#[test]
fn the_time_of_a_log_is_no_vertex() {
    let text = "2031-01-01 10:00:01 11 12\n2031-01-01 10:00:07 12 13\n";
    asks("g.log", text, "looks like a time", &["11~12, 12~13"]);
    let text = "2031-01-01 10:00:01,123 INFO ann bo\n2031-01-01 10:00:07,456 INFO bo cy\n";
    read("g.log", text).fails(Ambiguous, 1, "--delimiter space");
}

#[test]
fn a_mark_that_stands_only_in_quotes_is_no_delimiter() {
    let edges = "Smith, J.~Lee, K., Lee, K.~Wu, X.";
    let rows = ["\"Smith, J.\" \"Lee, K.\" 1.5", "\"Lee, K.\" \"Wu, X.\" 2"];
    read("g.txt", format!("source target weight\n{}\n{}\n", rows[0], rows[1])).is(edges);
    read("g.txt", format!("\"from\" \"to\" \"weight\"\n\"1\" {}\n\"2\" {}\n", rows[0], rows[1]))
        .is(edges);
    read("g.txt", "from,to\n5\" disk,3\" disk\n").is("5\" disk~3\" disk");
}

#[test]
fn names_are_not_split_where_the_header_is_not() {
    let text = " source  target  weight\nAnn Lee  Bo Kim     1.5\n Bo Kim  Cy Roy     2.5\n";
    read("g.txt", text).fails(Ambiguous, 1, "more words than the header");
    let text = "source target\nLee, A.  Kim, B.\nKim, B.  Roy, C.\nRoy, C.  Lee, A.\n";
    read("g.txt", text).fails(Ambiguous, 1, "a header with blanks");
    read("g.txt", "source target\nann bo 1.5\nbo cy 2\n").is("ann~bo, bo~cy");
}

#[test]
fn another_header_is_refused_on_any_line() {
    for rows in [2, 300] {
        for (top, stem, stray) in [
            ("source,target,kind\n", "u", "Source,Target,Kind"),
            ("source,target,kind\n", "u", "from,to,kind"),
            ("source,target,kind\n", "u", "kind,source,target"),
            ("source,target,kind\n", "", "source,kind,target"),
            ("", "u", "source,target,kind"),
        ] {
            let row = |at| format!("{stem}{at},{stem}{},call\n", at + 1);
            let text = format!("{top}{}{stray}\n{}", String::from_iter((0..rows).map(row)), row(7));
            let line = (rows + 1 + top.lines().count()) as u64;
            let options = Options::default().skip_bad_lines(true);
            read_with("g.csv", &text, &options).fails(Ambiguous, line, "another header");
            assert!(read_with("g.csv", &text, &exact()).is_ok());
        }
    }
    read("g.csv", "source,target\nsource,ann\nann,to\n").is("source~ann, ann~to");
    read_with(
        "g.csv",
        ",0,1,weight\n0,0,1,2\n",
        &Options::default().set("columns=2,3").unwrap().header(true).weighted(true),
    )
    .is("0~1");
}

#[test]
fn a_footer_among_names_is_no_row() {
    for footer in ["(2 rows affected)", "(2 rows)", "2 rows selected."] {
        let text = format!("source target weight\nu1 u2 1\nu2 u3 2\n{footer}\n");
        assert_eq!(read("g.txt", text).unwrap_err().line(), Some(4), "{footer}");
    }
    read("g.csv", "Source,Target,Weight\na,b,1\na Total,,1\n").refuses("looks like a footer");
    for footer in [
        "Summe;;3",
        "ann Ergebnis;;3",
        "Total amount;;3",
        "Total général;;3,00 €",
        ";Итого:;3",
        "合計;;3",
    ] {
        let text = format!("Source;Target;Weight\nann;bo;1\nbo;cy;2\n{footer}\n");
        assert_eq!(read("g.csv", text).refuses("looks like a footer").line(), Some(4));
    }
    read("g.csv", "Source,Target,Weight\nsum,total,1\nsumme,,\nSuma Rao,,5\n")
        .is("sum~total, summe~summe, Suma Rao~Suma Rao");
    read("g.csv", "Source,Target\nElf Total,rows\n").is("Elf Total~rows");
}

#[test]
fn the_numbers_that_pandas_gives_its_columns_may_be_a_header() {
    asks("g.csv", "0,1\n101,102\n102,103\n", "could be a header", &["101~102, 102~103"]);
    asks("g.csv", "0,1,2\n3,4,0.5\n4,5,1.5\n", "could be a header", &["3~4, 4~5"]);
    read("g.csv", "0,1\n2,3\n4,5\n").is("0~1, 2~3, 4~5");
}

#[test]
fn keys_and_marks_beside_the_names_are_refused() {
    asks("g", "ann: bo\nbo: cy\n", "adjacency list", &["ann~bo, bo~cy"]);
    for text in ["src=10.0.0.1 dst=10.0.0.2\n", "1 2;\n2 3;\n", "a1,a2;\na2,a3;\n"] {
        read("g", text).fails(Ambiguous, 1, "beside its names");
    }
    read("g", "cn=a1 cn=a2\n").is("cn=a1~cn=a2");
    read("g", "# A tibble: 1 × 2\n  from  to\n  <chr> <chr>\n1 a     b\n")
        .refuses("a printed tibble");
}

#[test]
fn a_known_pair_of_two_types_does_not_win_over_another() {
    read("g.csv", "source,user_a,user_b,target\nweb,1,2,0\napp,2,3,1\n").fails(
        Ambiguous,
        1,
        "--columns",
    );
}

#[test]
fn a_delete_is_seen_under_a_late_key_or_a_longer_name() {
    let rows = "{\"src\":\"a\",\"dst\":\"b\"}\n".repeat(300);
    let late = |member| format!("{rows}{{\"src\":\"a\",\"dst\":\"b\",{member}}}\n");
    for member in ["\"op\":\"delete\"", "\"_fivetran_deleted\":true", "\"status\":\"removed\""] {
        assert_eq!(read("g.jsonl", late(member)).refuses("deletes an edge").line(), Some(301));
    }
    assert!(read("g.jsonl", late("\"note\":\"delete\"")).is_ok());
    read("g.csv", "source,target,_fivetran_deleted\na,b,false\nb,c,true\n")
        .refuses("deletes an edge");
    read("g.csv", "source,target,author_deleted\na,b,true\n").is("a~b");
    read("g.csv", "source,target,lines_deleted\na,b,1\nb,c,7\n").is("a~b, b~c");
}

#[test]
fn an_idle_column_does_not_hide_the_one_that_deletes() {
    for (names, idle, [adds, deletes]) in [
        ("status,op", "ok", ["insert", "delete"]),
        ("action,op", "follow", ["c", "d"]),
        ("op,is_deleted", "u", ["false", "true"]),
        ("type,status", "call", ["ok", "removed"]),
        ("op,deleted_at", "u", ["", "2031-01-02"]),
        ("_fivetran_deleted,is_deleted", "false", ["false", "true"]),
    ] {
        for rows in [1, 300] {
            let above = format!("1,2,{idle},{adds}\n").repeat(rows);
            read("g.csv", format!("source,target,{names}\n{above}1,2,{idle},{deletes}\n"))
                .refuses("deletes an edge");
        }
    }
}

#[test]
fn a_time_of_deletion_deletes_unless_it_stands_for_none() {
    let table = |time| format!("source,target,deleted_at\na,b,\nb,c,{time}\n");
    for time in [
        "2031-01-02 10:00:00.0001",
        "02/01/2031",
        "01/02/31 10:00 +0100",
        "20310102T103000-0500",
        "1930000000",
        "1930000000.1970",
    ] {
        read("g.csv", table(time)).refuses("deletes an edge");
        read_with("g.csv", table(time), &conditions(&["deleted_at="])).is("a~b, b~b, c~c");
    }
    for none in [
        "NULL",
        "NaT",
        "0",
        "-1",
        "0000-00-00 00:00:00",
        "1970-01-01T00:00Z",
        "12/31/9999",
        "99991231",
        "00010101",
        "1900-01-01 00:00:00.2000",
        "253402300799",
        "-62135596800",
        "1899-12-30",
        "Thu Jan 01 00:00:00 UTC 1970",
    ] {
        read("g.csv", table(none)).is("a~b, b~c");
    }
}

#[test]
fn rows_that_only_resemble_a_stray_line_are_read() {
    read("g.csv", "source,target,weight\nthe,cat,3\nfrom,to,7\n").is("the~cat, from~to");
    read("g.tsv", "source\ttarget\na\tcat\n1\trow\n").is("a~cat, 1~row");
    read("g", "source target\n1,2\n2,3\n").warns("1~2, 2~3", "title");
    read("g", "src dst time\nann bo 2031-01-01 10:00:00\n").is("ann~bo");
    asks("g", "INFO: ann bo\nINFO: bo cy\nINFO: di ed\n", "may not be", &["ann~bo, bo~cy, di~ed"]);
}
