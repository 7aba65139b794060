//! What counts as a vertex, and when two spellings are one.

use dynpipe_formats::{Block, ErrorKind, Input, Numbering, Options, Reader, Update, UpdateReader};

use crate::graph::read_all;
use crate::support::{Outcome, asks, columns, exact, path, read, read_with};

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
            let options = exact().bipartite(bipartite).block_bytes(rng.usize(1..9000));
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
fn a_null_may_be_a_number_deep_in_plain_lines() {
    let text = format!("{}7 0\n{}", "1 2\n".repeat(200), "1 2\n".repeat(200));
    let graph = read_with("g", text, &Options::default().null("0")).unwrap();
    assert_eq!((&*graph.edges[200], graph.vertices), ("7~7", 3));
    read_with("g", "1 2\n7 0.0\n", &exact().null("0")).is("1~2, 7~7");
}

#[test]
fn the_sides_of_a_bipartite_graph_share_no_vertex() {
    let options = exact().bipartite(true);
    let text = "7 7\n8 x\nx 5000000000\n5000000000 7\n";
    let edges = "7~7', 8~x', x~5000000000', 5000000000~7'";
    assert_eq!(read_with("g", text, &options).is(edges).vertices, 7);
    assert_eq!(read_with("g", format!("% bip positive\n{text}"), &exact()).is(edges).vertices, 7);
}

#[test]
fn names_sort_as_integers_and_then_as_bytes() {
    let (text, options) = (b"10 9\nb 99999999999999999999\n-1 B\n08 10\n", exact());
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

#[test]
fn a_column_of_integers_settles_their_spellings() {
    for seven in ["7.0", "7.000000000000000000e+00"] {
        read("g", format!("6 7\n{seven} 8\n")).is("6~7, 7~8");
    }
    read("g", "1e+05 2.0\n").is("100000~2");
    for word in ["NULL", "NaN", "NA", "None", "-", "n/a"] {
        let graph =
            read("g", format!("1 2\n3 {word}\n{word} 4\n{word} {word}\n")).is("1~2, 3~3, 4~4");
        assert_eq!((graph.report.edges_read, graph.report.missing_ends), (1, 3));
    }
    read("g", path(20_000) + "Total: 20\n").fails(ErrorKind::Malformed, 20_001, "footer");
    read_with("g", "1 2\n2 X\n7.0 NA\n", &exact()).is("1~2, 2~X, 7.0~NA");
}

#[test]
fn a_word_for_nothing_among_names_is_refused() {
    for word in ["NULL", "Null", "NA", "none", "-", "?", "-1"] {
        let text = format!("from,to\nal,bo\ncy,{word}\n");
        asks("g.csv", &text, "every row", &["al~bo, cy~cy", &format!("al~bo, cy~{word}")]);
        read("g.csv", text.replace("al,bo\n", &"al,bo\n".repeat(9000)) + &"al,bo\n".repeat(99))
            .fails(ErrorKind::Ambiguous, 9002, word);
    }
    asks("g", "1 2\n3 -1\n", "--null '-1'", &["1~2, 3~3", "1~2, 3~-1"]);
    read("g", "-2 2\n3 -1\n").is("-2~2, 3~-1");
    read("g.csv", "from,to\nNan,Nat\n").is("Nan~Nat");
}

#[test]
fn no_odd_name_slips_through_a_run_of_plain_lines() {
    let rows = "mia,una\n".repeat(300);
    let read = |cell: &str| {
        let text = format!("from,to\n{rows}mia,{cell}\n{rows}");
        read_with("g.csv", text, &Options::default().null("nobody"))
    };
    for cell in ["nUlL", "N/A", "n.a.", "Unknown", "UNDEFINED", "<NA>", "(empty)", "#REF!", "-99"] {
        read(cell).refuses("every row");
    }
    for cell in ["Total", "Total:", "Subtotal", "Grand total"] {
        read(cell).refuses("footer");
    }
    read("1.5E+17").refuses("rounded");
    read("al\0").refuses("NUL");
    for (cell, vertices) in [("\\N", 2), ("nobody", 2), ("una\u{200b}", 2), ("nun", 3), ("ポ", 3)]
    {
        assert_eq!(read(cell).unwrap().vertices, vertices, "{cell}");
    }
}

#[test]
fn empty_quotes_are_a_missing_end_between_blanks_too() {
    assert_eq!(read("g", "1 2\n3 \"\"\n\"\" 4\n").is("1~2, 3~3, 4~4").report.missing_ends, 2);
}

#[test]
fn two_likely_spellings_of_one_name_are_refused() {
    for [a, b] in [["004", "4"], ["04", "004"], ["0xAB12", "0xab12"], ["DEADBEEF01", "DeadBeef01"]]
    {
        asks("g.csv", &format!("from,to\n{a},{b}\n"), "one spelling", &[&format!("{a}~{b}")]);
    }
    read("g.csv", b"from,to\nZo\xeb,Al\nZo\xc3\xab,Al\n").refuses("Latin-1");
    read("g", "01 02\n02 10\n007 12\n").is("01~02, 02~10, 007~12");
    let zips =
        String::from_iter((2_000..99_999).rev().map(|zip| format!("{zip:05} {:05}\n", zip + 1)));
    assert_eq!(
        read_all([Input::bytes("g", zips.as_bytes())], &Options::default()).unwrap().vertices,
        98_000
    );
}

#[test]
fn names_that_look_equal_are_one() {
    for twin in ["Zoë\u{a0}Li", "Zoë \u{200b}Li", " Zoë Li", "Zoe\u{308} Li"] {
        let rows = "Zoë Li,Al\n".repeat(50);
        assert_eq!(
            read("g.csv", format!("from,to\n{rows}\"{twin}\",Al\n{rows}")).unwrap().vertices,
            2
        );
    }
    // A kana and its voicing mark, Hebrew points in either order, and a wide blank.
    for [a, b] in
        [["が", "か\u{3099}"], ["ב\u{5b8}\u{5bc}", "ב\u{5bc}\u{5b8}"], ["ポ", "ポ\u{3000}"]]
    {
        let rows = format!("{a},Al\n").repeat(50);
        assert_eq!(read("g.csv", format!("from,to\n{rows}{b},Al\n{rows}")).unwrap().vertices, 2);
    }
    assert_eq!(read_with("g.csv", "from,to\nZoë,Zoe\u{308}\n", &exact()).unwrap().vertices, 2);
}

#[test]
fn rounded_ids_are_refused() {
    read("g.csv", "from,to\n4.5E+17,al\n").refuses("rounded");
    let rows: String = (1..4).map(|id| format!("12345678901234{id}000,{id}\n")).collect();
    read("g.csv", rows).refuses("15 digits");
}

#[test]
fn a_name_is_composed_whichever_spelling_comes_first_and_however_long_it_is() {
    for stem in ["", "a name that no key holds "] {
        let [composed, apart] =
            ["\u{304c}\u{e9}", "\u{304b}\u{3099}e\u{301}"].map(|it| format!("{stem}{it}"));
        for [first, second] in [[&composed, &apart], [&apart, &composed], [&apart, &apart]] {
            let text = format!("source,target\n{first},ann\nbo,{second}\n{first},cy\n");
            let edges = format!("{composed}~ann, bo~{composed}, {composed}~cy");
            assert_eq!(read("a.csv", &text).is(&edges).vertices, 4);
            read_with("a.csv", &text, &exact())
                .is(&format!("{first}~ann, bo~{second}, {first}~cy"));

            let mut updates =
                UpdateReader::new(Input::bytes("a.csv", text.as_bytes()), &Options::default())
                    .unwrap();
            assert_eq!(
                updates.next().unwrap().unwrap()[0],
                Update::Insert(composed[..].into(), "ann".into())
            );
        }
    }
}

#[test]
fn declared_names_stay_exact_beside_a_table_in_either_order() {
    let gml = "graph [ node [ id 1 label \"e\u{301}\" ] node [ id 2 label \"\u{e9}\" ] edge [ source 1 target 2 ] ]";
    let mut files = [("a.gml", gml), ("b.csv", "source,target\ne\u{301},bo\n")];
    for edges in ["e\u{301}~\u{e9}, \u{e9}~bo", "\u{e9}~bo, e\u{301}~\u{e9}"] {
        let inputs = files.map(|(name, text)| Input::bytes(name, text.as_bytes()));
        assert_eq!(read_all(inputs, &Options::default()).unwrap().proper_edges(), edges);
        files.reverse();
    }
}

#[test]
fn a_wide_blank_stays_between_words_and_is_trimmed_from_the_ends() {
    let text = "source,target\n山田\u{3000}太郎,\u{3000}む\nむ\u{3000},\u{3000}\u{3000}7\n";
    read("a.csv", text).is("山田\u{3000}太郎~む, む~7");
}

#[test]
fn a_part_of_a_name_is_composed_beside_one_in_latin_1() {
    let text = b"a,b,c,d\ncaf\xe9,Jose\xcc\x81,x,y\ncaf\xe9,Jos\xc3\xa9,x,z\n";
    assert_eq!(read_with("a.csv", text, &columns("a+b", "c+d")).unwrap().vertices, 3);
}

#[test]
fn many_names_that_are_not_composed_leave_only_so_many_ids_unused() {
    const ROWS: usize = 400_000;
    let row = |at| format!("e\u{301}{at},\u{e9}{at}\no\u{308}{at},\u{f6}{at}\n");
    let text = String::from_iter(["source,target\n".into()].into_iter().chain((0..ROWS).map(row)));
    let (options, mut block) = (Options::default(), Block::default());
    let mut reader = Reader::new([Input::bytes("a.csv", text.as_bytes())], &options).unwrap();
    let mut numbering = Numbering::new(&options);
    while reader.read(&mut block).unwrap() {
        numbering.number(&mut block).unwrap();
        assert!(block.edges().iter().all(|[apart, composed]| apart == composed));
    }
    assert!((2 * ROWS..2 * ROWS + 530_000).contains(&numbering.id_bound()));
}
