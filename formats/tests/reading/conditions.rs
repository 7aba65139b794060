//! Rows that must pass conditions, and ends that several columns name.

use dynpipe_formats::ErrorKind::{Malformed, Mismatch};
use dynpipe_formats::{Condition, ErrorKind};

use crate::support::{Outcome, columns, conditions, read_with};

const PAIRS: &str = "from,to,score,kind\nal,bo,0.9,call\nbo,cy,0.50,mail\ncy,di,1e0,7\n";

#[test]
fn a_row_that_fails_gives_only_its_vertices() {
    for (tests, edges) in [
        (&["score>=0.9"][..], "al~bo, cy~di"),
        (&["score > 0.9"], "cy~di"),
        (&["3<0.9"], "bo~cy"),
        (&["score<=.9", "KIND!=mail"], "al~bo"),
        (&["score=0.5"], "bo~cy"),
        (&["score='0.5'"], ""),
        (&["kind=7.0"], "cy~di"),
        (&["from=al"], "al~bo"),
    ] {
        let graph = read_with("g.csv", PAIRS, &conditions(tests)).unwrap();
        assert_eq!((graph.proper_edges(), graph.vertices), (edges.into(), 4), "{tests:?}");
        assert_eq!(graph.report.edges_read, edges.matches('~').count() as u64);
    }
}

#[test]
fn integers_are_compared_exactly() {
    let text = "1 2 9007199254740992\n2 3 9007199254740993\n";
    let graph = read_with("g", text, &conditions(&["3>9007199254740992"])).unwrap();
    assert_eq!(graph.proper_edges(), "2~3");
}

#[test]
fn a_cell_that_is_no_number_is_a_bad_line_unless_it_is_a_null() {
    for cell in ["", "NaN", "high"] {
        let (text, options) = (format!("from,to,p\n1,2,{cell}\n2,3,1\n"), conditions(&["p>0"]));
        read_with("g.csv", &text, &options).fails(Malformed, 2, "--where");
        let graph = read_with("g.csv", &text, &options.null(cell)).unwrap();
        assert_eq!((graph.proper_edges(), graph.vertices), ("2~3".into(), 3));
    }
}

#[test]
fn formats_without_columns_can_test_their_weight() {
    let matrix = "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 0.1\n2 3 4\n";
    let pajek = "*Vertices 3\n*Edges\n1 2 0.1\n2 3 4\n";
    for text in [matrix, pajek, "p sp 3 2\na 1 2 1\na 2 3 4\n"] {
        let graph = read_with("g", text, &conditions(&["weight>2"])).unwrap();
        assert_eq!((graph.proper_edges(), graph.vertices), ("2~3".into(), 3), "{text}");
        read_with("g", text, &conditions(&["score>2"])).fails(Mismatch, None, "only `weight`");
    }
}

#[test]
fn a_condition_that_makes_no_sense_is_refused() {
    for wrong in ["", "score", ">1", "0>1", "score>high", "score>", "1<score<2", "score>NaN"] {
        assert_eq!(wrong.parse::<Condition>().unwrap_err().kind(), ErrorKind::Options, "{wrong}");
    }
    read_with("g.csv", PAIRS, &conditions(&["scor>1"])).fails(Mismatch, 1, "`scor`");
}

#[test]
fn an_end_may_be_named_by_several_columns() {
    let text = "t,i,u,j\ncrm,1,shop,1\nshop,1,crm,1\ncr,11,cr1,1\n";
    for options in [columns("t+i", "u+j"), columns("1+2", "3+4").header(true)] {
        let graph = read_with("g.csv", text, &options).unwrap();
        assert_eq!((graph.edges.len(), graph.vertices), (3, 4));
    }
    read_with("g.csv", "a,b,a+b,c\n1,2,3,4\n", &columns("a+b", "c")).is("3~4");
    let uneven = read_with("g.csv", text, &columns("t+i", "j")).unwrap_err();
    assert_eq!(uneven.kind(), ErrorKind::Options);
}

#[test]
fn a_missing_part_makes_the_end_missing() {
    let (text, options) = ("t,i,u,j\ncrm,,shop,1\n", columns("t+i", "u+j"));
    assert_eq!(read_with("g.csv", text, &options).unwrap().vertices, 1);
}
