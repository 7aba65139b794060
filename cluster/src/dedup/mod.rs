//! The first occurrence of each line, over several hosts.
//!
//! Lines travel in blocks. A filter remembers the lines of one share of the hashes, and marks each
//! as new or repeated. Once it is full it leaves the lines that it does not know undecided, and the
//! first of those to reach the generator takes it to the next host.

mod lines;
mod set;

use std::io::{self, Read, Write};
use std::sync::Arc;

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::lines::{Cutter, Lines, Status};
use self::set::LineSet;
use crate::cluster::{Cluster, Finished, Plan};
use crate::ends::Input;
use crate::error::Error;
use crate::stretch::{Growth, Site};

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
            growth: Growth::Directed(FirstLines::make_room),
            budget: self.share_of_free_memory(),
            config: self.config_for_large_items(),
        };
        let feed = |pipe: &mut Input<FirstLines>| {
            let mut cutter = Cutter::default();
            for mut input in inputs {
                while let Some(lines) = cutter.next(&mut input)? {
                    pipe.send(lines)?;
                }
            }
            Ok(())
        };
        self.carry_out(plan, feed, |texts| {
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
    /// Spawns all of a host's filters at once, one for each worker, and lets them see this block.
    fn make_room(&mut self, lines: &mut Lines, site: &Arc<Site>, cx: &mut Spawner<Seen>) -> bool {
        if self.hosts_used == site.index() {
            self.hosts_used += 1;
            let shares = (site.budget() / LEAST_QUOTA).clamp(1, site.config.parallelism() as u64);
            for share in 0..shares {
                let mut seen = Seen { share, shares, set: LineSet::new(site.budget() / shares) };
                seen.judge(lines);
                cx.spawn(seen);
            }
        }
        lines.has_undecided()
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
}

impl Seen {
    fn judge(&mut self, lines: &mut Lines) {
        for (text, hash, status) in lines.iter_mut() {
            if *status == Status::Undecided && (u64::from(hash) * self.shares) >> 32 == self.share {
                *status = self.set.insert(text, hash);
            }
        }
    }
}

impl Filter for Seen {
    type Item = Lines;
    type Out = ByteBuf;

    fn item(&mut self, mut lines: Lines, cx: &mut Context<Self>) -> Outcome {
        self.judge(&mut lines);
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
