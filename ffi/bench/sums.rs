//! What sums.c is measured against: the fastest form in Rust, in which workers read the input as slices
//! and add up the results.

use std::time::Instant;

use dynpipe::{Config, Fault};

const PAIRS: usize = 10_000_000;
const KEYS: u64 = 1_000_000;
const CHUNK: usize = 4096;

fn main() -> Result<(), Fault> {
    let mut random = 1u64;
    let pairs = Vec::from_iter((0..PAIRS).map(|_| {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((random >> 32) % KEYS, (random >> 16) % 1000)
    }));
    let workers = std::env::args().nth(1).map(|workers| workers.parse()).transpose()?;
    let (began, mut total) = (Instant::now(), 0);
    dynpipe::input::<&[(u64, u64)]>()
        .flat_map(|slice| slice.iter().copied())
        .key_by(|(key, _)| *key)
        .scan(0, |_, sum, (_, amount)| {
            *sum += amount;
            Some(*sum)
        })
        .for_each(|sum| total += sum)
        .config(workers.into_iter().fold(Config::new(), Config::workers))
        .collect::<()>(pairs.chunks(CHUNK))?;
    println!("{:.4} {total}", began.elapsed().as_secs_f64());
    Ok(())
}
