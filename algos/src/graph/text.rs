//! The front of every graph job: `Input → parse filters → numbering → the job's own stage`.

use std::convert::Infallible;
use std::iter;

use dynpipe::{Pipe, Pipeline, Place, layers};
use dynpipe_formats::{Block, Edge, Numbering, Reader};

use super::Naming;
use crate::shares::{self, Shares};
use crate::{Error, Method, Runner};

/// Spent blocks beyond this many are freed.
const SPARE_BLOCKS: usize = 256;

pub(super) fn stream(
    mut reader: Reader<'_>,
    mut numbering: Numbering,
    runner: &mut Runner,
    mut take: impl FnMut(&[Edge], usize) + Send,
) -> Result<Naming, Error> {
    if runner.method == Method::Sequential {
        let mut block = Block::default();
        while reader.read(&mut block)? {
            numbering.number(&mut block)?;
            take(block.edges(), numbering.id_bound());
        }
    } else {
        pipe(reader, &mut numbering, runner, take)?;
    }
    let (names, report) = numbering.finish()?;
    Ok(Naming::of_text(names, report))
}

fn pipe(
    mut reader: Reader<'_>,
    numbering: &mut Numbering,
    runner: &mut Runner,
    mut take: impl FnMut(&[Edge], usize) + Send,
) -> Result<(), Error> {
    let (mut spent, mut spare) = rtrb::RingBuffer::<Block>::new(SPARE_BLOCKS);
    let (may_block, workers) = (reader.may_block(), runner.parallelism());
    let blocks = iter::from_fn(move || {
        let mut block = spare.pop().unwrap_or_default();
        reader.read(&mut block).map(|is_read| is_read.then_some(block)).transpose()
    });
    let parse = Shares::pipe(workers, || {
        |mut block: Block| {
            block.parse();
            block
        }
    });
    let number = layers::try_map(|mut block: Block| {
        numbering.number(&mut block).map(|()| (block, numbering.id_bound()))
    });
    let absorb = layers::filter_map(move |(block, id_bound): (Block, usize)| {
        take(block.edges(), id_bound);
        let _ = spent.push(block);
        None::<Infallible>
    });
    // The stages after the parsers cannot be shared, so they start on a worker of their own.
    let layout =
        shares::spread(workers, workers - 1).chain((workers > 1).then(|| Place::new(1, 0)));
    let pipeline = Pipeline::new(parse.named("parse"))
        .then(Pipe::new(number).named("number"))
        .then(Pipe::new(absorb).named("absorb"))
        .config(runner.for_blocks())
        .layout(layout);
    runner.run(pipeline, blocks, may_block, |end| end.for_each(drop))
}
