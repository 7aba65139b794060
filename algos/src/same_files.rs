//! Whether the hosts see the same files.
//!
//! A file is the same on two hosts if its size, its time and some samples are. Copies whose times
//! differ are read whole, since a wrong guess would mix two inputs in one answer.

use std::fs::File;
use std::hash::{BuildHasher, Hasher};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use foldhash::quality::FixedState;
use positioned_io::ReadAt;
use serde::{Deserialize, Serialize};

use crate::hosts::Hosts;
use crate::job::Job;
use crate::lines::in_file;
use crate::{Error, Phase};

const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 1 << 10;
const TASK_BYTES: u64 = 256 << 10;

#[derive(PartialEq, Serialize, Deserialize)]
struct Glance {
    size: u64,
    modified: Option<SystemTime>,
    samples: u64,
}

impl Hosts {
    /// Whether every host has the `files` that the first has. A host whose input is not all regular
    /// files passes none. `reading` says how they are read.
    pub(crate) fn have_same_files(
        &self,
        files: &[PathBuf],
        reading: &str,
        job: &mut Job<'_, '_>,
    ) -> Result<bool, Error> {
        let glances = files.iter().map(|path| glance(path).map_err(|it| in_file(path, &it)));
        let all = self.of_all(&(glances.collect::<io::Result<Vec<_>>>()?, reading.to_owned()))?;
        let (first, mut are_copies) = (&all[0].0, vec![false; all[0].0.len()]);
        let seeing = || all.iter().enumerate().filter(|(_, (seen, _))| !seen.is_empty());
        for (host, (seen, its_reading)) in seeing().filter(|_| !first.is_empty()) {
            let differs = |(a, b): (&Glance, &Glance)| (a.size, a.samples) != (b.size, b.samples);
            if seen.len() != first.len() || first.iter().zip(seen).any(differs) {
                return Err(different(host));
            } else if *its_reading != all[0].1 {
                return Err(Error::Query(format!(
                    "hosts 0 and {host} read with different options"
                )));
            }
            let pairs = are_copies.iter_mut().zip(first.iter().zip(seen));
            pairs.for_each(|(is_copy, (a, b))| *is_copy |= a.modified.is_none() || a != b);
        }
        if seeing().count() < all.len() {
            return Ok(false);
        }
        let copies = files.iter().zip(first).zip(are_copies).filter(|&(_, is_copy)| is_copy);
        let tasks = copies.flat_map(|((path, &Glance { size, .. }), _)| {
            let task = move |at| (path.clone(), at, TASK_BYTES.min(size - at));
            (0..size).step_by(TASK_BYTES as usize).map(task)
        });
        let tasks = Vec::from_iter(tasks);
        if tasks.is_empty() {
            return Ok(true);
        }
        let hashes = job.try_map(Phase::Reading, tasks, |(path, at, len): (PathBuf, _, _)| {
            File::open(&path)
                .and_then(|file| hash(&file, at, len))
                .map_err(|it| in_file(&path, &it))
        })?;
        let all = self.of_all(&FixedState::default().hash_one(hashes))?;
        all.iter().position(|&it| it != all[0]).map_or(Ok(true), |host| Err(different(host)))
    }
}

fn different(host: usize) -> Error {
    Error::Query(format!(
        "hosts 0 and {host} see different files; give every host the same, or host 0 alone any"
    ))
}

fn glance(path: &PathBuf) -> io::Result<Glance> {
    let file = File::open(path)?;
    let about = file.metadata()?;
    let (size, len) = (about.len(), SAMPLE_BYTES.min(about.len()));
    let mut samples = FixedState::default().build_hasher();
    for sample in 0..=SAMPLES {
        samples.write_u64(hash(&file, (size - len) / SAMPLES * sample, len)?);
    }
    Ok(Glance { size, modified: about.modified().ok(), samples: samples.finish() })
}

fn hash(file: &File, offset: u64, len: u64) -> io::Result<u64> {
    let mut bytes = vec![0; len as usize];
    file.read_exact_at(offset, &mut bytes)?;
    Ok(FixedState::default().hash_one(bytes))
}
