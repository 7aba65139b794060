//! What counts as a vertex, and which names get a warning.

use dynpipe_formats::{Block, Input, Numbering, Options, Reader};

use crate::graph::read_all;
use crate::support::{Outcome, path, read, read_with};

#[test]
fn loops_and_repeats_are_read_and_gaps_are_no_vertices() {
    let graph = read("g", "40 8\n8 40\n40 8\n75 75\n").is("40~8, 8~40, 40~8, 75~75");
    assert_eq!((graph.vertices, graph.report.edges_read), (3, 4));
}

#[test]
fn ids_never_wrap() {
    let ids = [0, 5, 1 << 30, (1 << 32) - 1, 1 << 32, (1 << 32) + 5, 1 << 64, (1u128 << 64) + 5];
    let text: String = ids.iter().map(|id| format!("{id} -5\n")).collect();
    let graph = read("g", text).is(&ids.map(|id| format!("{id}~-5")).join(", "));
    assert_eq!(graph.vertices, 9);
}

#[test]
fn the_range_of_ids_does_not_follow_the_size_of_a_number() {
    for large in [50_000_000, 1_000_000_000, 4_100_000_000, u64::MAX] {
        let (text, options) = (format!("2 {large}\n"), Options::default());
        let mut reader = Reader::new([Input::bytes("g", text.as_bytes())], &options).unwrap();
        let (mut numbering, mut block) = (Numbering::new(&options), Block::default());
        while reader.read(&mut block).unwrap() {
            numbering.number(&mut block).unwrap();
        }
        assert!((2..=4).contains(&numbering.id_bound()), "{large}");
    }
}

#[test]
fn ids_may_change_their_kind_on_the_last_line() {
    let mut rng = fastrand::Rng::with_seed(1);
    for last in ["99999999", "1073741824", "4294967299", "18446744073709551619", "omega", "003"] {
        for bipartite in [false, true] {
            let edges = rng.u32(10..3000);
            let text = format!("{}3 {last}\n", path(edges));
            let options = Options::default().bipartite(bipartite).block_bytes(rng.usize(1..9000));
            let graph = read_all([Input::bytes("g", text.as_bytes())], &options).unwrap();
            let side = if bipartite { "'" } else { "" };
            let expected: Vec<_> = text.lines().map(|line| line.replace(' ', "~") + side).collect();
            assert_eq!(graph.edges, expected);
            assert_eq!(
                graph.vertices,
                u64::from(if bipartite { 2 * edges + 1 } else { edges + 2 })
            );
        }
    }
}

#[test]
fn many_names_of_any_length_keep_their_ids() {
    let name = |vertex: usize| format!("n{vertex}{}", "x".repeat(vertex % 11 * (vertex % 30)));
    let edges: Vec<_> = (0..9000).map(|at| [name(at % 4000), name(at * 7 % 4000)]).collect();
    let text: String = edges.iter().map(|edge| edge.join(" ") + "\n").collect();
    let graph = read("g", text).unwrap();
    assert!(graph.edges.iter().eq(&edges.iter().map(|edge| edge.join("~")).collect::<Vec<_>>()));
    assert_eq!(graph.vertices, 4000);
}

#[test]
fn two_spellings_of_a_number_are_two_vertices_and_one_warning() {
    for odd in ["004", "4.0", "+4", "4.0e+00"] {
        let graph = read("g", format!("4 6\n{odd} 06\n"));
        assert_eq!(graph.warns(&format!("4~6, {odd}~06"), "two spellings").vertices, 4);
    }
    read("g", "04 1\n004 1\n").warns("04~1, 004~1", "`04` and `004`");
    read("g", "01 02\n02 10\n").is("01~02, 02~10");
    read("g", "1.0 2.0\n2.0 3.0\n").is("1.0~2.0, 2.0~3.0");
}

#[test]
fn a_word_for_nothing_is_a_name_until_it_is_declared() {
    for word in ["NULL", "NaN", "NA", "None"] {
        let text = format!("1 2\n3 {word}\n{word} 4\n{word} {word}\n");
        let all = format!("1~2, 3~{word}, {word}~4, {word}~{word}");
        read("g", &text).warns(&all, &format!("--null '{word}'"));
        let graph = read_with("g", &text, &Options::default().null(word)).is("1~2, 3~3, 4~4");
        assert_eq!((graph.vertices, graph.report.edges_read), (4, 1));
    }
}

#[test]
fn a_null_may_be_a_number_deep_in_plain_lines() {
    let text = format!("{}7 0\n{}", "1 2\n".repeat(200), "1 2\n".repeat(200));
    let graph = read_with("g", text, &Options::default().null("0")).unwrap();
    assert_eq!((&*graph.edges[200], graph.vertices), ("7~7", 3));
}

#[test]
fn a_stray_word_among_integers_gets_a_warning() {
    let graph = read("g", path(20) + "Total: 20\n").unwrap();
    assert!(matches!(&graph.report.warnings[..], [one] if one.contains("`Total:`")));
}

#[test]
fn names_that_only_look_equal_get_a_warning() {
    let latin = b"from,to\nZo\xeb,Al\nZo\xc3\xab,Al\n";
    assert_eq!(read("g.csv", latin).warns("Zoë~Al, Zoë~Al", "Latin-1").vertices, 3);
    for twin in ["La\u{a0}Paz", "La \u{200b}Paz", " La Paz"] {
        read("g.csv", format!("from,to\nLa Paz,\"{twin}\"\n"))
            .warns(&format!("La Paz~{twin}"), "do not show");
    }
}

#[test]
fn the_sides_of_a_bipartite_graph_share_no_vertex() {
    let options = Options::default().bipartite(true);
    let text = "7 7\n8 x\nx 5000000000\n5000000000 7\n";
    let edges = "7~7', 8~x', x~5000000000', 5000000000~7'";
    assert_eq!(read_with("g", text, &options).is(edges).vertices, 7);
    assert_eq!(read("g", format!("% bip positive\n{text}")).is(edges).vertices, 7);
}

#[test]
fn names_sort_as_integers_and_then_as_bytes() {
    let (text, options) = (b"10 9\nb 99999999999999999999\n-1 B\n08 10\n", Options::default());
    let mut reader = Reader::new([Input::bytes("g", text)], &options).unwrap();
    let (mut numbering, mut block) = (Numbering::new(&options), Block::default());
    assert!(reader.read(&mut block).unwrap());
    numbering.number(&mut block).unwrap();
    let (names, _) = numbering.finish().unwrap();
    let mut sorted: Vec<_> =
        block.edges().as_flattened().iter().map(|&id| names.name(id)).collect();
    sorted.sort();
    let sorted: Vec<_> = sorted.iter().map(ToString::to_string).collect();
    assert_eq!(sorted.join(" "), "9 10 10 99999999999999999999 -1 08 B b");
}
