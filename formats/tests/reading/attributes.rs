//! The weights and the times of edges.

use dynpipe_formats::{Block, Column, Error, ErrorKind, Input, Numbering, Options, Reader};

fn read(name: &str, text: &str, options: &Options) -> Result<(Vec<f64>, Vec<i64>), Error> {
    let mut reader = Reader::new([Input::bytes(name, text.as_bytes())], options)?;
    let (mut numbering, mut block) = (Numbering::new(options), Block::default());
    let (mut weights, mut times) = (Vec::new(), Vec::new());
    while reader.read(&mut block)? {
        numbering.number(&mut block)?;
        weights.extend(block.weights());
        times.extend(block.times());
    }
    Ok((weights, times))
}

#[test]
fn each_format_gives_its_own_weights() {
    let cases: [(&str, &str, &[f64]); _] = [
        ("g.txt", "1 2 0.5\n2 3 -7\n", &[0.5, -7.0]),
        ("g.csv", "from,Weight,to,note\na,\" 1e3\",b,x\n", &[1000.0]),
        ("g.csv", "from,to,km\na,,1\na,b,4\nc,,\n", &[0.0, 4.0, 0.0]),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0\n", &[0.0]),
        ("g.gr", "p sp 2 1\na 1 2 75\n", &[75.0]),
        ("g.metis", "2 1 1\n2 9\n1 9\n", &[9.0, 9.0]),
        (
            "g.net",
            "*Vertices 3\n1 a\n*Edges\n1 2 2.5\n2 3\n*Edgeslist\n1 3\n",
            &[0.0, 2.5, 1.0, 1.0],
        ),
        ("g.net", "*Vertices 2\n*Matrix\n0 3\n0 0\n", &[3.0]),
    ];
    for (name, text, expected) in cases {
        for bytes in [1, 1000] {
            let options = Options::default().null("").block_bytes(bytes);
            assert_eq!(read(name, text, &options).unwrap(), (vec![], vec![]));
            assert_eq!(read(name, text, &options.weighted(true)).unwrap().0, expected, "{text}");
        }
    }
}

#[test]
fn a_weight_that_is_missing_or_not_finite_is_an_error() {
    let cases = [
        ("g.txt", "a b 1\nb c\n", 2, "has no weight"),
        ("g.csv", "from,to,weight\na,b,1\nb,c,NaN\n", 3, "not a finite number"),
        ("g.txt", "a b 1\nb c inf\n", 2, "not a finite number"),
        ("g.txt", "1 2\n2 3\n", 1, "must be named"),
        ("g.txt", "1 2 3 4\n2 3 4 5\n", 1, "must be named"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", 3, "no weight"),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate complex general\n2 2 1\n1 2 3 4\n",
            3,
            "complex",
        ),
        ("g.metis", "2 1\n2\n1\n", 2, "has no weight"),
    ];
    for (name, text, line, words) in cases {
        let error = read(name, text, &Options::default().weighted(true)).unwrap_err();
        assert!(error.line() == Some(line) && error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_skipped_line_leaves_neither_its_weight_nor_its_time() {
    let options =
        Options::default().weight_column(Column::Number(4)).time_column(Column::Number(3));
    let text = "a b 1 10\nb c soon 20\nc d 3 heavy\nd e 1970-01-01T00:00:04Z 40\n";
    let expected = (vec![10.0, 40.0], vec![1_000_000_000, 4_000_000_000]);
    assert_eq!(read("g.txt", text, &options.clone().skip_bad_lines(true)).unwrap(), expected);
    assert_eq!(read("g.txt", text, &options).unwrap_err().line(), Some(2));
}

#[test]
fn a_column_that_cannot_be_had_is_refused() {
    let time = |column: &str| Options::default().time_column(column.parse().unwrap());
    for (name, text, column) in [
        ("g.csv", "from,to\na,b\n", "when"),
        ("g.txt", "1 2 3\n", "2"),
        ("g.gr", "p sp 2 1\na 1 2 3\n", "4"),
    ] {
        assert_eq!(read(name, text, &time(column)).unwrap_err().kind(), ErrorKind::Mismatch);
    }
}
