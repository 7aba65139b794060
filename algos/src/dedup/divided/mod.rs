//! Distinct lines that exceed the memory, or lie on several hosts.
//!
//! Each line goes with its position to the host and the *bin* that its hash names. At the end of an
//! *epoch*, each bin says which of its positions have a new line. The blocks have been kept meanwhile,
//! and are now written with only those lines.
//!
//! While all hosts have their sets in memory, each round of blocks is an epoch. On disk an epoch reads
//! all the lines so far, so it lasts as long as [the input allows](feed).

mod bin;
mod feed;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem};

use foldhash::quality::RandomState;
use memchr::memchr_iter;

use self::bin::{Bin, Hashing, SEEN};
pub(super) use self::feed::Interrupts;
use self::feed::{Feed, Round};
use super::line_set::LineSet;
use crate::bits::Bits;
use crate::hosts::Hosts;
use crate::job::Job;
use crate::lines::{LineInput, Piece, split};
use crate::spill::{Budget, Disk, Stored, file_by_bin, round_bytes};
use crate::{Error, Phase};

/// There is a bin for each so much room, since a round is written in a piece for each.
const ROOM_PER_BIN: usize = 256 << 10;
const BIN_COUNTS: [usize; 2] = [16, 256];
/// An epoch ends after so many lines, which leaves positions for its last round.
const MOST_LINES: usize = 1 << 31;

type Write<'w> = &'w mut dyn FnMut(Vec<u8>) -> io::Result<()>;

/// Goes on with the rest of an input, whose lines so far have filled these sets.
pub(super) fn go_on(
    sets: Vec<LineSet>,
    (pieces, interrupts): (impl Iterator<Item = io::Result<Piece>> + Send, &Interrupts),
    (budget, bytes): (&Budget, u64),
    write: Write<'_>,
    job: &mut Job<'_, '_>,
) -> Result<(), Error> {
    let mut divided = Divided::new(budget, bytes, job)?;
    let pages = Vec::from_iter(sets.into_iter().flat_map(LineSet::into_pages));
    divided.move_to_disk(pages, job)?;
    let pieces = pieces.map(|piece| piece.map(|piece| (0, piece)));
    Feed::scope(pieces, interrupts, None, job, |feed, job| divided.run(feed, write, job))
}

pub(super) fn on_hosts(
    inputs: Vec<LineInput<'_>>,
    budget: &Budget,
    write: Write<'_>,
    job: &mut Job<'_, '_>,
) -> Result<(), Error> {
    let files = inputs.iter().map(LineInput::file).collect::<Option<Vec<_>>>().unwrap_or_default();
    let shared = job.hosts().have_same_files(&files, "", job)?.then_some(files);
    let interrupts = Interrupts::default();
    let inputs = inputs.into_iter().take(if job.hosts().is_first() { usize::MAX } else { 0 });
    let pieces =
        inputs.enumerate().flat_map(|(at, it)| interrupts.pieces(it).map(move |it| Ok((at, it?))));
    let mut divided = Divided::new(budget, 0, job)?;
    Feed::scope(pieces, &interrupts, shared, job, |feed, job| divided.run(feed, write, job))
}

struct Divided<'b> {
    hosts: Hosts,
    budget: &'b Budget,
    /// The mean share of the input so far.
    bytes: u64,
    /// That of the host which has least.
    least_room: usize,
    hashing: Hashing,
    bins: Vec<Bin>,
    /// For the distinct lines, once they have left memory.
    disk: Option<Arc<Disk>>,
    epoch: Epoch,
}

#[derive(Default)]
struct Epoch {
    /// Those of all hosts.
    lines: usize,
    /// By bin.
    records: Vec<Vec<Stored<u8>>>,
    /// By round: this host's blocks, each with the position of its first line.
    blocks: Vec<Vec<(u32, Stored<u8>)>>,
    disk: Option<Arc<Disk>>,
}

impl<'b> Divided<'b> {
    fn new(budget: &'b Budget, bytes: u64, job: &Job<'_, '_>) -> Result<Self, Error> {
        let (hosts, room) = (job.hosts(), budget.room(bytes));
        let least_room = hosts.of_all(&room)?.into_iter().fold(room, usize::min);
        let bins = (least_room / ROOM_PER_BIN).clamp(BIN_COUNTS[0], BIN_COUNTS[1]);
        let seed = hosts.of_first(|| RandomState::default().hash_one(0))?;
        let hashing = Hashing { seed, hosts: hosts.count(), bins };
        if hosts.of_all(&hashing.check())?.into_iter().any(|check| check != hashing.check()) {
            return Err(Error::Query("the hosts hash differently; give all the same build".into()));
        }
        let (bins, epoch) = ((0..bins).map(|_| Bin::default()).collect(), Epoch::default());
        Ok(Self { hosts, budget, bytes, least_room, hashing, bins, disk: None, epoch })
    }

    fn room(&self) -> usize {
        self.budget.room(self.bytes)
    }

    fn run(
        &mut self,
        feed: &mut Feed,
        write: Write<'_>,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let mut last_took = Duration::ZERO;
        loop {
            let bytes = round_bytes(self.least_room, job.workers);
            let patience = self.disk.as_ref().map(|_| last_took);
            let Round { pieces, is_due, is_last } = feed.next(bytes, patience, job.control())?;
            let is_long = self.scatter(pieces, job)?;
            if is_due || is_long || is_last {
                let began = Instant::now();
                self.end_epoch(is_last, write, job)?;
                last_took = began.elapsed();
                feed.begin_epoch();
            }
            if is_last {
                return feed.outcome();
            }
            let is_full = self.bins.iter().map(Bin::bytes).sum::<usize>() > self.room() / 4 * 3;
            if self.disk.is_none() && self.hosts.of_all(&is_full)?.contains(&true) {
                let pages = self.bins.iter_mut().flat_map(Bin::take_pages).collect();
                self.move_to_disk(pages, job)?;
            }
        }
    }

    /// Files distinct lines that belong to this host.
    fn move_to_disk(&mut self, pages: Vec<Vec<u8>>, job: &mut Job<'_, '_>) -> Result<(), Error> {
        let (hashing, here) = (self.hashing, self.hosts.index());
        let mut seen = Vec::from_iter(self.bins.iter().map(|_| Vec::new()));
        self.disk = Some(self.budget.disk());
        let bytes = round_bytes(self.room(), job.workers);
        for round in Hosts::default().rounds(pages, bytes, Vec::len)? {
            let sheet = move |page: Vec<u8>| Ok(hashing.sheets(&page, |_| SEEN).swap_remove(here));
            let sheets = job.try_map(Phase::Spilling, round, sheet)?;
            file_by_bin(sheets, &mut seen, self.disk.clone(), job)?;
        }
        self.bins = seen.into_iter().map(Bin::on_disk).collect();
        Ok(())
    }

    /// Sends the lines of a round to their bins, and says whether the epoch can take no more.
    fn scatter(&mut self, pieces: Vec<Piece>, job: &mut Job<'_, '_>) -> Result<bool, Error> {
        let count = |text: Vec<u8>| (memchr_iter(b'\n', &text).count(), text);
        let blocks = job.try_map(Phase::Reading, pieces, move |it: Piece| it.load().map(count))?;
        let lines = blocks.iter().map(|(lines, _)| lines).sum::<usize>();
        let bytes = blocks.iter().map(|(_, text)| text.len() as u64).sum::<u64>();
        let all = self.hosts.of_all(&(lines, bytes, self.room()))?;
        self.bytes += all.iter().map(|it| it.1).sum::<u64>() / all.len() as u64;
        self.least_room = all.iter().map(|it| it.2).fold(usize::MAX, usize::min);
        let (epoch, hashing) = (&mut self.epoch, self.hashing);
        let mut next = epoch.lines + all[..self.hosts.index()].iter().map(|it| it.0).sum::<usize>();
        epoch.lines += all.iter().map(|it| it.0).sum::<usize>();
        if epoch.disk.is_none() && self.disk.is_some() {
            epoch.disk = Some(self.budget.disk());
        }
        let place = |(lines, text)| {
            next += lines;
            ((next - lines) as u32, text)
        };
        let (blocks, disk) = (blocks.into_iter().map(place).collect(), epoch.disk.clone());
        let made = job.try_map(Phase::Grouping, blocks, move |(first, text): (u32, Vec<u8>)| {
            let sheets = hashing.sheets(&text, |line| first + line);
            Ok(((first, Stored::new(text, disk.as_ref())?), sheets))
        })?;
        let (blocks, sheets) = made.into_iter().unzip();
        epoch.blocks.push(blocks);
        epoch.records.resize_with(hashing.bins, Vec::new);
        file_by_bin(self.hosts.shuffle(sheets)?, &mut epoch.records, epoch.disk.clone(), job)?;
        // A line takes a bit at the end of its epoch, and those may fill an eighth of the room.
        Ok(epoch.lines >= self.least_room.min(MOST_LINES))
    }

    fn end_epoch(
        &mut self,
        is_last: bool,
        write: Write<'_>,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let Epoch { lines, records, blocks, .. } = mem::take(&mut self.epoch);
        let (hashing, budget, disk) = (self.hashing, self.budget.clone(), self.disk.clone());
        let room = self.room() / 2 / job.workers;
        let sift = move |(mut bin, records): (Bin, _)| {
            let new = match &disk {
                Some(disk) => {
                    bin.sift_on_disk(records, hashing, (&budget, room), (!is_last).then_some(disk))
                }
                None => bin.sift_in_memory(records, hashing),
            };
            (bin, new)
        };
        let tasks = mem::take(&mut self.bins).into_iter().zip(records);
        let (mut are_new, mut bins) = (Bits::default(), Vec::new());
        job.for_each(
            Phase::Deduplicating,
            tasks,
            move || sift.clone(),
            |(bin, new)| {
                bins.push(bin);
                new?.into_iter().for_each(|position| are_new.insert(position));
                Ok(())
            },
        )?;
        self.bins = bins;
        self.hosts.unite(are_new.words_below(lines))?;

        let are_new = Arc::new(are_new);
        for round in blocks {
            let are_new = Arc::clone(&are_new);
            let texts =
                job.try_map(Phase::Writing, round, move |(first, text): (u32, Stored<u8>)| {
                    let (text, mut kept) = (text.into_vec()?, Vec::new());
                    kept.reserve(text.len());
                    let lines = split(&text).zip(first..).filter(|&(_, at)| are_new.contains(at));
                    lines.for_each(|(line, _)| kept.extend_from_slice(line));
                    Ok(kept)
                })?;
            self.hosts.gather(texts)?.into_iter().flatten().try_for_each(&mut *write)?;
        }
        Ok(())
    }
}
