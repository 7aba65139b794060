//! A block of lines on its way through the hosts.

use std::hash::BuildHasher;
use std::{io, mem};

use dynpipe_algos::__cluster::split;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", from = "u8")]
pub(super) enum Status {
    Undecided,
    New,
    Repeat,
}

impl From<Status> for u8 {
    fn from(status: Status) -> Self {
        status as Self
    }
}

impl From<u8> for Status {
    fn from(byte: u8) -> Self {
        [Self::Undecided, Self::New, Self::Repeat][usize::from(byte.min(2))]
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    end: u32,
    /// Computed once, with a random seed that only host 0 knows.
    hash: u32,
    status: Status,
}

/// Whole lines, each with its newline.
#[derive(Serialize, Deserialize)]
pub(super) struct Lines {
    #[serde(with = "serde_bytes")]
    text: Vec<u8>,
    lines: Vec<Line>,
}

impl Lines {
    pub(super) fn new(text: Vec<u8>, hasher: &impl BuildHasher) -> io::Result<Self> {
        u32::try_from(text.len()).map_err(|_| io::Error::other("a line is longer than 4 GiB"))?;
        let mut end = 0;
        let lines = split(&text).map(|line| {
            end += line.len() as u32;
            Line { end, hash: hasher.hash_one(line) as u32, status: Status::Undecided }
        });
        Ok(Self { lines: lines.collect(), text })
    }

    /// The text, hash and status of each line.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&[u8], u32, &mut Status)> {
        let (text, mut start) = (&self.text, 0);
        self.lines.iter_mut().map(move |Line { end, hash, status }| {
            let end = *end as usize;
            (&text[mem::replace(&mut start, end)..end], *hash, status)
        })
    }

    /// The length of the first line that no host has taken.
    pub(super) fn first_undecided(&mut self) -> Option<usize> {
        self.iter_mut().find(|(.., status)| **status == Status::Undecided).map(|line| line.0.len())
    }

    pub(super) fn are_all_repeats(&self) -> bool {
        self.lines.iter().all(|line| line.status == Status::Repeat)
    }

    pub(super) fn into_new_text(mut self) -> Vec<u8> {
        let mut new = Vec::with_capacity(self.text.len());
        for (text, ..) in self.iter_mut().filter(|(.., status)| **status == Status::New) {
            new.extend_from_slice(text);
        }
        new
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.capacity() + self.lines.capacity() * size_of::<Line>()
    }
}
