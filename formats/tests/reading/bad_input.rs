//! No answer is better than a wrong one.

use std::io::{self, Read};

use dynpipe_formats::ErrorKind::{Corrupt, Io, Malformed, Unsupported};
use dynpipe_formats::{Input, Options};

use crate::graph::read_all;
use crate::support::{ARCHIVERS, Outcome, path, read, read_with};

#[test]
fn a_message_has_the_file_the_line_the_cause_and_the_flag() {
    let error = read("roads.txt", "# top\n\n5 6\n7\n8 9\n").fails(Malformed, 4, "--skip-bad-lines");
    assert!(error.to_string().starts_with("roads.txt: line 4: `7` has no column 2"));
}

#[test]
fn a_malformed_line_fails_or_is_skipped_and_counted() {
    for (line, cause) in [
        ("7", "no column 2"),
        ("Total,2", "footer"),
        ("\"7\"x,8", "closing quote"),
        ("Ng, A,8", "more fields"),
        ("7,8\0\0", "NUL"),
    ] {
        let text = format!("from,to\n5,6\n{line}\n8,9\n");
        read("g.csv", &text).fails(Malformed, 3, cause);
        let graph = read_with("g.csv", &text, &Options::default().skip_bad_lines(true));
        assert_eq!(graph.warns("5~6, 8~9", "line 3").report.skipped_lines, 1);
    }
}

#[test]
fn a_missing_end_leaves_the_other_vertex() {
    let graph = read("g.csv", "5,\n\\N,6\n7,8\n").is("5~5, 6~6, 7~8");
    assert_eq!((graph.report.edges_read, graph.report.missing_ends), (1, 2));
    read("g.csv", "from,to\nal,\"\"\n").is("al~al");
}

#[test]
fn an_open_quote_is_never_skipped_with_the_lines_that_it_swallows() {
    let options = Options::default().skip_bad_lines(true);
    read_with("g.csv", "5,6\n\"7,8\n8,9\n", &options).fails(Malformed, 2, "not closed");
}

#[test]
fn a_message_shows_no_control_characters() {
    read("g", "5 6\n\x1b[2J\n").fails(Malformed, 2, "`\\u{1b}[2J`");
}

#[test]
fn an_archive_that_is_cut_anywhere_is_refused() {
    let options = Options::default().skip_bad_lines(true);
    for pack in ARCHIVERS {
        let whole = pack(path(30).as_bytes());
        for len in 4..whole.len() {
            assert_eq!(read_with("g", &whole[..len], &options).unwrap_err().kind(), Corrupt);
        }
    }
}

#[test]
fn a_large_archive_that_is_cut_or_damaged_is_refused() {
    let text = path(30_000);
    for pack in ARCHIVERS {
        let mut bytes = pack(text.as_bytes());
        let end = bytes.len();
        assert_eq!(read("g", &bytes[..end - 9]).unwrap_err().kind(), Corrupt);
        bytes[end * 3 / 4] ^= 0x55;
        read("g", &bytes).unwrap_err();
    }
}

#[test]
fn half_a_character_of_utf16_is_refused() {
    read("g", b"\xff\xfe5\0 \x006\0\n").fails(Malformed, 1, "encoding");
}

#[test]
fn a_failing_stream_is_not_an_ended_one() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let text = path(20_000);
    let input = Input::reader("-", text.as_bytes().chain(Broken));
    read_all([input], &Options::default()).fails(Io, 20_001, "unplugged");
}

#[test]
fn foreign_formats_are_refused_by_name() {
    let files: [(&[u8], &str); 7] = [
        (b"<?xml version=\"1.0\"?>\n<gexf xmlns=\"x\">\n", "GEXF"),
        (b"digraph roads {\n a -> b\n}\n", "DOT"),
        (b"{\n  \"nodes\": []\n}\n", "JSON"),
        (b"<!DOCTYPE html>\n<p>Not found</p>\n", "HTML"),
        (b"PK\x03\x04\x14\0", "xlsx"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"\x01\0\0\0\x02\0\0\0", "binary"),
    ];
    for (bytes, format) in files {
        read("-", bytes).fails(Unsupported, None, format);
        read("g.csv.gz", ARCHIVERS[0](bytes)).fails(Unsupported, None, format);
    }
}
