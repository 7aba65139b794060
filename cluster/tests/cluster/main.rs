//! Runs over several hosts, each of them a thread here. The command's tests use real processes.

mod faults;
mod jobs;
mod pipes;
mod relay;
mod shares;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{process, thread};

use dynpipe::Config;
use dynpipe_cluster::Cluster;

/// Free ports on a loopback address of the run's own, where nothing else will take them.
fn addresses(hosts: usize) -> Vec<String> {
    static RUNS: AtomicU8 = AtomicU8::new(2);
    let [low, high, ..] = process::id().to_le_bytes();
    let own = Ipv4Addr::new(127, high, low, RUNS.fetch_add(1, Relaxed));
    let bind = |_| TcpListener::bind((own, 0)).or_else(|_| TcpListener::bind("127.0.0.1:0"));
    let ports: Vec<_> = (0..hosts).map(bind).collect();
    ports.into_iter().map(|port| port.unwrap().local_addr().unwrap().to_string()).collect()
}

/// Runs `host` once for each index, all at the same time.
fn on_hosts<R: Send>(hosts: usize, host: impl Fn(Cluster, usize) -> R + Sync) -> Vec<R> {
    let (addresses, host) = (addresses(hosts), &host);
    thread::scope(|scope| {
        let start = |index| {
            let cluster = Cluster::new(&addresses, index).unwrap().secret("test");
            let cluster =
                cluster.config(Config::new().workers(2)).patience(Duration::from_secs(60));
            scope.spawn(move || host(cluster, index))
        };
        let threads: Vec<_> = (0..hosts).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
