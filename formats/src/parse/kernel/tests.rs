//! Every kernel that this CPU can run, held to the grammars.

use std::fmt::Display;
use std::io::{self, Write};

use fastrand::Rng;

use super::{Kernel, Line, SLACK, Shape};
use crate::{Block, Error, Format, Input, Numbering, Options, Reader, Report};

/// A format, the top of a file, and a line in which `<` and `>` stand for the source and the target.
const LAYOUTS: [(Format, &str, &str); 14] = [
    (Format::Edges, "", "< >\n"),
    (Format::Edges, "", "<\t>\r\n"),
    (Format::Edges, "", "< > 0.25\n"),
    (Format::Edges, "", "< > 1 1700000000\n"),
    (Format::Edges, "", "  <  > \n"),
    (Format::Edges, "", "<|>|a-long-note-that-leaves-little-of-a-window\n"),
    (Format::Csv, "from,to\n", "<,>\n"),
    (Format::Csv, "from,to\n", "\"<\",\">\"\r\n"),
    (Format::Csv, "id;to;km;from\n", "x;>;;<\n"),
    (Format::Tsv, "kind\tfrom\tto\n", "k\t<\t>\n"),
    (
        Format::Mtx,
        "%%MatrixMarket matrix coordinate real general\n9999999 999999999 200\n",
        "< > -1e3\n",
    ),
    (Format::Dimacs, "p edge 999999999 200\n", "e < >\n"),
    (Format::Dimacs, "p sp 999999999 200\n", "a < > 75\n"),
    (Format::Pajek, "*Vertices 999999999\n*Arcs\n", "< > 1\n"),
];

const DAMAGE: &[u8] = b"00019 \t\r\n,;|\"#%*+-./:ace\0\x0c\x7f\xa0\xb0\xff";

fn number(rng: &mut Rng, max_digits: u32) -> u32 {
    let digits = rng.u32(1..=max_digits);
    rng.u32(1..10u32.pow(digits))
}

fn fill(line: &str, [source, target]: [impl Display; 2]) -> String {
    line.replace('<', &source.to_string()).replace('>', &target.to_string())
}

/// A short or a long text, or an integer of any size.
fn name(rng: &mut Rng) -> String {
    let number = rng.u64(..) >> rng.u32(..64);
    [format!("{number}"), format!("u{}", number % 999), format!("user-{number}")][rng.usize(..3)]
        .clone()
}

/// The edges, the bits of their weights, the names of their ends, and the report.
type Outcome = Result<(Vec<[u32; 2]>, Vec<u64>, Vec<String>, Report), Error>;

fn read(text: &[u8], options: &Options, kernel: Option<Kernel>) -> Outcome {
    let mut reader = Reader::new([Input::bytes("g", text)], options)?;
    let (mut numbering, mut block, mut edges) =
        (Numbering::new(options), Block::default(), Vec::new());
    let mut weights = Vec::new();
    while reader.read(&mut block)? {
        block.parse_with(kernel, &[]);
        numbering.number(&mut block)?;
        edges.extend_from_slice(block.edges());
        weights.extend(block.weights().iter().map(|weight| weight.to_bits()));
    }
    let (names, report) = numbering.finish()?;
    let names = edges.as_flattened().iter().map(|&id| format!("{:?}", names.name(id))).collect();
    Ok((edges, weights, names, report))
}

/// The lines under their top, with a few bytes changed, added or dropped.
fn damaged(rng: &mut Rng, top: &str, lines: String) -> Vec<u8> {
    let mut text = (top.to_owned() + &lines).into_bytes();
    for _ in 0..rng.u8(..6) {
        let (at, byte) = (rng.usize(top.len()..text.len()), DAMAGE[rng.usize(..DAMAGE.len())]);
        text.splice(at..at + rng.usize(..2), rng.bool().then_some(byte));
    }
    text
}

fn assert_kernels_agree(text: &[u8], options: &Options, seed: u64) {
    let expected = read(text, options, None);
    for kernel in Kernel::available() {
        assert_eq!(read(text, options, Some(kernel)), expected, "{kernel:?}, seed {seed}");
    }
}

#[test]
fn kernels_agree_with_the_grammars_on_damaged_lines() {
    // The test harness hides what `eprintln` prints, but not this.
    let kernels = Vec::from_iter(Kernel::available());
    writeln!(io::stderr(), "parsing: the kernels that ran are {kernels:?}").unwrap();
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let (format, top, line) = LAYOUTS[seed as usize % LAYOUTS.len()];
        let digits = rng.u32(1..=9);
        let has_names = matches!(format, Format::Edges | Format::Csv | Format::Tsv) && rng.bool();
        let lines = (0..200).map(|_| match has_names {
            true => fill(line, [name(rng), name(rng)]),
            false => fill(line, [number(rng, digits.min(7)), number(rng, digits)]),
        });
        let lines = lines.collect();
        let text = damaged(rng, top, lines);
        let options = Options::default()
            .format(format)
            .skip_bad_lines(rng.bool())
            .null(["u7", "7"][rng.usize(..8) / 7])
            .bipartite(format == Format::Edges && rng.bool());
        assert_kernels_agree(&text, &options, seed);
    }
}

#[test]
fn kernels_agree_with_the_grammar_on_weights() {
    const WEIGHTS: [&str; 12] = [
        "0",
        "17",
        "-3",
        "2.5",
        "1e3",
        "+4",
        "-0",
        "-0.0",
        "007",
        "12345678",
        "123456789",
        "123456789012345678901",
    ];
    const LINES: [(&str, &str); 10] = [
        ("%%MatrixMarket matrix coordinate real general\n999 999 200\n", "< > =\n"),
        ("p sp 999 200\n", "a < > =\n"),
        ("p edge 999 200\n", "e < >  = 7\r\n"),
        ("*Vertices 999\n*Arcs\n", "< > =\n"),
        ("", "< > =\n"),
        ("", "<\t>\t=\r\n"),
        ("from,to,weight,note\n", "<,>,=,9\n"),
        ("weight,from,to\n", "=,<,>\n"),
        ("from;to;weight\n", "<;>;=\n"),
        ("to,weight,from\n", "\">\",\"=\",\"<\"\n"),
    ];
    for seed in 0..600 {
        let (rng, (top, line)) = (&mut Rng::with_seed(seed), LINES[seed as usize % LINES.len()]);
        let lines = (0..200).map(|_| {
            fill(line, [number(rng, 3), number(rng, 3)]).replace('=', WEIGHTS[rng.usize(..12)])
        });
        let lines = lines.collect();
        let text = damaged(rng, top, lines);
        let mut options = Options::default().weighted(true).skip_bad_lines(rng.bool());
        if !top.is_empty() && rng.u8(..4) == 0 {
            options = options.condition("weight>3".parse().unwrap());
        }
        assert_kernels_agree(&text, &options, seed);
    }
}

#[test]
fn kernels_agree_with_the_grammar_on_conditions() {
    const NUMBERS: [&str; 10] =
        ["0", "-0", "3", "3.0", "2.5", "-7", "1e3", "inf", "9007199254740992", "9007199254740993"];
    const LINES: [(&str, &str); 4] = [
        ("from to n\n", "< > =\n"),
        ("n,from,to,status\n", "=,<,>,ok\r\n"),
        ("from,to,n\n", "u<,\"v>\",=\n"),
        ("from;to;n\n", "<;>;=\n"),
    ];
    for seed in 0..600 {
        let (rng, (top, line)) = (&mut Rng::with_seed(seed), LINES[seed as usize % LINES.len()]);
        let lines = (0..200).map(|_| {
            // The last few stop a kernel, so they are rare.
            let most = if rng.u8(..20) == 0 { NUMBERS.len() } else { 7 };
            fill(line, [number(rng, 3), number(rng, 3)]).replace('=', NUMBERS[rng.usize(..most)])
        });
        let lines = lines.collect();
        let text = damaged(rng, top, lines);
        let mut options = Options::default().skip_bad_lines(rng.bool()).bipartite(rng.bool());
        for _ in 0..rng.u8(1..=2) {
            let sign = rng.choice(["<", "<=", "=", "!=", ">=", ">"]).unwrap();
            options =
                options.set(&format!("where=n{sign}{}", rng.choice(NUMBERS).unwrap())).unwrap();
        }
        assert_kernels_agree(&text, &options, seed);
    }
}

/// Agreement alone would also hold for a kernel that gave up at once.
#[test]
fn kernels_take_plain_lines_up_to_the_last_window() {
    let rng = &mut Rng::with_seed(1);
    for ((_, _, line), digits) in LAYOUTS.into_iter().flat_map(|layout| [(layout, 1), (layout, 8)])
    {
        let edges: Vec<_> =
            (0..300).map(|_| [number(rng, digits) - 1, number(rng, digits)]).collect();
        let text: String = edges.iter().map(|&edge| fill(line, edge)).collect();
        let ends = ['<', '>'].map(|end| line.find(end).map(|at| at..at + 1).unwrap());
        let mark = line.bytes().find(|byte| b",;|".contains(byte));
        let mark =
            mark.unwrap_or(if line.starts_with(['e', 'a']) { line.as_bytes()[0] } else { b' ' });
        let first = fill(line, [1, 2]);
        let first = Line { text: first.as_bytes(), ends, weight: None, extra_mark: mark };
        let shape = Shape::of_integers(&first).unwrap();
        for kernel in Kernel::available() {
            let mut room = [[0; 2]; 300 + SLACK];
            let run = kernel.parse(&shape, text.as_bytes(), &mut room, &mut []);
            assert!(text.len() - run.bytes < 80, "{kernel:?} stopped early in {line:?}");
            assert_eq!(room[..run.edges], edges[..run.edges]);
            assert_eq!(text[..run.bytes].lines().count(), run.edges);
            assert_eq!(Some(&run.max), edges[..run.edges].as_flattened().iter().max());

            let shape = Shape::of_names(&first);
            let mut expected = edges.iter().map(|edge| edge.map(|end| end.to_string()));
            let take =
                |names: [&[u8]; 2], _| names == expected.next().unwrap().map(String::into_bytes);
            // A format whose mark is a letter has no names, and its blanks would hide the ends.
            if let Some(shape) = shape.filter(|_| !mark.is_ascii_alphabetic()) {
                assert!(text.len() - kernel.parse_names(&shape, text.as_bytes(), take) < 128);
            } else {
                assert!(mark.is_ascii_alphabetic(), "{line:?} has no shape of names");
            }
        }
    }
}

#[test]
fn kernels_take_plain_weighted_lines_up_to_the_last_window() {
    for (line, mark) in
        [("< > =\n", b' '), ("<,>,=\r\n", b','), ("a < > =\n", b'a'), ("=;<;>\n", b';')]
    {
        let weights = Vec::from_iter((0..300).map(|at| f64::from(at * at - 99) / 4.0));
        let weigh = |weight: &f64| fill(line, [12, 345]).replace('=', &weight.to_string());
        let text: String = weights.iter().map(weigh).collect();
        let [source, target, weight] = ['<', '>', '='].map(|it| line.find(it).map(|at| at..at + 1));
        let (first, ends) = (fill(line, [1, 2]), [source.unwrap(), target.unwrap()]);
        let first = Line { text: first.as_bytes(), ends, weight, extra_mark: mark };
        let shape = Shape::of_integers(&first).unwrap();
        for kernel in Kernel::available() {
            let (mut room, mut found) = ([[0; 2]; 300 + SLACK], [0.0; 300 + SLACK]);
            let run = kernel.parse(&shape, text.as_bytes(), &mut room, &mut found);
            assert!(text.len() - run.bytes < 80, "{kernel:?} stopped early in {line:?}");
            assert_eq!(found[..run.edges], weights[..run.edges]);
        }
    }
}
