//! Where a guess could be silently wrong, there is a refusal or a warning.

use dynpipe_formats::ErrorKind::Ambiguous;
use dynpipe_formats::{Column, Format, Options};

use crate::support::{Outcome, path, read, read_with};

#[test]
fn three_named_columns_need_a_known_pair() {
    for text in ["payer,shop,sum\nal,bo,5\n", "payer,shop,day\nal,bo,2031-05-06\n"] {
        read("g.csv", text).fails(Ambiguous, 1, "--columns");
    }
    read("g.csv", "id,valid_from,valid_to\n1,2,3\n").fails(Ambiguous, 1, "--columns");
}

#[test]
fn a_text_first_row_that_is_taken_as_data_gets_a_warning() {
    read("g.csv", "al,bo\nbo,cy\n").warns("al~bo, bo~cy", "--header");
    read("g.csv", "node1,node2\nnode2,node3\n").warns("node1~node2, node2~node3", "--header");
    read("g", "payer\tshop\nal\tbo\n").warns("payer~shop, al~bo", "--header");
    read("g", "My pals\na b\nb c\nc a\n").warns("My~pals, a~b, b~c, c~a", "--header");
    read("g", "al bo\nbo cy\n").is("al~bo, bo~cy");
    read_with("g.csv", "al,bo\n", &Options::default().header(false)).is("al~bo");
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
        read_with("g", text, &Options::default().format(Format::Edges)).unwrap();
    }
    read("g.sif", "al pp bo cy\ndi\n").is("al~bo, al~cy, di~di");
    let outer = Options::default().columns(Column::Number(1), Column::Number(3));
    read_with("g", "al -> bo\nbo -> cy\n", &outer).is("al~bo, bo~cy");
}

#[test]
fn a_first_row_that_counts_the_others_gets_a_warning() {
    let text = "9 3\n5 6\n6 7\n7 8\n";
    read("g", text).warns("9~3, 5~6, 6~7, 7~8", "pass --header --columns 1,2");
    let advised = Options::default().header(true).columns(Column::Number(1), Column::Number(2));
    read_with("g", text, &advised).is("5~6, 6~7, 7~8");
    read_with("g", "9 9 2\n5 6 1\n6 7 1\n", &advised).is("5~6, 6~7");
    read("g", "9 4\n5 6\n6 7\n7 8\n").is("9~4, 5~6, 6~7, 7~8");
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
        assert_eq!(read("-", &text).map(|graph| graph.edges), Ok(edges), "{text:?}");
    }
}

#[test]
fn columns_that_may_be_the_wrong_ones_get_a_warning() {
    read("g", "from to\n0 5 6\n1 6 7\n").warns("0~5, 1~6", "--columns 2,3");
    read("g.csv", "0,al,bo\n1,bo,cy\n").warns("0~al, 1~bo", "--columns");
    read("g", "Rome Oslo\nOslo La Paz\n").warns("Rome~Oslo, Oslo~La", "needs quotes");
}

#[test]
fn a_comment_that_may_be_a_row_gets_a_warning() {
    read("g.tsv", "#REF!\t5\n5\t6\n").warns("5~6", "as a comment");
    read("g", "5\t6\n#tag\t5\n").warns("5~6", "as a comment");
}

#[test]
fn fewer_rows_than_a_comment_states_get_a_warning() {
    for (top, line) in
        [("# Nodes: 3 Edges: 2\n", "line 1"), ("% sym unweighted\n% 2 3 3\n", "line 2")]
    {
        read("g", format!("{top}5 6\n")).warns("5~6", line);
        read("g", format!("{top}5 6\n6 7\n")).is("5~6, 6~7");
    }
}
