use std::collections::HashSet;
use std::io::{self, Read, Write};

use dynpipe_algos::sort::Order;
use dynpipe_algos::{Error, Method, Runner, dedup, sort};
use fastrand::Rng;

use crate::{METHODS, random_runner};

/// Each method with the sizes that it can take in little time.
fn cases() -> impl Iterator<Item = (Method, usize)> {
    let small = METHODS.into_iter().flat_map(|method| [0, 1, 30, 600].map(|size| (method, size)));
    small.chain([(Method::Pipe, 150_000), (Method::Sequential, 150_000)])
}

fn random_lines(random: &mut Rng, count: usize, alphabet: &[u8], longest: usize) -> Vec<Vec<u8>> {
    let mut line = || {
        (0..random.usize(..=longest)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    (0..count).map(|_| line()).collect()
}

fn text<'a>(lines: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<u8> {
    lines.into_iter().flat_map(|line| line.iter().copied().chain(*b"\n")).collect()
}

#[test]
fn dedup_keeps_first_occurrences() {
    let mut random = Rng::with_seed(1);
    for (method, size) in cases() {
        let lines = random_lines(&mut random, size, b"a\0\r\xff", 9);
        let mut seen = HashSet::new();
        let expected: Vec<_> = lines.iter().filter(|&line| seen.insert(line)).collect();

        let (mut runner, mut output) = (random_runner(method, &mut random), Vec::new());
        dedup::lines([&text(&lines)[..]], &mut output, &mut runner).unwrap();
        assert!(output == text(expected.iter().copied()), "{method:?}, {size}");
        assert!(dedup::distinct(&lines, &mut runner).unwrap() == expected, "{method:?}, {size}");
    }
}

#[test]
fn sort_orders_lines_by_their_bytes() {
    let mut random = Rng::with_seed(2);
    for (method, size) in cases() {
        let mut lines = random_lines(&mut random, size, b"\0\0\0\t\xff", 20);
        let start = &b"2026-12-25 07:"[..random.usize(..15)];
        lines.iter_mut().for_each(|line| drop(line.splice(..0, start.iter().copied())));
        let (mut runner, mut output) = (random_runner(method, &mut random), Vec::new());
        sort::lines([&text(&lines)[..]], Order::Bytes, &mut output, &mut runner).unwrap();
        lines.sort();
        assert!(output == text(&lines), "{method:?}, {size}");
    }
}

#[test]
fn sort_is_stable() {
    let mut random = Rng::with_seed(3);
    for (method, size) in cases() {
        let keys = [1, 5, 1000][random.usize(..3)];
        let mut items: Vec<_> = (0..size).map(|arrival| (random.u32(..keys), arrival)).collect();
        let mut runner = random_runner(method, &mut random);
        let sorted = sort::by(items.clone(), |a, b| a.0.cmp(&b.0), &mut runner).unwrap();
        items.sort();
        assert!(sorted == items, "{method:?}, {size}");
    }
}

#[test]
fn numeric_order_is_exact_at_any_precision() {
    let huge = "9".repeat(130);
    let [lowest, low, highest] = ["-1", "-", "1"].map(|start| format!("{start}{huge}"));
    let ascending: [&[&str]; _] = [
        &[&lowest],
        &[&low],
        &["-18446744073709551617"],
        &["-18446744073709551616"],
        &["-2", " -02.0 km"],
        &["-.5"],
        &["0", "-0", "", "+3", "x", "-", "0.000", "- 1"],
        &["0.00000000000000000001"],
        &["0.00000000000000000002"],
        &["1e9", "1", "\t1.", "1,5"],
        &["1.00000000000000001"],
        &["9999999999999999"],
        &["10000000000000000"],
        &["10000000000000001"],
        &[&huge],
        &[&highest],
    ];
    let text = |groups: &[&[&str]]| groups.concat().join("\n") + "\n";
    let mut shuffled = ascending;
    Rng::with_seed(4).shuffle(&mut shuffled);
    for method in METHODS {
        let (input, mut output) = (text(&shuffled), Vec::new());
        sort::lines([input.as_bytes()], Order::Numeric, &mut output, &mut Runner::new(method))
            .unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), text(&ascending));
    }
}

#[test]
fn lines_may_be_longer_than_a_read_and_lack_the_last_line_feed() {
    let long = vec![b'x'; 400_000];
    let (first, mut output) = ([&long[..], b"\ny"].concat(), Vec::new());
    dedup::lines([&first[..], b"", &long[..], b"z"], &mut output, &mut Runner::default()).unwrap();
    assert!(output == [&long[..], b"\ny\nz\n"].concat());
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ConnectionReset.into())
    }
}

impl Write for Broken {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn errors_of_the_reader_and_the_writer_keep_their_kind() {
    let kind = |outcome| match outcome {
        Err(Error::Io(error)) => error.kind(),
        other => panic!("{other:?}"),
    };
    for method in METHODS {
        let (runner, line) = (&mut Runner::new(method), b"a\n".as_slice());
        assert_eq!(
            kind(dedup::lines([line.chain(Broken)], io::sink(), runner)),
            io::ErrorKind::ConnectionReset
        );
        assert_eq!(kind(dedup::lines([line], Broken, runner)), io::ErrorKind::BrokenPipe);
        assert_eq!(
            kind(sort::lines([Broken], Order::Bytes, io::sink(), runner)),
            io::ErrorKind::ConnectionReset
        );
        assert_eq!(
            kind(sort::lines([line], Order::Bytes, Broken, runner)),
            io::ErrorKind::BrokenPipe
        );
    }
}
