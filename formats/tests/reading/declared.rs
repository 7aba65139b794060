//! The formats whose header declares the vertices.

use dynpipe_formats::ErrorKind::{Malformed, Mismatch, Unsupported};
use dynpipe_formats::{Format, Options};

use crate::support::{Outcome, read, read_with};

const BANNER: &str = "%%MatrixMarket matrix coordinate";

#[test]
fn every_stored_entry_of_a_matrix_is_an_edge() {
    for (field, value) in
        [("pattern", ""), ("integer", " 0"), ("REAL", " -1e3"), ("complex", " 0 0")]
    {
        for symmetry in ["general", "symmetric", "skew-symmetric", "hermitian"] {
            let text =
                format!("{BANNER} {field} {symmetry}\n% note\n\n6 6 2\n2 1{value}\n4 4{value}\n");
            assert_eq!(read("-", text).is("2~1, 4~4").vertices, 6);
        }
    }
}

#[test]
fn a_matrix_that_is_not_square_is_bipartite() {
    let text = format!("{BANNER} pattern general\n2 5 2\n1 1\n2 5\n");
    assert_eq!(read("-", text).is("1~1', 2~5'").vertices, 7);
}

#[test]
fn a_matrix_is_held_to_its_header() {
    let matrix = |body: &str| read("g.mtx", format!("{BANNER} real general\n{body}"));
    matrix("4 4 2\n1 2 1\n").fails(Mismatch, 2, "declares 2 entries");
    matrix("4 4 1\n1 2 1\n2 3 1\n").fails(Mismatch, 2, "has 2");
    matrix("4 4 1\n1 5 1\n").fails(Mismatch, 3, "1 to 4");
    matrix("4 4 1\n0 1 1\n").fails(Mismatch, 3, "vertex 0");
    matrix("4 4 1\n1 2").fails(Malformed, 3, "value");
    matrix("").fails(Malformed, 2, "size line");
    read("g", "%%MatrixMarket matrix array real general\n1 1\n5\n").fails(Unsupported, 1, "array");
}

#[test]
fn a_bad_id_is_found_deep_in_plain_lines() {
    let good = "e 1 2\n".repeat(700);
    read("-", format!("p edge 3 1401\n{good}e 1 4\n{good}")).fails(Mismatch, 702, "vertex 4");
}

#[test]
fn dimacs_declares_isolated_vertices() {
    let colouring = "c top\np edge 7 2\nn 1 5\ne 1 2\nc inside\ne 2 4\n";
    assert_eq!(read("-", colouring).is("1~2, 2~4").vertices, 7);
    read("-", "p sp 2 2\na 1 2 30\na 2 1 30\n").is("1~2, 2~1");
    read("-", "p q 1 2\nq r 3 4\n").is("p~q, q~r");
}

#[test]
fn a_dimacs_count_may_be_exactly_double() {
    let with_count = |count| read("-", format!("p edge 4 {count}\ne 1 2\ne 2 3\n"));
    with_count(4).is("1~2, 2~3");
    with_count(1).is("1~2, 2~3");
    with_count(3).fails(Mismatch, 1, "declares 3");
    with_count(5).fails(Mismatch, 1, "declares 5");
}

#[test]
fn metis_has_every_layout_of_weights() {
    for (flags, own, edge) in [
        ("", "", ""),
        ("1", "", " 9"),
        ("10", "8 ", ""),
        ("011", "8 ", " 9"),
        ("100", "7 ", ""),
        ("111 2", "7 8 8 ", " 9"),
    ] {
        let text =
            format!("% top\n4 1 {flags}\n{own}3{edge}\n{own}\n% inside\n{own}1{edge}\n{own}\n");
        assert_eq!(read("g.graph", &text).is("1~3, 3~1").vertices, 4);
        read_with("-", &text, &Options::default().format(Format::Metis)).is("1~3, 3~1");
    }
}

#[test]
fn metis_is_held_to_its_header() {
    read("g.graph", "5 1\n2\n1\n").fails(Mismatch, 3, "2 of the 5 rows");
    read("g.graph", "3 2\n2\n1\n\n").fails(Mismatch, 1, "declares 2 edges");
    read("g.graph", "3 3\n2 3\n1 4\n1 2\n").fails(Mismatch, 3, "vertex 4");
    read("g.graph", "2 1\n2\n1\n1\n").fails(Mismatch, 4, "--format edges");
    read("g.graph", "2 1 1\n2 5\n1\n").fails(Malformed, 3, "weight");
}

#[test]
fn pajek_has_edges_arcs_lists_and_matrices() {
    for section in [
        "*Edges\n1 2 0.5\n1 3\n",
        "*arcs :2 \"likes\"\n1 2\n2: 1 3\n*Edges\n",
        "*Edgeslist\n1 2 3\n4\n",
        "*ArcsList\n1 2\n% inside\n1 3\n*Partition p\n*Vertices 4\n1\n1\n2\n2\n",
        "*Matrix\n0 1 2.5 0\n0 0 0 0\n0 0 0 0\n0 0 0 0.0\n",
    ] {
        let graph = read("-", format!("*Network n\n*Vertices 4\n{section}"));
        assert_eq!(graph.is("1~2, 1~3").vertices, 4);
    }
    read("-", "*Vertices 3 1\n*Matrix\n0 1\n").is("1~3");
}

#[test]
fn equal_pajek_labels_stay_separate_vertices() {
    let text = "*Vertices 3\n1 \"Le Roy\" 0.1 0.2\n2 \"Le Roy\"\n*Edges\n1 2\n2 3\n";
    let graph = read("-", text).is("Le Roy~Le Roy, Le Roy~Le Roy, Le Roy~Le Roy, Le Roy~3");
    assert_eq!((graph.vertices, graph.report.edges_read), (3, 2));
}

#[test]
fn pajek_is_held_to_its_header() {
    read("-", "*Vertices 2\n*Edges\n1 3\n").fails(Mismatch, 3, "vertex 3");
    read("-", "*Vertices 2\n*Matrix\n0 1\n").fails(Mismatch, 3, "1 of the 2 rows");
    read("-", "*Vertices 2\n*Edges\n*Vertices 2\n").fails(Unsupported, 3, "second network");
}

#[test]
fn a_title_may_stand_above_any_format() {
    for (name, body, edges) in [
        ("-", &*format!("{BANNER} pattern general\n3 3 1\n1 2\n"), "1~2"),
        ("-", &format!("{}p edge 3 1\ne 1 2\n", "c note\n".repeat(20)), "1~2"),
        ("-", "*Vertices 3\n*Edges\n1 2\n", "1~2"),
        ("g.graph", "3 1\n2\n1\n\n", "1~2, 2~1"),
    ] {
        let graph = read(name, format!("Survey of 2031\n\n{body}"));
        assert_eq!(graph.warns(edges, "line 1: skipped `Survey of 2031`").vertices, 3);
    }
}

#[test]
fn the_modes_of_a_pajek_network_may_be_sides() {
    let (text, options) =
        ("*Vertices 5 2\n4 \"d\"\n*Edges\n1 3\n4 1\n", Options::default().bipartite(true));
    assert_eq!(read_with("g", text, &options).is("d'~d', 1~3', 1~d'").vertices, 5);
    read_with("g", format!("{text}1 2\n"), &options).refuses("one mode");
}
