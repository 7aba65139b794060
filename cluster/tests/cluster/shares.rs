//! Hosts that each read a share of some files, against one host.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io, slice, thread};

use dynpipe::Fault;
use dynpipe_algos::triangles::Query;
use dynpipe_algos::{Error, Graph, LineInput, Runner, components, dedup, forest, generate};
use dynpipe_formats::write::{Table, TableFormat};
use dynpipe_formats::{Input, Options};
use fastrand::Rng;
use tempfile::TempDir;

use crate::on_hosts;

fn files(texts: &[String]) -> (TempDir, Vec<PathBuf>) {
    let folder = TempDir::new().unwrap();
    let paths =
        Vec::from_iter((0..texts.len()).map(|number| folder.path().join(number.to_string())));
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
    (folder, paths)
}

/// The figures and the outputs of every job.
fn answers(paths: &[PathBuf], options: &Options, runner: &mut Runner) -> Result<Vec<u8>, Fault> {
    let open = |options: &Options| match paths {
        [] => Ok(Graph::from(&[])),
        _ => Graph::read(paths.iter().map(Input::path), options),
    };
    let components = components::find(open(options)?, runner)?;
    let forest = forest::minimum(open(&options.clone().weighted(true))?, runner)?;
    let triangles = Query::new().per_vertex(true).run(open(options)?, runner)?;
    let mut text = Vec::new();
    dedup::lines(paths.iter().map(LineInput::path), &mut text, runner)?;
    if triangles.per_vertex().is_none() {
        return Ok(text);
    }
    let figures = (&components, components.report(), &forest, &triangles, triangles.transitivity());
    text.extend(format!("{figures:?}").bytes());
    let mut table = |fill: &mut dyn FnMut(&mut Table<'_>) -> Result<(), Error>| {
        fill(&mut Table::new(&mut text, TableFormat::default()))
    };
    table(&mut |table| components.write_labels(table, runner))?;
    table(&mut |table| forest.write_edges(table, runner))?;
    table(&mut |table| triangles.write_per_vertex(table, runner))?;
    Ok(text)
}

/// Weighted edges with hubs, repeats, loops and ties, under names of some kinds.
fn random_text(random: &mut Rng, edges: u64) -> String {
    let kinds = [&[0][..], &[0], &[1], &[2], &[0, 1, 2, 3]][random.usize(..5)];
    let name = |id: u32| match kinds[id as usize % kinds.len()] {
        0 => id.to_string(),
        1 => format!("user-{id}"),
        2 => (u64::from(id) * 7_777_777_777).to_string(),
        _ => format!("a-name-that-is-too-long-to-be-its-own-key-{id}"),
    };
    let graph = Vec::from_iter(generate::kron(random.u32(3..13), edges, random.u64(..)));
    let line = |&[a, b]: &[u32; 2]| format!("{} {} {}\n", name(a), name(b), random.u8(..9));
    graph.iter().chain(graph.iter().step_by(3)).map(line).collect()
}

#[test]
fn any_hosts_with_any_budgets_give_the_bytes_of_one() {
    let mut random = Rng::with_seed(1);
    for (case, edges) in [3, 40, 400, 4000].repeat(4).into_iter().chain([70_000; 2]).enumerate() {
        let mut texts =
            Vec::from_iter((0..random.usize(1..3)).map(|_| random_text(&mut random, edges)));
        texts[0] += &format!("{} 1 5\n", "x".repeat(edges as usize * random.usize(1..4)));
        texts.iter_mut().for_each(|text| text.insert_str(0, "source target weight\n"));
        let (_folder, paths) = files(&texts);
        let options = Options::default().block_bytes(random.usize(1..4) * edges as usize);
        // Text among integers is refused otherwise.
        let is_mixed = answers(&paths, &options, &mut Runner::default()).is_err();
        let options = options.exact_names(is_mixed);
        let expected = answers(&paths, &options, &mut Runner::default()).unwrap();

        let hosts = 1 + (case + 1) % 5;
        let budgets = [(); 5].map(|()| [1, 3 * edges, u64::MAX, u64::MAX][random.usize(..4)]);
        let blind = random.usize(1..15);
        let mut found = on_hosts(hosts, |cluster, index| {
            let paths = if index == blind { &[] } else { &paths[..] };
            let mut runner = cluster.runner().memory(budgets[index]);
            cluster
                .job("all", &mut runner, |runner| answers(paths, &options, runner))
                .unwrap()
                .answer
        });
        assert!(found.swap_remove(0) == Some(expected), "case {case}");
        assert!(found.iter().all(Option::is_none));
    }
}

fn count(paths: &[PathBuf], runner: &mut Runner) -> Result<u64, Fault> {
    let options = Options::default().block_bytes(100);
    Ok(components::find(Graph::read(paths.iter().map(Input::path), &options)?, runner)?.count())
}

#[test]
fn each_host_reads_its_own_share() {
    let (_folder, paths) =
        files(&[String::from_iter((0..200_000).map(|n| format!("{n} {}\n", n / 2)))]);
    let read = on_hosts(4, |cluster, _| {
        let graph = Graph::open(&paths[0]).unwrap();
        let progress = graph.progress().unwrap();
        cluster.job("", &mut cluster.runner(), |it| Ok(components::find(graph, it)?)).unwrap();
        progress.bytes_read()
    });
    let size = fs::metadata(&paths[0]).unwrap().len();
    assert!(read.iter().all(|&bytes| size / 8 < bytes && bytes < size / 2), "{read:?} of {size}");
}

#[test]
fn hosts_with_different_workers_read_each_line_once() {
    // Between the two sizes of blocks, of which a host chooses one by its workers.
    let text = |file: u32| {
        String::from_iter((0..14_000).map(|n| format!("{0} {0}\n", 100_000 + 14_000 * file + n)))
    };
    let (_folder, paths) = files(&Vec::from_iter((0..30).map(text)));
    let found = on_hosts(2, |cluster, index| {
        let cluster = cluster.config(dynpipe::Config::new().workers(1 + index));
        let find = |runner: &mut Runner| {
            let graph = Graph::read(paths.iter().map(Input::path), &Options::default())?;
            Ok(components::find(graph, runner)?.count())
        };
        cluster.job("", &mut cluster.runner(), find).unwrap().answer
    });
    assert_eq!(found[0], Some(30 * 14_000));
}

#[test]
fn a_host_that_waits_for_another_can_be_cancelled() {
    let outcomes = on_hosts(2, |cluster, index| {
        let mut runner = cluster.runner();
        let control = runner.control();
        cluster.job("", &mut runner, |runner| {
            if index == 0 {
                while !control.is_cancelled() {
                    thread::sleep(Duration::from_millis(5));
                }
            } else {
                thread::spawn(move || {
                    (thread::sleep(Duration::from_millis(100)), control.cancel())
                });
            }
            Ok(dedup::lines([io::empty()], io::sink(), runner)?)
        })
    });
    assert!(outcomes.into_iter().all(|it| it.unwrap_err().to_string().contains("cancelled")));
}

#[test]
fn a_bad_line_and_a_quoted_line_end_are_read_as_on_one_host() {
    let rows = |count: u32| String::from_iter((0..count).map(|n| format!("a{n},b{n}\n")));
    let quoted = format!("source,target\n{}\"{}\",z\n", rows(20_000), "p,q\n".repeat(100_000));
    let bad = format!("source,target\n{}alone\n{}", rows(90_000), rows(9));
    for text in [quoted, bad] {
        let (_folder, paths) = files(&[text]);
        let expected = count(&paths, &mut Runner::default()).map_err(|error| error.to_string());
        let found =
            on_hosts(3, |it, _| it.job("", &mut it.runner(), |runner| count(&paths, runner)));
        match (&found[0], expected) {
            (Ok(found), Ok(expected)) => assert_eq!(found.answer, Some(expected)),
            (Err(error), Err(expected)) => {
                assert!(error.to_string().ends_with(&expected), "{error}")
            }
            both => panic!("{both:?}"),
        }
    }
}

#[test]
fn copies_are_shared_and_different_files_are_refused() {
    let text = "1 2\n".repeat(100_000);
    let mut changed = text.clone();
    changed.replace_range(5000..5001, "3");
    let (_folder, paths) = files(&[text.clone(), text, changed, "1 2\n".into()]);
    for (other, is_same) in [(1, true), (2, false), (3, false)] {
        // Files that are written in one tick of the clock have one time.
        let earlier = std::time::SystemTime::UNIX_EPOCH;
        fs::File::options().write(true).open(&paths[other]).unwrap().set_modified(earlier).unwrap();
        for outcome in on_hosts(2, |cluster, index| {
            let paths = slice::from_ref(&paths[index * other]);
            cluster.job("", &mut cluster.runner(), |runner| count(paths, runner))
        }) {
            let refusal = outcome.err().map(|error| error.to_string());
            assert_eq!(refusal.is_none(), is_same, "{refusal:?}");
            assert!(refusal.is_none_or(|it| it.contains("see different files")));
        }
    }
}
