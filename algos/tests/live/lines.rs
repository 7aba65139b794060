use std::io::{self, Read};

use dynpipe_algos::Error;
use dynpipe_algos::live::Update::{self, Delete, Insert, Report};
use dynpipe_algos::live::{Label, UpdateReader, Watch};
use dynpipe_formats::{ErrorKind, Input, Options};

/// Gives its text in pieces of one size.
struct Dribble<'a>(&'a [u8], usize);

impl Read for Dribble<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(buffer)
    }
}

type Parsed = (Vec<Update<Label>>, Option<dynpipe_formats::Error>);

/// The updates and the error, which must not depend on how reads are split.
fn parse(text: &[u8], options: &Options) -> Parsed {
    let [whole, pieces @ ..] = [usize::MAX, 1, 2, 7].map(|piece| {
        let (mut updates, mut failure) = (Vec::new(), None);
        let input = Input::reader("log", Dribble(text, piece));
        for batch in UpdateReader::new(input, options).unwrap() {
            assert_eq!(failure, None);
            batch.map_or_else(|error| failure = Some(error), |batch| updates.extend(batch));
        }
        (updates, failure)
    });
    assert!(pieces.iter().all(|parsed| *parsed == whole), "{}", text.escape_ascii());
    whole
}

fn edge(update: fn(Label, Label) -> Update<Label>, a: &str, b: &str) -> Update<Label> {
    update(a.into(), b.into())
}

#[test]
fn the_way_a_stream_is_saved_changes_nothing() {
    let expected = vec![edge(Insert, "a", "-1"), edge(Delete, "-1", "007"), Report];
    let utf16 = "\u{feff}a -1\r\n- -1 007\r\n?".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [
        b"a -1\n- -1 007\n?\n".to_vec(),
        b"\xef\xbb\xbf+ a -1\r\n\r\n  -  -1 \t007 \r\n ? ".to_vec(),
        b"# log\ra -1 1700000000\r% more\r- -1 007 \"\r?\r".to_vec(),
        b"+,a,-1\n,,\n-,-1,007\n?,,\n".to_vec(),
        b"\"a\"; -1\n- -1;\"007\"\n?".to_vec(),
        b"+\ta\t-1\n-\t-1\t007\n?\t\t\n".to_vec(),
        b"+ | a | -1\n- | -1 | 007\n?".to_vec(),
        b"Source,Target\na,-1\n-,-1,007\n?".to_vec(),
        b"op,time,to,from\n+,1,-1,a\n-,2,007,-1\n?".to_vec(),
        utf16,
    ] {
        let parsed = parse(&text, &Options::default().exact_names(true));
        assert_eq!(parsed, (expected.clone(), None), "{}", text.escape_ascii());
    }
}

#[test]
fn names_are_text() {
    let long = "a name that is too long to be kept inline";
    let text = format!("New York,{long}\n+ ?,#1\n\"-\",\"say \"\"hi\"\"\"\n");
    let expected = vec![
        edge(Insert, "New York", long),
        edge(Insert, "?", "#1"),
        edge(Insert, "-", "say \"hi\""),
    ];
    assert_eq!(
        parse(text.as_bytes(), &Options::default().header(false).exact_names(true)),
        (expected, None)
    );
}

#[test]
fn options_override_the_first_row() {
    let first = |text: &str, options: Options| parse(text.as_bytes(), &options).0.remove(0);
    let options = Options::default;
    assert_eq!(first("user1 user2\n", options()), edge(Insert, "user1", "user2"));
    assert_eq!(first("user2 user1 0.5\n", options()), edge(Insert, "user2", "user1"));
    assert_eq!(first("from to\n", options().header(false)), edge(Insert, "from", "to"));
    assert_eq!(first("who whom\na b\n", options().header(true)), edge(Insert, "a", "b"));
    assert_eq!(first("a,b c\n", options().delimiter(b' ')), edge(Insert, "a,b", "c"));
}

#[test]
fn a_bad_line_is_named_or_skipped() {
    for bad in ["a", "+ a", "-", "- a ", "? a", "\"a b", "a,b", "a \0"] {
        let text = format!("# top\r\nx y\r\n\r\n{bad}\r\ny z\r\n");
        let (updates, error) = parse(text.as_bytes(), &Options::default());
        let error = error.expect(bad);
        assert_eq!((updates.len(), error.file(), error.line()), (1, Some("log"), Some(4)), "{bad}");
        assert!(error.to_string().contains("--skip-bad-lines"), "{error}");

        let options = Options::default().skip_bad_lines(true);
        let mut reader = UpdateReader::new(Input::bytes("log", text.as_bytes()), &options).unwrap();
        assert_eq!(reader.by_ref().flat_map(Result::unwrap).count(), 2);
        assert_eq!((reader.skipped_lines(), reader.take_warnings().len()), (1, 1));
    }
}

#[test]
fn a_line_is_given_without_reading_on() {
    struct Silence;
    impl Read for Silence {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("this read would have blocked");
        }
    }
    for line in ["?\n", "a b\r", "1234567 1234567\n", "a-long-name another-long-name\n"] {
        let input = Input::reader("pipe", line.as_bytes().chain(Silence));
        let batch = UpdateReader::new(input, &Options::default()).unwrap().next();
        assert_eq!(batch.unwrap().unwrap().len(), 1);
    }
}

#[test]
fn an_endless_line_is_refused() {
    let input = Input::reader("log", b"a b\n".chain(io::repeat(b'x')));
    let reader = UpdateReader::new(input, &Options::default().skip_bad_lines(true)).unwrap();
    let error = reader.last().unwrap().unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Limit, Some(2)));
}

#[test]
fn reports_above_a_bad_line_arrive_and_the_last_does_not() {
    let text = b"a b\n?\nb c\noops\n?\n";
    for input in [Input::bytes("log", text), Input::reader("log", &text[..])] {
        let (mut reader, mut seen) =
            (UpdateReader::new(input, &Options::default()).unwrap(), vec![]);
        let outcome = Watch::components()
            .read(&mut reader, |reports| seen.extend(reports.map(|report| report.updates)));
        assert!(matches!(outcome, Err(Error::Input(error)) if error.line() == Some(4)));
        assert_eq!(seen, [1]);
    }
}
