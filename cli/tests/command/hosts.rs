//! Three real processes on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{self, Child, Command};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::{Folder, Run};

/// The promise for a host that is missing, dead or silent.
const DEADLINE: Duration = Duration::from_secs(15);

struct Cluster {
    folder: Folder,
    addresses: Vec<String>,
}

/// A process that does not outlive a failed test.
struct Host(Child);

impl Cluster {
    /// The ports are on a loopback address of the test's own, where nothing else will take them.
    fn new() -> Self {
        static CLUSTERS: AtomicU8 = AtomicU8::new(2);
        let [low, high, ..] = process::id().to_le_bytes();
        let own = Ipv4Addr::new(127, high, low, CLUSTERS.fetch_add(1, Relaxed));
        // Fixed ports where there is such an address. A listener that probed for a free one could
        // live on for a moment in a process that another test is just starting.
        let addresses: Vec<_> = if TcpListener::bind((own, 0)).is_ok() {
            (7001..=7003).map(|port| format!("{own}:{port}")).collect()
        } else {
            let probes = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
            probes.iter().map(|probe| probe.local_addr().unwrap().to_string()).collect()
        };
        let list = addresses.join("\n");
        let folder = Folder::with(&[("hosts", &list), ("secret", "right\n"), ("other", "wrong\n")]);
        Self { folder, addresses }
    }

    fn start(&self, line: &str, index: usize) -> Host {
        let line = format!("{line} --hosts hosts --host-index {index} --no-pin --workers 2");
        Host(self.folder.command(&line).spawn().unwrap())
    }

    fn start_all(&self, line: &str) -> [Host; 3] {
        [0, 1, 2].map(|index| self.start(line, index))
    }

    fn run(&self, line: &str) -> [Run; 3] {
        self.start_all(line).map(Host::finish)
    }

    fn generate(&self, graph: &str) -> String {
        let text = self.folder.run(graph).ok();
        fs::write(self.folder.0.path().join("graph"), &text).unwrap();
        text
    }

    fn name(&self, index: usize) -> String {
        format!("host {index} ({})", self.addresses[index])
    }

    fn connect(&self, index: usize) -> TcpStream {
        let began = Instant::now();
        loop {
            match TcpStream::connect(&self.addresses[index]) {
                Ok(socket) => return socket,
                Err(error) => assert!(began.elapsed() < DEADLINE, "{error}"),
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Host {
    fn send(&mut self, text: &str) {
        self.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// Sends `dedup` a new line. It comes back only by way of every host.
    fn echo(&mut self, line: &str) {
        self.send(line);
        let mut back = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut back).unwrap();
        assert_eq!(back, line);
    }

    fn finish(mut self) -> Run {
        drop(self.0.stdin.take());
        self.wait()
    }

    /// Leaves standard input open.
    fn wait(mut self) -> Run {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        if let Some(out) = &mut self.0.stdout {
            out.read_to_string(&mut stdout).unwrap();
        }
        self.0.stderr.as_mut().unwrap().read_to_string(&mut stderr).unwrap();
        Run { code: self.0.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
fn assert_quiet(run: Run) {
    assert!(run.code == Some(0) && run.stdout.is_empty() && run.stderr.is_empty(), "{run:?}");
}

#[test]
fn triangles_are_those_of_one_host() {
    let cluster = Cluster::new();
    let text = cluster.generate("gen kron --scale 11");
    let expected = cluster.folder.run("triangles graph --json").json();
    assert!(expected["triangles"].as_u64() > Some(0));

    let [mut first, second, third] = cluster.start_all("triangles --json --secret-file secret");
    first.send(&text);
    assert_eq!(first.finish().json(), expected);
    [second, third].map(Host::finish).into_iter().for_each(assert_quiet);

    let [first, ..] = cluster.run("triangles graph --json --host-memory 20K");
    assert_eq!(first.json(), expected);
    for run in cluster.run("triangles absent") {
        run.fails(1, "absent");
    }
}

#[test]
fn outputs_are_those_of_one_host() {
    let cluster = Cluster::new();
    cluster.generate("gen kron --scale 11");
    cluster.folder.shell("awk '{ print $0, NR % 97 }' graph > weighted").ok();
    for line in [
        "components graph --labels -",
        "forest weighted --edges -",
        "triangles graph --per-vertex -",
    ] {
        let [first, second, third] = cluster.run(line);
        let expected = cluster.folder.run(line);
        assert!(first.code == Some(0) && first.stdout.len() > 9000, "{first:?}");
        assert!((first.stdout, first.stderr) == (expected.stdout, expected.stderr), "{line}");
        [second, third].into_iter().for_each(assert_quiet);
    }
}

#[test]
fn only_the_first_host_needs_the_files_and_writes_outputs() {
    let cluster = Cluster::new();
    cluster.generate("gen kron --scale 8");
    let hosts = [(0, "graph"), (1, "absent"), (2, "graph")].map(|(index, file)| {
        cluster.start(&format!("components {file} --labels out{index}"), index)
    });
    let [first, second, third] = hosts.map(Host::finish);
    assert_eq!(first.ok(), cluster.folder.run("components graph").ok());
    [second, third].into_iter().for_each(assert_quiet);
    let exists = |index| cluster.folder.0.path().join(format!("out{index}")).exists();
    assert_eq!([0, 1, 2].map(exists), [true, false, false]);
}

#[test]
fn dedup_spreads_its_lines_over_the_hosts_and_their_disks() {
    let cluster = Cluster::new();
    cluster.generate("gen uniform --vertices 150 --edges 40000");
    let [first, _, third] = cluster.run("dedup graph --host-memory 32K --stats --json");
    assert!(first.ok() == cluster.folder.run("dedup graph").ok());
    let stats: serde_json::Value = serde_json::from_str(&third.stderr).unwrap();
    assert!(stats["bytes_sent"].as_u64() > Some(0) && stats["bytes_spilled"].as_u64() > Some(0));
}

#[test]
fn a_closed_output_ends_every_host_quietly() {
    let cluster = Cluster::new();
    let mut hosts = cluster.start_all("dedup");
    drop(hosts[0].0.stdout.take());
    hosts[0].send("unread\n");
    hosts.map(Host::wait).into_iter().for_each(assert_quiet);
}

#[test]
fn a_closed_output_does_not_wait_for_a_named_pipe() {
    let cluster = Cluster::new();
    cluster.folder.shell("mkfifo fifo").ok();
    let fifo = cluster.folder.0.path().join("fifo");
    let mut fifo = std::fs::File::options().read(true).write(true).open(fifo).unwrap();
    let mut hosts = cluster.start_all("dedup fifo");
    drop(hosts[0].0.stdout.take());
    fifo.write_all(b"unread\n").unwrap();
    hosts.map(Host::wait).into_iter().for_each(assert_quiet);
}

#[test]
fn strangers_are_turned_away_and_the_run_goes_on() {
    let cluster = Cluster::new();
    let start = |line: &str, index| cluster.start(&format!("{line} --host-wait 60"), index);
    let [mut first, second] = [0, 1].map(|index| start("dedup --secret-file secret", index));
    let _silent = [0, 1].map(|index| cluster.connect(index));
    drop(cluster.connect(0));
    let _ = cluster.connect(0).write_all(&b"GET / HTTP/1.1\r\n".repeat(20));
    for (impostor, reason) in
        [("dedup --secret-file other", "secret"), ("triangles --secret-file secret", "job")]
    {
        let run = cluster.start(&format!("{impostor} --host-wait 2"), 2).finish();
        run.fails(1, reason);
    }

    let third = start("dedup --secret-file secret", 2);
    first.echo("before\n");
    let _ = cluster.connect(2).write_all(b"in mid-run");
    first.echo("after\n");
    [first, second, third].map(Host::finish).into_iter().for_each(assert_quiet);
}

#[test]
fn wrong_calls_are_refused() {
    let folder = Folder::with(&[("near", &Cluster::new().addresses[0]), ("none", "\n")]);
    for (flags, says) in [
        ("--hosts near --host-index 0 --secret-file none", "empty"),
        ("--hosts none --host-index 0", "empty"),
        ("--hosts near --host-index 1", "no host 1"),
        ("--hosts near", "--host-index"),
        ("--listen 127.0.0.1", "--hosts"),
        ("--hosts near --host-index 0 --listen nowhere", "cannot listen"),
        ("--hosts near --host-index 0 --list -", "--list"),
        ("--hosts near --host-index 0 --method paper", "--method"),
    ] {
        folder.run(&format!("triangles {flags}")).fails(2, says);
    }
}

/// These mostly wait, so they share one test and run at the same time.
#[test]
fn a_host_that_is_gone_ends_the_run_and_a_slow_one_does_not() {
    thread::scope(|scope| {
        scope.spawn(|| lose("-KILL", 0));
        scope.spawn(|| lose("-KILL", 1));
        scope.spawn(|| lose("-STOP", 2));
        scope.spawn(start_with_a_wrong_secret);
        scope.spawn(stall_the_output);
        scope.spawn(lose_a_host_while_the_output_is_stalled);
    });
}

fn lose(signal: &str, victim: usize) {
    let cluster = Cluster::new();
    let mut hosts = Vec::from(cluster.start_all("dedup"));
    hosts[0].echo("running\n");
    let gone = hosts.remove(victim);
    let kill = format!("kill {signal} {}", gone.0.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let began = Instant::now();
    for host in hosts {
        let run = host.wait();
        assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
        run.fails(1, &format!("{} is lost", cluster.name(victim)));
    }
    assert!(began.elapsed() < DEADLINE);
}

fn start_with_a_wrong_secret() {
    let (cluster, began) = (Cluster::new(), Instant::now());
    let hosts = [(0, "secret"), (1, "other"), (2, "secret")]
        .map(|(index, file)| cluster.start(&format!("triangles --secret-file {file}"), index));
    let [first, second, third] = hosts.map(Host::finish);
    let blame = format!("{} did not join", cluster.name(1));
    assert!(first.stderr.contains("another secret"), "{first:?}");
    first.fails(1, &blame);
    second.fails(1, "did not join");
    third.fails(1, &blame);
    assert!(began.elapsed() < DEADLINE);
}

/// No data moves for longer than a silent host is given.
fn stall_the_output() {
    let cluster = Cluster::new();
    let text = cluster.generate("gen grid --width 200");
    let [first, second, third] = cluster.start_all("dedup graph");
    thread::sleep(Duration::from_secs(10));
    assert!(first.finish().ok() == text);
    [second, third].map(Host::finish).into_iter().for_each(assert_quiet);
}

fn lose_a_host_while_the_output_is_stalled() {
    let cluster = Cluster::new();
    cluster.generate("gen grid --width 200");
    let [mut first, second, _third] = cluster.start_all("dedup graph");
    // The rest is far more than a pipe holds, and is never read.
    let mut unread = first.0.stdout.take().unwrap();
    unread.read_exact(&mut [0]).unwrap();
    thread::sleep(Duration::from_secs(2));
    drop(second);
    let began = Instant::now();
    while first.0.try_wait().unwrap().is_none() {
        assert!(began.elapsed() < DEADLINE);
        thread::sleep(Duration::from_millis(50));
    }
    first.wait().fails(1, &format!("{} is lost", cluster.name(1)));
}
