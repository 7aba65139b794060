//! Claims and lines that must not decide how much memory is used.

use std::io::{self, Read};

use dynpipe_formats::ErrorKind::{Limit, Mismatch};
use dynpipe_formats::{Input, Options};

use crate::graph::read_all;
use crate::support::{Outcome, gzip, path, read};

fn declaring(vertices: &str) -> [(&'static str, String); 4] {
    [
        ("g.mtx", format!("{vertices} {vertices} 1\n1 {vertices}\n")),
        ("g.col", format!("p edge {vertices} 1\ne 1 {vertices}\n")),
        ("g.net", format!("*Vertices {vertices}\n*Edges\n1 {vertices}\n")),
        ("g.graph", format!("{vertices} 1\n{vertices}\n")),
    ]
}

#[test]
fn declared_vertices_are_counted_and_not_stored() {
    let [others @ .., (name, metis)] = declaring("4294967294");
    for (name, text) in others {
        assert_eq!(read(name, text).is("1~4294967294").vertices, 4_294_967_294);
    }
    read(name, metis).fails(Mismatch, 2, "1 of the 4294967294 rows");
}

#[test]
fn too_many_vertices_are_refused_at_the_header() {
    for vertices in ["4294967295", "99999999999999999999999"] {
        for (name, text) in declaring(vertices) {
            read(name, text).fails(Limit, 1, "limit");
        }
    }
    read("g.mtx", "3000000000 2000000000 0\n").fails(Limit, 1, "limit");
}

/// Repeats its bytes for ever.
struct Endless(io::Cursor<Vec<u8>>);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.position() == self.0.get_ref().len() as u64 {
            self.0.set_position(0);
        }
        self.0.read(buffer)
    }
}

#[test]
fn an_endless_line_is_refused() {
    let options = Options::default().skip_bad_lines(true);
    let digits = vec![b'7'; 1 << 20];
    for (top, filler, line) in [
        (Vec::new(), digits.clone(), 1),
        (gzip(path(9000).as_bytes()), gzip(&digits), 9001),
        (b"from,to\n5,\"".to_vec(), b"6\n".repeat(1 << 16), 2),
    ] {
        let stream = top.chain(Endless(io::Cursor::new(filler)));
        read_all([Input::reader("-", stream)], &options).fails(Limit, line, "64 MiB");
    }
}

#[test]
fn a_line_may_be_longer_than_a_block() {
    let name = "n".repeat(300_000);
    read("g", format!("{name} m\nm {name}\n")).is(&format!("{name}~m, m~{name}"));
}
