//! A stream of updates is read as a file is, however it arrives.

use std::io::{self, Read};

use dynpipe_formats::{Error, Input, Label, Options, Update, UpdateReader};
use fastrand::Rng;

use crate::graph::read_all;

struct Pieces<'a>(&'a [u8], Rng);

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = 1 << self.1.u8(..10);
        (&mut self.0).take(self.1.u64(1..=most)).read(buffer)
    }
}

fn inserts(input: Input<'_>, options: &Options) -> Result<Vec<String>, Error> {
    let updates = UpdateReader::new(input, options)?.collect::<Result<Vec<_>, _>>()?.concat();
    let show = |update: Update<Label>| match update {
        Update::Insert(a, b) => {
            [a, b].map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()).join("~")
        }
        other => format!("{other:?}"),
    };
    Ok(updates.into_iter().map(show).collect())
}

fn table(random: &mut Rng) -> String {
    const NAMES: [&[&str]; 4] = [
        &["1", "2", "30", "400", "5000000000", "7"],
        &["al", "bo", "cy", "di", "ed", "Zoë"],
        &["u1", "u20", "u3", "u44", "u5", "u6"],
        &["\"Ng, A\"", "\"two\nlines\"", "\"- a b\"", "al", "\"say \"\"hi\"\"\"", "\"x\n+ y,z\""],
    ];
    const ODD: [&str; 10] =
        ["NULL", "7.0", "007", "Total", "#tag", "Zoe\u{308}", "-1", "\"\"", "x y", "\"open"];
    let kind = random.usize(..4);
    let delimiter = random
        .choice([",", ";", "\t", " "].into_iter().take(if kind == 3 { 3 } else { 4 }))
        .unwrap();
    let extra = random.choice(["", "", "0.5"]).unwrap();
    let row = |cells: [&str; 3]| cells[..2 + usize::from(!extra.is_empty())].join(delimiter);
    let mut lines =
        Vec::from_iter(random.choice([None, None, Some("# made today".to_owned())]).unwrap());
    if kind == 3 || random.bool() {
        lines.push(row(random
            .choice([["source", "target", "weight"], ["to", "from", "p"]])
            .unwrap()));
        lines.extend((random.u8(..5) == 0).then(|| row(["-", "-", "-"])));
    }
    let (rows, oddness) =
        (random.choice([3, 12, 500]).unwrap(), random.choice([10, 1000, usize::MAX]).unwrap());
    for at in 0..rows {
        let [a, b] = [0, 1].map(|end| match at > 0 && random.usize(..oddness) == 0 {
            true => ODD[random.usize(..ODD.len())],
            false => NAMES[kind][3 * end + random.usize(..3)],
        });
        lines.push(if random.bool() { row([a, b, extra]) } else { row([b, a, extra]) });
        lines.extend(
            (random.u8(..30) == 0).then(|| random.choice(["", "# a longer note"]).unwrap().into()),
        );
    }
    let line_end = random.choice(["\n", "\r\n", "\r"]).unwrap();
    lines.join(line_end) + random.choice([line_end, ""]).unwrap()
}

#[test]
fn a_table_gives_the_same_edges_or_the_same_refusal_in_any_pieces() {
    let (mut answers, mut refusals) = (0, 0);
    for seed in 0..600 {
        let (mut random, options) = (Rng::with_seed(seed), Options::default());
        let text = table(&mut random);
        let is_edge = |edge: &String| edge.split_once('~').is_some_and(|(a, b)| a != b);
        let proper = |edges: Vec<String>| Vec::from_iter(edges.into_iter().filter(is_edge));
        let expected = read_all([Input::bytes("-", text.as_bytes())], &options)
            .map(|graph| proper(graph.edges));
        for input in [
            Input::bytes("-", text.as_bytes()),
            Input::reader("-", Pieces(text.as_bytes(), random)),
        ] {
            match (&expected, inserts(input, &options).map(proper)) {
                // A stream stops at two spellings of a name, which a file finds only at its end.
                (Err(_), Err(found)) if found.to_string().contains("one spelling") => {}
                // Until its sample is whole, a column that is not all integers is text.
                (Err(expected), Err(found)) if expected.to_string().contains("footer") => {
                    assert!(found.line() >= expected.line())
                }
                (Err(expected), Err(found)) => assert_eq!(
                    (expected.kind(), expected.line()),
                    (found.kind(), found.line()),
                    "seed {seed}: {expected}\n{found}"
                ),
                (expected, found) => assert_eq!(expected, &found, "seed {seed}: {text:?}"),
            }
        }
        *if expected.is_ok() { &mut answers } else { &mut refusals } += 1;
    }
    assert!(answers > 300 && refusals > 80, "{answers} answers, {refusals} refusals");
}

#[test]
fn lines_that_were_misread_alone_are_an_error() {
    let input = Input::reader("-", b"payer shop\n".chain(&b"1 20\n2 30\n"[..]));
    assert!(inserts(input, &Options::default()).unwrap_err().to_string().contains("misread"));
}

#[test]
fn a_row_from_the_far_future_is_the_bad_line() {
    const FAR: u64 = 5_000_000_000;
    let timed = |times: &[u64], skips| {
        let text = String::from_iter(
            times.iter().zip(1..).map(|(time, at)| format!("a v{at} {}\n", 1_900_000_000 + time)),
        );
        let options = Options::default().set("time=3").unwrap().skip_bad_lines(skips);
        inserts(Input::bytes("g", text.as_bytes()), &options)
            .map(|it| it.join(" "))
            .map_err(|it| it.line())
    };
    assert_eq!(timed(&[0, FAR, 1, 2], false), Err(Some(2)));
    assert_eq!(timed(&[FAR, 1, 2], false), Err(Some(1)));
    assert_eq!(timed(&[0, FAR, 1, 2], true), Ok("a~v1 a~v3 a~v4".into()));
    assert_eq!(timed(&[0, FAR, FAR + 1, 2], false), Err(Some(4)));
    assert_eq!(timed(&[0, FAR], false), Err(Some(2)));
    assert_eq!(timed(&[0, FAR / 100], false), Ok("a~v1 a~v2".into()));
    assert_eq!(timed(&[0, FAR, FAR, 1, 2, 3], true), Err(Some(6)));
    let (text, options) = (
        b"a b 2031-01-01\nc d 2031-03-01\n?\ne f 2031-03-02\n",
        Options::default().set("time=3").unwrap(),
    );
    assert_eq!(
        inserts(Input::bytes("g", text), &options).unwrap(),
        ["a~b", "c~d", "Report", "e~f"]
    );
}

/// Detection reads this file to its end, to see that a name of the first row recurs.
#[test]
fn a_file_goes_on_from_its_bookmark_however_far_detection_has_read() {
    let rows = (0..30_000).map(|row| format!("n{row},m{row}\n"));
    let text = format!("ann,bo\n{}ann,n5\n", rows.collect::<String>());
    let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
    let open = |text: &str| {
        std::fs::write(&file, text).unwrap();
        UpdateReader::new(Input::path(&file), &Options::default()).unwrap()
    };
    let mut first = open(&text);
    assert!(first.all(|batch| batch.is_ok()) && first.bookmark().is_seekable());

    let mut second = open(&(text + "bo,n5\n"));
    second.resume(first.bookmark()).unwrap();
    let updates = second.collect::<Result<Vec<_>, _>>().unwrap().concat();
    assert_eq!(updates, [Update::Insert("bo".into(), "n5".into())]);
}

/// The updates of runs that each resume the one before, and are interrupted after their text but for the last.
#[cfg(unix)]
fn resumed(texts: &[&str]) -> Vec<String> {
    use dynpipe_formats::{Bookmark, Pipe};

    let (mut bookmark, mut all) = (Bookmark::default(), Vec::new());
    for (run, text) in texts.iter().enumerate() {
        let (silent, _still_open) = io::pipe().unwrap();
        let pipe = Pipe::new(std::os::fd::OwnedFd::from(silent).into()).unwrap();
        let interrupt = pipe.interrupt();
        interrupt.interrupt();
        let stream = text.as_bytes().chain(pipe.take(u64::from(run + 1 < texts.len())));
        let input = Input::reader("-", stream).interrupted_by(interrupt);
        let mut reader = UpdateReader::new(input, &Options::default()).unwrap();
        reader.resume(bookmark).unwrap();
        all.extend(reader.by_ref().flat_map(Result::unwrap).map(|update| format!("{update:?}")));
        bookmark = reader.bookmark();
    }
    all
}

#[cfg(unix)]
#[test]
fn a_stream_may_be_interrupted_at_any_two_bytes() {
    for text in [
        "1 2\n123 4\n123 5\n",
        "1 2 5\n7 7 9\n- 1 1 5\n",
        "# calls\n\nsource,target\nu31,u8\nu1,u2\n",
    ] {
        let whole = resumed(&[text]);
        for (a, b) in (0..text.len()).flat_map(|a| (a..text.len()).map(move |b| (a, b))) {
            let parts = [&text[..a], &text[a..b], &text[b..]];
            assert_eq!(resumed(&parts), whole, "{parts:?}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_long_stream_with_bare_carriage_returns_can_be_resumed() {
    let text = String::from_iter((0..5000).map(|at| format!("{at},{}\r", at + 1)));
    assert_eq!(resumed(&[&text, "7,8\r"]).len(), 5001);
}

#[cfg(unix)]
#[test]
fn a_writer_that_starts_again_leaves_no_cut_line() {
    let restarted = resumed(&["\nsource,target\n1,2\n20,3", "\nsource,target\n20,30\n"]);
    assert_eq!(restarted, resumed(&["1,2\n20,30\n"]));
    assert_eq!(resumed(&["1 2 5\n7 ", "7 8 9\n"]), resumed(&["1 2\n7 8\n"]));
    assert_eq!(resumed(&["1 2 5\n- 1", "- 1 2\n"]), resumed(&["1 2\n- 1 2\n"]));
    assert_eq!(resumed(&["1 2 5\n- 1 2\n7 ", "7 9\n"]), resumed(&["1 2\n- 1 2\n7 7\n"]));
    assert_eq!(resumed(&["sour", "source target\nann bo\n"]), resumed(&["ann bo\n"]));
}

#[test]
fn a_doubt_about_answered_lines_waits_for_the_next() {
    let stream = b"a1 a2\n".chain(&b"a2 a;3\n"[..]).chain(&b"a1 a4\n"[..]);
    assert_eq!(
        inserts(Input::reader("-", stream), &Options::default()).unwrap(),
        ["a1~a2", "a2~a;3", "a1~a4"]
    );
}
