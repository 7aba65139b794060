//! Two hosts whose traffic passes a relay, which reads it and may change it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use dynpipe_algos::{Graph, components};
use dynpipe_cluster::{Cluster, Error, Finished};

use crate::addresses;

const NAME: &str = "confidential";

/// Copies one direction, with one bit flipped in the byte at `changed`. Gives all that came.
fn copy(mut from: &TcpStream, mut to: &TcpStream, changed: usize) -> Vec<u8> {
    let (mut seen, mut buffer) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let bytes = &mut buffer[..count];
        bytes.get_mut(changed.wrapping_sub(seen.len())).into_iter().for_each(|byte| *byte ^= 1);
        seen.extend_from_slice(bytes);
        drop(to.write_all(bytes));
    }
    drop(to.shutdown(Shutdown::Write));
    seen
}

/// What each host makes of the run, and the traffic. Host 1 sends host 0 the names of its share.
fn run(changed: usize) -> ([Result<Finished<u64>, Error>; 2], Vec<u8>) {
    let (addresses, file) = (addresses(3), tempfile::NamedTempFile::new().unwrap());
    let rows = (0..20_000).map(|n| format!("{NAME}-{n} {NAME}-{}\n", n % 7));
    std::fs::write(&file, String::from_iter(rows)).unwrap();
    let (list, behind) = (&addresses[..2], &addresses[2]);
    let listener = TcpListener::bind(&list[0]).unwrap();
    let host = |index: usize| {
        let cluster = Cluster::new(list, index)?.secret("test").patience(Duration::from_secs(60));
        let cluster = if index == 0 { cluster.listen(behind)? } else { cluster };
        cluster.job("", &mut cluster.runner(), |it| {
            Ok(components::find(Graph::open(&file)?, it)?.count())
        })
    };
    thread::scope(|scope| {
        let first = scope.spawn(|| host(0));
        let mut attempts = (0..6000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        let called = attempts.find_map(|_| TcpStream::connect(behind).ok()).unwrap();
        let second = scope.spawn(|| host(1));
        let caller = listener.accept().unwrap().0;
        let traffic = thread::scope(|scope| {
            let back = scope.spawn(|| copy(&called, &caller, usize::MAX));
            [copy(&caller, &called, changed), back.join().unwrap()].concat()
        });
        ([first, second].map(|host| host.join().unwrap()), traffic)
    })
}

#[test]
fn no_name_crosses_in_the_clear() {
    let ([first, second], traffic) = run(usize::MAX);
    assert_eq!((first.unwrap().answer, second.unwrap().answer), (Some(7), None));
    assert!(traffic.len() > 5000 * NAME.len(), "the names have not crossed");
    assert!(!traffic.windows(6).any(|bytes| NAME.as_bytes().starts_with(bytes)));
}

#[test]
fn a_changed_byte_ends_the_run() {
    // The first frame's length, and then a byte among the names.
    for changed in [162, 50_000] {
        let ([first, second], _) = run(changed);
        let error = first.unwrap_err();
        assert!(error.to_string().contains("changed on the way"), "{error}");
        assert!(error.host() == Some(1) && second.is_err());
    }
}
