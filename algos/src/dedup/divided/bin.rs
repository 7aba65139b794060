//! The lines of some hashes.
//!
//! They travel and are stored as *records*: a position in four bytes, and then the line.

use std::hash::Hasher;
use std::sync::Arc;
use std::{io, iter, mem};

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use memchr::memchr;

use crate::dedup::line_set::{LOOKAHEAD, LineSet};
use crate::group::Groups;
use crate::lines::split;
use crate::spill::{Budget, Disk, Sheet, Stored};

/// The position of a line from an earlier epoch.
pub(super) const SEEN: u32 = u32::MAX;
/// A bin that does not fit is split so many ways.
const WAYS: usize = 16;
const LEAST_ROOM: usize = 16 << 10;
/// Fewer new lines wait in memory for more, so that a trickle does not make countless pieces.
const LEAST_PIECE_BYTES: usize = 4 << 10;

/// It is the same on all hosts.
#[derive(Clone, Copy)]
pub(super) struct Hashing {
    pub(super) seed: u64,
    pub(super) hosts: usize,
    pub(super) bins: usize,
}

impl Hashing {
    /// With a fixed shared seed, some lines would collide under every seed, and no split could part them.
    fn hasher(self) -> impl Fn(&[u8]) -> u64 {
        let shared = SharedSeed::from_u64(self.seed);
        move |line| {
            let mut hasher = FoldHasher::with_seed(self.seed, &shared);
            hasher.write(line);
            hasher.finish()
        }
    }

    /// Differs between hosts whose hash functions do.
    pub(super) fn check(self) -> u64 {
        let hash = self.hasher();
        [3, 12, 100, 1000].iter().fold(0, |all, &length| all ^ hash(&vec![b'x'; length]))
    }

    /// The records of a block, as a sheet for each host. `position` gets the number of a line.
    pub(super) fn sheets(self, text: &[u8], position: impl Fn(u32) -> u32) -> Vec<Vec<u8>> {
        let (count, hash) = (self.hosts * self.bins, self.hasher());
        let lines = Vec::from_iter(split(text).map(|line| (one_of(count, hash(line)), line)));
        let groups = Groups::new(count, || lines.iter().map(|line| line.0).zip(0u32..));
        let bytes = (text.len() + 4 * lines.len()).div_ceil(self.hosts);
        let sheet = |host: usize| {
            Sheet::packet(self.bins, bytes + bytes / 16, |bin, sheet| {
                for &line in groups.get(host * self.bins + bin) {
                    push(sheet, position(line), lines[line as usize].1);
                }
            })
        };
        (0..self.hosts).map(sheet).collect()
    }
}

/// A set takes the low half of a hash, so this takes the high one.
#[inline]
fn one_of(count: usize, hash: u64) -> usize {
    (((hash >> 32) * count as u64) >> 32) as usize
}

#[inline]
fn push(records: &mut Vec<u8>, position: u32, line: &[u8]) {
    records.extend_from_slice(&position.to_le_bytes());
    records.extend_from_slice(line);
}

#[inline]
fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    iter::from_fn(move || {
        let (&position, rest) = bytes.split_first_chunk()?;
        let line;
        (line, bytes) = rest.split_at(memchr(b'\n', rest)? + 1);
        Some((u32::from_le_bytes(position), line))
    })
}

/// Inserts the records of a piece, and gives `new` those that the set did not have.
fn insert(set: &mut LineSet, piece: &[u8], hashing: Hashing, mut new: impl FnMut(u32, &[u8])) {
    let hash = hashing.hasher();
    let mut records = records(piece).map(|(at, line)| (at, line, hash(line) as u32));
    let mut coming = Vec::with_capacity(LOOKAHEAD);
    loop {
        coming.extend(records.by_ref().take(LOOKAHEAD));
        if coming.is_empty() {
            return;
        }
        set.prefetch(coming.iter().map(|record| record.2));
        for (position, line, hash) in coming.drain(..) {
            if set.insert(line, hash) && position != SEEN {
                new(position, line);
            }
        }
    }
}

/// The distinct lines so far: in a set, or as records.
#[derive(Default)]
pub(super) struct Bin {
    set: LineSet,
    seen: Vec<Stored<u8>>,
}

impl Bin {
    pub(super) fn on_disk(seen: Vec<Stored<u8>>) -> Self {
        Self { set: LineSet::default(), seen }
    }

    pub(super) fn bytes(&self) -> usize {
        self.set.bytes_soon()
    }

    pub(super) fn take_pages(&mut self) -> Vec<Vec<u8>> {
        mem::take(&mut self.set).into_pages()
    }

    /// Adds some records, and gives the positions of the new lines.
    pub(super) fn sift_in_memory(
        &mut self,
        pieces: Vec<Stored<u8>>,
        hashing: Hashing,
    ) -> io::Result<Vec<u32>> {
        let mut new = Vec::new();
        for piece in pieces {
            insert(&mut self.set, &piece.into_vec()?, hashing, |position, _| new.push(position));
        }
        Ok(new)
    }

    /// The same within so much room. The new lines are remembered only if there is a `disk` for them.
    pub(super) fn sift_on_disk(
        &mut self,
        pieces: Vec<Stored<u8>>,
        hashing: Hashing,
        (budget, room): (&Budget, usize),
        disk: Option<&Arc<Disk>>,
    ) -> io::Result<Vec<u32>> {
        let (mut new, mut added) = (Vec::new(), Vec::new());
        if pieces.is_empty() {
            return Ok(new);
        }
        let mut keep = |positions: Vec<u32>, records: Vec<u8>| {
            new.extend(positions);
            disk.filter(|_| !records.is_empty()).map_or(Ok(()), |disk| {
                let disk = (records.len() >= LEAST_PIECE_BYTES).then_some(disk);
                Stored::new(records, disk).map(|piece| added.push(piece))
            })
        };
        let all = Vec::from_iter(self.seen.iter().chain(&pieces));
        Sifting { budget, room: room.max(LEAST_ROOM), remembers: disk.is_some() }
            .sift(&all, hashing, &mut keep)?;

        let is_small = |piece: &mut Stored<u8>| matches!(piece, Stored::Memory(_));
        self.seen.extend(added);
        let small = self.seen.extract_if(.., is_small).map(Stored::into_vec);
        let small = small.collect::<io::Result<Vec<_>>>()?.concat();
        let disk = disk.filter(|_| small.len() >= LEAST_PIECE_BYTES);
        self.seen.push(Stored::new(small, disk)?);
        Ok(new)
    }
}

struct Sifting<'a> {
    budget: &'a Budget,
    room: usize,
    remembers: bool,
}

type Keep<'a> = &'a mut dyn FnMut(Vec<u32>, Vec<u8>) -> io::Result<()>;

impl Sifting<'_> {
    /// Gives `keep` the positions of the new lines and their records, in one call or several.
    fn sift(&self, pieces: &[&Stored<u8>], hashing: Hashing, keep: Keep<'_>) -> io::Result<()> {
        let (mut set, mut positions, mut added) = (LineSet::default(), Vec::new(), Vec::new());
        for piece in pieces {
            // One line cannot be split, however long it is.
            if set.len() > 1 && set.bytes_soon() + added.len() > self.room {
                drop((set, positions, added));
                return self.split(pieces, hashing, keep);
            }
            insert(&mut set, &piece.load()?, hashing, |position, line| {
                positions.push(position);
                if self.remembers {
                    push(&mut added, SEEN, line);
                }
            });
        }
        keep(positions, added)
    }

    fn split(&self, pieces: &[&Stored<u8>], hashing: Hashing, keep: Keep<'_>) -> io::Result<()> {
        let (disk, hashing) = (self.budget.disk(), Hashing { seed: hashing.check(), ..hashing });
        let hash = hashing.hasher();
        let mut ways: [(Vec<Stored<u8>>, Vec<u8>); WAYS] = Default::default();
        for piece in pieces {
            for (position, line) in records(&piece.load()?) {
                let (stored, buffer) = &mut ways[one_of(WAYS, hash(line))];
                push(buffer, position, line);
                if buffer.len() >= (self.room / WAYS / 4).min(1 << 18) {
                    stored.push(disk.write(&mem::take(buffer))?);
                }
            }
        }
        ways.into_iter().try_for_each(|(stored, rest)| {
            let rest = Stored::Memory(rest);
            self.sift(&Vec::from_iter(stored.iter().chain([&rest])), hashing, keep)
        })
    }
}
