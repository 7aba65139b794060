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
        ("g.csv", ",from,to,km\n0,a,b,3\n1,b,c,4\n", &[3.0, 4.0]),
        ("g.csv", "\"from\",\"to\",\"km\"\n\"1\",a,b,3\n\"2\",b,c,4\n", &[3.0, 4.0]),
        ("g.csv", "a,b,weight\n1,2,5\n", &[5.0]),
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

#[test]
fn a_column_of_numbers_has_one_decimal_mark() {
    let weights = |rows: &str, setting| {
        let options =
            Options::default().weighted(true).absent_weight(f64::INFINITY).set(setting).unwrap();
        read(
            "g",
            &rows.split(' ').map(|it| format!("1;2;{it}\n")).collect::<String>().repeat(30),
            &options,
        )
        .map(|it| it.0[..2].to_vec())
    };
    assert_eq!(weights("1.250 870,5", "no-header"), Ok(vec![1250.0, 870.5]));
    assert_eq!(weights("410,250 1,200,300", "no-header"), Ok(vec![410_250.0, 1_200_300.0]));
    assert_eq!(weights("1.250 0.5", "no-header"), Ok(vec![1.25, 0.5]));
    assert_eq!(weights("1.250 2", "decimal-mark=comma"), Ok(vec![1250.0, 2.0]));
    for (rows, cause) in [
        ("2 1.250", "separator"),
        ("2 1,250", "separator"),
        ("0,5 0.5", "separator"),
        ("2 9007199254740993", "2^53"),
    ] {
        assert!(weights(rows, "no-header").unwrap_err().to_string().contains(cause), "{rows}");
    }
    assert_eq!(weights("inf 2", "no-header"), Ok(vec![0.0, 0.0]), "two lone vertices");
}

#[test]
fn weights_come_only_from_where_the_file_puts_them() {
    let weights = |text: &str, setting| {
        read("g", text, &Options::default().weighted(true).set(setting).unwrap()).map(|it| it.0)
    };
    assert_eq!(
        weights("a b {'n': 1, 'weight': 3}\nb c {'weight': np.float64(1.5)}\n", "partial"),
        Ok(vec![3.0, 1.5])
    );
    assert_eq!(weights("p min 2 1\na 1 2 0 9 3\n", "partial"), Ok(vec![3.0]));
    for (text, setting, cause) in [
        ("from,to,timestamp\na,b,7\n", "partial", "--weight"),
        ("1 2 1900000000\n", "partial", "--weight"),
        ("%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 5\n", "partial", "skew"),
        ("0 0\n4 0\n", "format=matrix", "--zeros edges"),
    ] {
        assert!(weights(text, setting).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn numbers_that_could_be_dates_are_refused_with_their_format() {
    for (time, year) in [("2031", 2031), ("2031030109", 2031), ("47908", 2031)] {
        let (text, options) =
            (format!("a b {time}\n"), Options::default().time_column(Column::Number(3)));
        let remedy = read("g", &text, &options).unwrap_err().remedies()[0].settings[0].clone();
        let nanos = read("g", &text, &options.set(&remedy).unwrap()).unwrap().1[0];
        assert_eq!(1970 + (nanos / 1_000_000_000 + 86_400) / 31_556_952, year, "{time}");
    }
}
