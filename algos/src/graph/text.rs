//! The front of every graph job: `Input → read and parse, in lanes → numbering → the job's sink`.

use std::iter;

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_formats::{Block, Numbering, Reader};

use super::sink::{self, EdgeSink};
use super::vertices::Naming;
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Method, Phase};

/// Spent blocks beyond this many are freed.
const SPARE_BLOCKS: usize = 1024;

pub(super) fn stream<'a, S: EdgeSink + 'a>(
    mut reader: Reader<'a>,
    mut numbering: Numbering,
    job: &mut Job<'_, 'a>,
    mut sink: S,
) -> Result<(S, Naming), Error> {
    if job.method() == Method::Sequential {
        let mut block = Block::default();
        job.control().begin(Phase::Reading, None);
        while reader.read(&mut block)? {
            numbering.number(&mut block)?;
            sink.take(block.edges(), numbering.id_bound());
            job.control().count_task();
            job.control().check()?;
        }
    } else {
        (numbering, sink) = pipe(reader.read_while_parsing(), numbering, job, sink)?;
    }
    let (names, report) = numbering.finish()?;
    Ok((sink, Naming::of_text(names, report)))
}

fn pipe<'a, S: EdgeSink + 'a>(
    mut reader: Reader<'a>,
    numbering: Numbering,
    job: &mut Job<'_, 'a>,
    sink: S,
) -> Result<(Numbering, S), Error> {
    let ((mut numbering, numbering_lender), (sink, sink_lender)) = (lend(numbering), lend(sink));
    let (mut spent, mut spare) = rtrb::RingBuffer::<Block>::new(SPARE_BLOCKS);
    let may_block = reader.may_block();
    let blocks = iter::from_fn(move || {
        let mut block = spare.pop().unwrap_or_default();
        reader.read(&mut block).map(|is_read| is_read.then_some(block)).transpose()
    });
    let parse = layers::par_map(|mut block: Block| {
        block.parse();
        block
    });
    let number = layers::try_map(move |mut block: Block| {
        numbering.number(&mut block).map(|()| (block, numbering.id_bound()))
    });
    let pipeline = Pipeline::new(Pipe::new(parse).named("parse"))
        .then(Pipe::new(number).named("number"))
        .then(sink::stages(sink, Block::edges, move |block| _ = spent.push(block)));
    job.run(Phase::Reading, job.of_blocks(pipeline), (blocks, may_block), |end| {
        end.for_each(drop)
    })?;
    Ok((numbering_lender.take_back(), sink_lender.take_back()))
}
