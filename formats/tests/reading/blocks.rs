//! Neither the answer nor an error depends on where blocks are cut, or on the order of parsing.

use dynpipe_formats::{Block, ErrorKind, Input, Numbering, Options, Reader};
use fastrand::Rng;

use crate::graph::{read_all, read_with};
use crate::support::{exact, gzip, path};

/// A name, a top, and lines to draw from. The last line is a bad one.
const KINDS: [(&str, &str, &[&str]); 6] = [
    ("g.txt", "# top\n5 6\n", &["1 2", "30\t400", "", "# note", "x 5000000000", " 7  8 ", "9"]),
    (
        "g.csv",
        "from,to\n5,6\n",
        &["1,2", "\"a\nb\",c", "\"\r\n\"\"\r\",\"d,\"", "5',6\"", ",", "\"x\"y,1"],
    ),
    ("g.mtx", "9 9 12\n", &["1 2 0.5", "9 9 1", "3 4 -2", "1 10 1"]),
    ("g.col", "p edge 9 12\n", &["e 1 2", "a 3 4 5", "e 9 1", "e 1"]),
    ("g.graph", "12 12\n", &["2 3", "1 12", "4 5", "13 1"]),
    (
        "g.net",
        "*Vertices 2\n1 a\n*Arcs\n",
        &["1 2", "*Edgeslist", "*Matrix\n0 1\n1 0\n*Edges", "% c", "3 1"],
    ),
];

#[test]
fn every_block_size_gives_the_same_outcome() {
    let (mut answers, mut errors) = (0, 0);
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..180 {
        let mut rng = Rng::with_seed(seed);
        let (name, top, lines) = KINDS[seed as usize % KINDS.len()];
        let (bad, good) = lines.split_last().unwrap();
        let mut text = top.to_owned();
        for _ in 0..12 {
            text += if rng.u8(..20) == 0 { bad } else { good[rng.usize(..good.len())] };
            text += ["\n", "\r\n", "\r"][rng.usize(..3)];
        }
        if rng.bool() {
            text = format!("\u{feff}{}", text.trim_end());
        }
        let file = folder.path().join(name);
        std::fs::write(&file, &text).unwrap();
        let options =
            Options::default().exact_names(rng.u8(..4) > 0).skip_bad_lines(rng.u8(..4) == 0);
        let whole = read_all([Input::path(&file)], &options);
        for bytes in 1..=text.len() {
            let options = options.clone().block_bytes(bytes);
            let reader = || Reader::new([Input::path(&file)], &options).unwrap();
            for reader in [reader(), reader().read_while_parsing()] {
                assert_eq!(read_with(reader, &options), whole, "{bytes}: {text:?}");
            }
        }
        *if whole.is_ok() { &mut answers } else { &mut errors } += 1;
    }
    assert!(answers > 40 && errors > 40, "{answers} answers, {errors} errors");
}

#[test]
fn an_error_names_the_physical_line_far_below_the_sample() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..12 {
        let (mut text, mut line) = ("from,to\r\n".to_owned(), 2);
        while text.len() < 150_000 {
            let (row, lines) = match rng.u8(..40) {
                0 => ("\"a\r\nb\rc\n\",5\r\n", 4),
                1 => (" \r", 1),
                _ => ("1234,567\r\n", 1),
            };
            text += row;
            line += lines;
        }
        text += "half\r\n5,6\r\nanother\r\n";
        let options = exact().block_bytes(rng.usize(1..100_000) >> rng.u8(..12));
        let error = read_all([Input::bytes("g.csv", text.as_bytes())], &options).unwrap_err();
        assert_eq!(error.line(), Some(line));

        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        std::fs::write(&file, &text).unwrap();
        let reader = Reader::new([Input::path(&file)], &options).unwrap().read_while_parsing();
        assert_eq!(read_with(reader, &options).unwrap_err().line(), Some(line));
    }
}

#[test]
fn blocks_may_be_parsed_in_any_order() {
    let (text, options) = (path(500), Options::default().block_bytes(100));
    let mut reader = Reader::new([Input::bytes("g", text.as_bytes())], &options).unwrap();
    let mut blocks: Vec<_> = std::iter::from_fn(|| {
        let mut block = Block::default();
        reader.read(&mut block).unwrap().then_some(block)
    })
    .collect();
    blocks.iter_mut().rev().for_each(Block::parse);
    let mut numbering = Numbering::new(&options);
    blocks.iter_mut().for_each(|block| numbering.number(block).unwrap());
    let edges = blocks.iter().flat_map(Block::edges).copied();
    assert!(edges.eq((0..500).map(|from| [from, from + 1])));
    assert_eq!(reader.progress().bytes_read(), text.len() as u64);
}

#[test]
fn a_file_is_read_when_its_blocks_are_parsed() {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), path(20_000));
    std::fs::write(&file, &text).unwrap();
    let options = Options::default().block_bytes(1000);
    let mut reader = Reader::new([Input::path(&file)], &options).unwrap().read_while_parsing();
    let mut block = Block::default();
    while reader.read(&mut block).unwrap() {
        assert!(block.bytes() < 1000, "it holds no text yet");
    }
    assert_eq!(reader.progress().bytes_read(), text.len() as u64);
}

#[test]
fn a_line_or_a_field_that_never_ends_is_refused_wherever_it_is_read() {
    for (start, filler) in [("1,", "x"), ("1,\"", "a long field\n")] {
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        let endless = filler.repeat((80 << 20) / filler.len());
        std::fs::write(&file, format!("a,b\n{}{start}{endless}", "1,2\n".repeat(40_000))).unwrap();
        let options = Options::default().block_bytes(8 << 20);
        let reader = Reader::new([Input::path(&file)], &options).unwrap().read_while_parsing();
        let error = read_with(reader, &options).unwrap_err();
        assert_eq!((error.kind(), error.line()), (ErrorKind::Limit, Some(40_002)), "{error}");
    }
}

#[test]
fn a_block_that_was_never_resolved_has_no_edges_and_fails_the_numbering() {
    let options = Options::default();
    let mut reader = Reader::new([Input::bytes("g", b"ann bob\n")], &options).unwrap();
    let (mut numbering, mut block) = (Numbering::new(&options), Block::default());
    reader.read(&mut block).unwrap();
    numbering.number_in_order(&mut block).unwrap();
    Numbering::new(&options).resolver().resolve(&mut block);
    assert_eq!((block.edge_count(), block.edges().len()), (1, 0));
    assert!(numbering.finish().is_err());
}

#[test]
fn blocks_that_are_unpacked_out_of_order_are_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.gz", "b.gz"] {
        std::fs::write(folder.path().join(name), gzip(path(100).as_bytes())).unwrap();
    }
    let options = Options::default().block_bytes(20);
    let mut reader = Reader::new([Input::path(&folder)], &options).unwrap();
    assert_eq!(reader.unpack_in_parallel(8), 2);
    let mut blocks: [Block; 6] = Default::default();
    blocks.iter_mut().for_each(|block| assert!(reader.read(block).unwrap()));
    blocks.iter_mut().rev().for_each(Block::unpack);
    let mut numbering = Numbering::new(&options);
    blocks.iter_mut().for_each(|block| _ = numbering.number(block));
    assert!(numbering.finish().is_err());
}
