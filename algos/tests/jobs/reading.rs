//! The front of the graph jobs: the same bytes on any workers and in any blocks.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use dynpipe::Config;
use dynpipe_algos::triangles::Query;
use dynpipe_algos::{EdgeBlock, Error, Graph, Method, Runner, components, generate};
use dynpipe_formats::write::{Table, TableFormat};
use dynpipe_formats::{Input, Options};
use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{METHODS, random_runner};

fn table(text: &mut Vec<u8>) -> Table<'_> {
    Table::new(text, TableFormat::default())
}

/// Every output and report of both jobs.
fn outputs(path: &Path, options: &Options, runner: &mut Runner) -> Result<String, Error> {
    let (graph, mut text) = (|| Graph::read([Input::path(path)], options), Vec::new());
    let found = components::find(graph()?, runner)?;
    found.write_labels(&mut table(&mut text), runner)?;
    found.write_members(&mut table(&mut text), runner)?;
    found.write_sizes(&mut table(&mut text))?;
    writeln!(text, "{found:?} {:?}", found.report())?;
    components::write_largest(graph, &mut table(&mut text), runner)?;
    let found = Query::new().per_vertex(true).run(graph()?, runner)?;
    found.write_per_vertex(&mut table(&mut text), runner)?;
    writeln!(text, "{found:?} {:?} {:?}", found.average_clustering(), found.report())?;
    Query::new().write_list(&mut table(&mut text)).run(graph()?, runner)?;
    Ok(String::from_utf8_lossy(&text).into())
}

/// Asserts that a random schedule gives what one worker gives, and tells whether that is an error.
fn fails_alike(path: &Path, options: &Options, random: &mut Rng) -> bool {
    let outcome = |mut runner| outputs(path, options, &mut runner).map_err(|it| it.to_string());
    let expected = outcome(Runner::default().config(Config::new().workers(1)));
    assert_eq!(outcome(random_runner(Method::Pipe, random)), expected);

    // Other blocks may give other ids, and so another order of the list.
    let usual = options.clone().block_bytes(128 << 10);
    let sequential = outputs(path, &usual, &mut Runner::new(Method::Sequential));
    let sorted = |text: String| {
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    assert_eq!(sequential.map(sorted).map_err(|it| it.to_string()), expected.clone().map(sorted));
    expected.is_err()
}

/// A table with names of every kind, which only exact names admit together, and now and then a bad line.
fn random_table(random: &mut Rng, rows: usize) -> String {
    let mut text = String::from("from,to\n");
    for _ in 0..rows {
        let [a, b] = [random.u8(..20), random.u8(..20)];
        text += &match random.u16(..400) {
            0 => "alone\n".into(),
            1..6 => format!("0{a},\" name {b}\"\n"),
            6..100 => format!("\"{a},\n{b},\"\"\r\n\",{b}\n"),
            100..200 => format!("name {a},{}\r\n", u64::MAX - u64::from(b)),
            200..300 => format!("name {a},name {b}\n"),
            _ => format!("{a},{b}\n"),
        };
    }
    text
}

fn random_options(random: &mut Rng) -> Options {
    Options::default()
        .exact_names(random.u8(..8) > 0)
        .skip_bad_lines(random.u8(..3) == 0)
        .block_bytes(random.usize(1..200))
}

#[test]
fn a_file_reads_the_same_in_any_blocks_even_where_they_cut_a_quoted_field() {
    let (random, folder) = (&mut Rng::with_seed(4), tempfile::tempdir().unwrap());
    let file = folder.path().join("g.csv");
    let fails = |_: &u32| {
        fs::write(&file, random_table(random, 300)).unwrap();
        fails_alike(&file, &random_options(random), random)
    };
    let errors = (0..30).filter(fails).count();
    assert!((5..25).contains(&errors), "{errors} errors");
}

#[test]
fn compressed_parts_give_the_same_reports_and_the_earliest_fault() {
    let random = &mut Rng::with_seed(5);
    let fails = |_: &u32| {
        let folder = tempfile::tempdir().unwrap();
        for part in 0..random.u8(2..8) {
            let rows = random.usize(..200);
            let (text, mut packed) = (random_table(random, rows), Vec::new());
            GzEncoder::new(&mut packed, Compression::fast()).write_all(text.as_bytes()).unwrap();
            let (extension, bytes) = match random.u8(..40) {
                0 => ("csv.gz", &packed[..packed.len() - 9]),
                1 => ("csv", &b"PK\x03\x04"[..]),
                2..8 => ("csv", text.as_bytes()),
                _ => ("csv.gz", &packed[..]),
            };
            fs::write(folder.path().join(format!("{part}.{extension}")), bytes).unwrap();
        }
        fails_alike(folder.path(), &random_options(random), random)
    };
    let errors = (0..30).filter(fails).count();
    assert!((5..25).contains(&errors), "{errors} errors");
}

#[test]
fn bytes_read_the_same_as_a_stream_wherever_their_blocks_are_cut() {
    let random = &mut Rng::with_seed(6);
    for _ in 0..30 {
        let (text, options) = (random_table(random, 300), random_options(random));
        let mut labels = |input| {
            let found = components::find(
                Graph::read([input], &options)?,
                &mut random_runner(Method::Pipe, random),
            )?;
            let labels =
                Vec::from_iter(found.labels().map(|(vertex, least)| format!("{vertex} {least}")));
            Ok::<_, Error>((labels, found.report().clone()))
        };
        let [bytes, stream] =
            [Input::bytes("g.csv", text.as_bytes()), Input::reader("g.csv", text.as_bytes())]
                .map(|input| labels(input).map_err(|error| error.to_string()));
        assert_eq!(bytes, stream);
    }
}

#[test]
fn a_lone_gzip_file_is_unpacked_by_many_threads_and_checked() {
    // One member above 16 MiB, which repeats a part, since compressing is slow in a test.
    let part = Vec::from_iter(generate::uniform(1 << 20, 50_000, 1));
    let text = String::from_iter(part.iter().map(|[a, b]| format!("{a} {b}\n")));
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    let (deflated, mut crc) = (encoder.flush_finish().unwrap(), flate2::Crc::new());
    let repeats = (17 << 20) / deflated.len();
    (0..repeats).for_each(|_| crc.update(text.as_bytes()));
    let (header, last_block) = ([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff], [3, 0]);
    let trailer = [crc.sum(), crc.amount()].map(u32::to_le_bytes);
    let mut bytes =
        [&header[..], &deflated.repeat(repeats), &last_block, trailer.as_flattened()].concat();
    let (folder, edges) = (tempfile::tempdir().unwrap(), part.repeat(repeats));
    let (file, runner) =
        (folder.path().join("g.gz"), &mut Runner::default().config(Config::new().workers(4)));
    fs::write(&file, &bytes).unwrap();
    let graph = Graph::open(&file).unwrap();
    let (progress, copy) = (graph.progress().unwrap(), |block: EdgeBlock<'_>| block.edges.to_vec());
    assert!(graph.fold(runner, copy, Vec::new(), Vec::extend).unwrap().0 == edges);
    assert_eq!(progress.bytes_read(), bytes.len() as u64);

    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    for (damaged, cause) in [(&bytes[..], "corrupt"), (&bytes[..checksum - 999], "is truncated")] {
        fs::write(&file, damaged).unwrap();
        let error = components::find(Graph::open(&file).unwrap(), runner).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_output_of_many_parts_has_the_same_bytes_on_any_workers() {
    let edges = Vec::from_iter((0..300_000).map(|pair| [2 * pair, 2 * pair + 1]));
    let found = components::find(&edges, &mut Runner::default()).unwrap();
    let write = |name, workers| {
        let (mut file, mut runner) =
            (Vec::new(), Runner::default().config(Config::new().workers(workers)));
        found
            .write_labels(
                &mut Table::new(&mut file, TableFormat::of_name(name).unwrap()),
                &mut runner,
            )
            .unwrap();
        file
    };
    for name in ["t.gz", "t.zst", "t.parquet"] {
        let file = write(name, 3);
        assert!(file == write(name, 1), "{name}");
        let columns =
            Options::default().columns("vertex".parse().unwrap(), "component".parse().unwrap());
        let graph = Graph::read([Input::bytes(name, &file)], &columns.set("no-bipartite").unwrap())
            .unwrap();
        let again = components::find(graph, &mut Runner::default()).unwrap();
        assert_eq!((again.count(), again.report().edges_read), (300_000, 600_000), "{name}");
    }
    let mut first_member = Vec::new();
    flate2::read::GzDecoder::new(&write("t.gz", 2)[..]).read_to_end(&mut first_member).unwrap();
    assert!(first_member == write("t", 2));
}

fn pack(file: &Path, text: &str) {
    let mut packer = GzEncoder::new(fs::File::create(file).unwrap(), Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_warning_does_not_depend_on_which_part_is_numbered_first() {
    let folder = tempfile::tempdir().unwrap();
    pack(&folder.path().join("a.txt.gz"), &"100 101\n".repeat(120_000));
    pack(&folder.path().join("b.txt.gz"), "100 101\n007 100\n");
    let [alone, interleaved] = [1, 2].map(|workers| {
        let mut runner = Runner::default().config(Config::new().workers(workers));
        components::find(Graph::open(&folder).unwrap(), &mut runner).unwrap().report().clone()
    });
    assert_eq!(alone, interleaved);
}

#[test]
fn a_stream_is_not_read_while_a_part_before_it_is_open() {
    struct Untouched;
    impl Read for Untouched {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("an idle stream would block here");
        }
    }
    let folder = tempfile::tempdir().unwrap();
    pack(
        &folder.path().join("a.txt.gz"),
        &("1 2\n".repeat(50_000) + "3\n" + &"1 2\n".repeat(50_000)),
    );
    pack(&folder.path().join("b.txt.gz"), "1 2\n");
    let inputs = [Input::path(&folder), Input::reader("idle", Untouched)];
    let graph = Graph::read(inputs, &Options::default().block_bytes(200)).unwrap();
    let found = components::find(graph, &mut Runner::default().config(Config::new().workers(2)));
    assert!(matches!(found, Err(Error::Input(error)) if error.line() == Some(50_001)));
}

#[test]
fn compressed_parts_are_unpacked_in_lanes() {
    let folder = tempfile::tempdir().unwrap();
    for part in 0..3 {
        pack(&folder.path().join(format!("{part}.txt.gz")), &"1 2\n".repeat(1000));
    }
    let graph = Graph::read([Input::path(&folder)], &Options::default().block_bytes(100)).unwrap();
    let mut runner = Runner::default().config(Config::new().workers(4).trace(true));
    assert_eq!(components::find(graph, &mut runner).unwrap().report().edges_read, 3000);
    assert!(runner.trace().iter().any(|it| &*it.name == "unpack" && it.lane.is_some()));
}

#[test]
fn many_names_are_written_in_their_order() {
    let edges = generate::uniform(90_000, 60_000, 1);
    let text: String = edges.map(|[a, b]| format!("user_{a} user_{b}\n")).collect();
    let graph = Graph::read([Input::bytes("g", text.as_bytes())], &Options::default()).unwrap();
    let mut runner = Runner::default().config(Config::new().workers(16));
    let found = components::find(graph, &mut runner).unwrap();

    let (mut labels, mut members) = (Vec::new(), Vec::new());
    found.write_labels(&mut table(&mut labels), &mut runner).unwrap();
    let rows: String = found.labels().map(|(a, b)| format!("{a}\t{b}\n")).collect();
    assert!(labels == format!("vertex\tcomponent\n{rows}").as_bytes());

    found.write_members(&mut table(&mut members), &mut runner).unwrap();
    let rows: String = found
        .members()
        .map(|set| Vec::from_iter(set.map(|it| it.to_string())).join("\t") + "\n")
        .collect();
    assert!(members == format!("members\n{rows}").as_bytes());
}

#[test]
fn a_fold_gets_every_edge_in_order_with_its_weight_and_time() {
    let mut random = Rng::with_seed(6);
    let rows: Vec<_> =
        (0..3000).map(|at| (random.u8(..), random.u8(..), random.i8(..), at)).collect();
    let lines = rows.iter().map(|(a, b, weight, at)| format!("{at},v{a},{weight}.5,v{b}\n"));
    let text = "at,from,weight,to\n".to_owned() + &lines.collect::<String>();
    for method in METHODS.repeat(3) {
        let options = Options::default().weighted(true).time_column("at".parse().unwrap());
        let options = options.block_bytes(random.usize(1..3000));
        let graph = Graph::read([Input::bytes("g.csv", text.as_bytes())], &options).unwrap();
        let copy = |EdgeBlock { edges, weights, times, id_bound, .. }: EdgeBlock<'_>| {
            assert!(edges.as_flattened().iter().all(|&id| (id as usize) < id_bound));
            Vec::from_iter((0..edges.len()).map(|at| (edges[at], weights[at], times[at])))
        };
        let runner = &mut random_runner(method, &mut random);
        let (edges, names) = graph.fold(runner, copy, Vec::new(), Vec::extend).unwrap();

        let lines = edges.iter().map(|&([a, b], weight, nanos)| {
            format!("{},{},{weight},{}", nanos / 1_000_000_000, names.name(a), names.name(b))
        });
        assert!(lines.eq(text.lines().skip(1)));
        let ids: BTreeMap<_, _> =
            edges.iter().flat_map(|it| it.0).map(|id| (id, names.name(id))).collect();
        assert_eq!((ids.len(), names.report().edges_read), (256, 3000));
    }
}
