//! One graph, saved in every way that should change nothing.

use std::io::{self, Read};

use dynpipe_formats::{Input, Options};
use fastrand::Rng;

use crate::graph::read_all;
use crate::support::{ARCHIVERS, Outcome, gzip, read, read_with};

const NUMBERS: [&str; 5] = ["0", "17", "4200", "123456789", "-3"];
const WORDS: [&str; 5] = ["Ana", "Björn", "O'Neil", "x-17", "Zoë"];
const PHRASES: [&str; 5] = ["Cape Town", "São Tomé", "Lyon", "St. John's", "Den Haag"];

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let names = pick(rng, &[NUMBERS, WORDS, PHRASES]);
        let edges: Vec<_> =
            (0..rng.usize(4..9)).map(|at| [names[at % 5], names[(at + 1) % 5]]).collect();
        let (name, text) = write(rng, &edges, names == PHRASES);
        let graph =
            read(name, encode(rng, &text)).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        let expected: Vec<_> = edges.iter().map(|edge| edge.join("~")).collect();
        assert_eq!((graph.edges, graph.vertices), (expected, 5), "{name}: {text:?}");
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn write(rng: &mut Rng, edges: &[[&str; 2]], has_spaces: bool) -> (&'static str, String) {
    let (delimiter, name) = pick(
        rng,
        &[(" ", "g.txt"), ("\t", "g.tsv"), (",", "g.csv"), (";", "g.csv"), ("|", "g.txt")],
    );
    let quote = if (has_spaces && delimiter == " ") || rng.u8(..4) == 0 { "\"" } else { "" };
    let padding = pick(rng, &["", "", " "]);
    let columns = rng.usize(2..=3);
    let row = |fields: [&str; 3]| {
        fields.map(|field| format!("{padding}{quote}{field}{quote}{padding}"))[..columns]
            .join(delimiter)
    };
    let mut lines = Vec::new();
    lines.extend(
        pick(rng, &[None, None, Some("# saved on Monday"), Some("Links between our offices")])
            .map(String::from),
    );
    let headers = [None, Some(["source", "target", "weight"]), Some(["FROM", "TO", "KM"])];
    lines.extend(pick(rng, &headers).map(row));
    for &[source, target] in edges {
        lines.push(row([source, target, pick(rng, &["1.5", "0.25"])]));
        if rng.u8(..8) == 0 {
            lines.push(pick(rng, &["", "  ", delimiter]).into());
        }
    }
    // In a list that is split at blanks, a title could be a row unless it stands apart.
    lines
        .iter_mut()
        .filter(|line| line.starts_with("Links") && delimiter == " ")
        .for_each(|title| title.push(':'));
    let line_end = pick(rng, &["\n", "\r\n", "\r"]);
    (pick(rng, &[name, "-"]), lines.join(line_end) + pick(rng, &[line_end, ""]))
}

fn encode(rng: &mut Rng, text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    let bytes = match rng.u8(..8) {
        0 => marked.into_bytes(),
        1 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        2 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        4 => text.chars().map(|char| char as u8).collect(),
        _ => text.into(),
    };
    if rng.u8(..10) == 0 { pick(rng, &ARCHIVERS)(&bytes) } else { bytes }
}

#[test]
fn other_encodings_are_read_on_request() {
    let wide = Vec::from_iter("5 6\n".encode_utf16().flat_map(u16::to_le_bytes));
    let error = read("g", &wide).refuses("--encoding utf-16le");
    read_with("g", wide, &Options::default().set(&error.remedies()[0].settings[0]).unwrap())
        .is("5~6");
    read_with(
        "g",
        b"from,to\n\x83\x7c,b\n",
        &Options::default().set("encoding=shift_jis").unwrap(),
    )
    .is("ポ~b");
}

#[test]
fn archives_may_be_concatenated_nested_or_misnamed() {
    for pack in ARCHIVERS {
        read("-", [pack(b"5 6\n6"), pack(b" 7\n")].concat()).is("5~6, 6~7");
        read("g.txt", gzip(&pack(b"5 6\n"))).is("5~6");
        read("g.graph.gz", pack(b"2 1\n2\n1\n")).is("1~2, 2~1");
        read("-", pack(b"")).is("");
    }
    read("g.gz", "BZh9 6\n").is("BZh9~6");
}

#[test]
fn a_file_without_rows_is_an_empty_graph() {
    for name in ["-", "g.csv", "g.mtx", "g.graph", "g.net"] {
        for text in ["", "\u{feff}", "\n \r\n", "# nothing\n"] {
            assert_eq!(read(name, text).is("").vertices, 0);
        }
    }
}

#[test]
fn a_stream_may_arrive_a_byte_at_a_time() {
    struct Drip<'a>(&'a [u8]);
    impl Read for Drip<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }
    let wide: Vec<_> =
        "\u{feff}to,from\r\n😀,é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ARCHIVERS.map(|pack| pack(&wide)).iter().chain([&wide]) {
        read_all([Input::reader("-", Drip(bytes))], &Options::default()).is("é~😀");
    }
}
