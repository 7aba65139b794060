//! The first occurrence of each line, over several hosts.
//!
//! Lines travel in blocks. A filter remembers the lines of one share of the hashes, and marks each
//! as new or repeated. Once it is full it leaves the lines that it does not know undecided, and the
//! first of those to reach the generator takes it to the next host.

mod lines;

use std::io::{self, Read, Write};
use std::sync::Arc;

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};
use dynpipe_algos::__cluster::{Blocks, LineSet};
use foldhash::quality::RandomState;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::lines::{Lines, Status};
use crate::cluster::{Cluster, Finished, Plan};
use crate::ends::Input;
use crate::error::Error;
use crate::local::{Growth, HostContext};

/// A smaller set would waste much of its quota, and could not take a long line.
const LEAST_QUOTA: u64 = 16 << 20;

impl Cluster {
    /// Writes the first occurrence of each line of `inputs`, in order and as they arrive. Lines are
    /// bytes; the last of an input gets a newline if it has none. Only host 0 reads and writes. A
    /// broken pipe on `output` ends the run without an error.
    ///
    /// ```
    /// # let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    /// let mut output = Vec::new();
    /// dynpipe_cluster::Cluster::new([address], 0)?.dedup([&b"b\na\nb\nc"[..]], &mut output)?;
    /// assert_eq!(output, b"b\na\nc\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dedup(
        &self,
        inputs: impl IntoIterator<Item = impl Read> + Send + 'static,
        mut output: impl Write,
    ) -> Result<Finished<()>, Error> {
        let plan = Plan {
            job: "dynpipe dedup",
            generator: FirstLines { hosts_used: 0 },
            growth: Growth::ByJob(FirstLines::make_room),
            budget: self.share_of_free_memory(),
            config: self.config_for_large_items(),
        };
        let feed = |pipe: &mut Input<FirstLines>| {
            let hasher = RandomState::default();
            for text in Blocks::new(inputs.into_iter()) {
                pipe.send(Lines::new(text?, &hasher)?)?;
            }
            Ok(())
        };
        self.run_plan(plan, feed, |texts| {
            for text in texts {
                match output.write_all(&text).and_then(|()| output.flush()) {
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                    written => written?,
                }
            }
            Ok(())
        })
    }
}

#[derive(Serialize, Deserialize)]
struct FirstLines {
    hosts_used: usize,
}

impl FirstLines {
    /// Spawns all of a host's filters at once, one for each worker, and lets them see this block. The
    /// generator must move on if a line is still undecided.
    fn make_room(
        &mut self,
        lines: &mut Lines,
        host: &Arc<HostContext>,
        cx: &mut Spawner<Seen>,
    ) -> Result<bool, Error> {
        let workers = host.config.parallelism() as u64;
        let shares_of = |budget: u64| (budget / LEAST_QUOTA).clamp(1, workers);
        if self.hosts_used == host.index() {
            self.hosts_used += 1;
            let shares = shares_of(host.budget());
            let quota = usize::try_from(host.budget() / shares).unwrap_or(usize::MAX);
            for share in 0..shares {
                let mut seen =
                    Seen { share, shares, set: LineSet::default(), quota, is_full: false };
                seen.mark_lines(lines);
                cx.spawn(seen);
            }
        }
        let Some(length) = lines.first_undecided() else { return Ok(false) };
        let needed = LineSet::default().bytes_during_insert(length) as u64;
        if host.is_last() && host.budgets.iter().all(|&it| it / shares_of(it) < needed) {
            let enough = if needed <= LEAST_QUOTA { needed } else { needed * workers };
            return Err(host.too_small(format!(
                "a line of {length} bytes fits no host, so more hosts would not help; a memory \
                 budget of {enough} bytes would"
            )));
        }
        Ok(true)
    }
}

impl Generator for FirstLines {
    type Filter = Seen;

    fn item(&mut self, lines: Lines, cx: &mut Spawner<Seen>) -> Outcome {
        let text = lines.into_new_text();
        if !text.is_empty() {
            cx.emit(text.into());
        }
        Ok(Step::Next)
    }
}

struct Seen {
    share: u64,
    shares: u64,
    set: LineSet,
    /// The most bytes that the set may take.
    quota: usize,
    /// Once set, it stays set: a line that was refused is now on a later host, and must not be taken
    /// here as well.
    is_full: bool,
}

impl Seen {
    fn mark_lines(&mut self, lines: &mut Lines) {
        for (text, hash, status) in lines.iter_mut() {
            if *status == Status::Undecided && (u64::from(hash) * self.shares) >> 32 == self.share {
                *status = self.insert(text, hash);
            }
        }
    }

    fn insert(&mut self, line: &[u8], hash: u32) -> Status {
        if !self.is_full && self.set.bytes_during_insert(line.len()) <= self.quota {
            return if self.set.insert(line, hash) { Status::New } else { Status::Repeat };
        }
        if self.set.contains(line, hash) {
            return Status::Repeat;
        }
        self.is_full = true;
        Status::Undecided
    }
}

impl Filter for Seen {
    type Item = Lines;
    type Out = ByteBuf;

    fn item(&mut self, mut lines: Lines, cx: &mut Context<Self>) -> Outcome {
        self.mark_lines(&mut lines);
        if !lines.are_all_repeats() {
            cx.pass(lines);
        }
        Ok(Step::Next)
    }

    fn bytes(&self) -> usize {
        self.set.bytes()
    }

    fn item_bytes(lines: &Lines) -> usize {
        lines.bytes()
    }

    fn out_bytes(text: &ByteBuf) -> usize {
        text.capacity()
    }
}

#[test]
fn a_filter_keeps_to_its_quota_and_stays_full() {
    let mut seen =
        Seen { share: 0, shares: 1, set: LineSet::default(), quota: 10_000, is_full: false };
    let mut insert = |n: u32| seen.insert(format!("{n}\n").as_bytes(), n);
    let taken = (1..).take_while(|&n| insert(n) == Status::New).count() as u32;
    assert!(taken > 200, "{taken}");
    assert!((1..=taken).all(|n| insert(n) == Status::Repeat));
    assert!(insert(0) == Status::Undecided);
    assert!(seen.bytes() <= 10_000);
}
