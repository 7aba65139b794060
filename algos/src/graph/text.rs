//! The front of every graph job over text:
//! `Input → read and parse, in lanes → numbering → names and the job's sink, in lanes`.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use dynpipe::{Pipe, Pipeline, layers};
use dynpipe_formats::{Block, Loader, Numbering, Reader};

use super::names::VertexNames;
use super::sink::{EdgeBlock, EdgeSink};
use crate::job::Job;
use crate::lend::lend;
use crate::{Error, Method, Phase};

/// Larger blocks are handed on less often, and in a sorted input neighbouring ones share fewer vertices.
const LARGE_BLOCK_BYTES: usize = 256 << 10;
const LARGE_BLOCKS_PER_WORKER: u64 = 16;
/// The numbering treats all shorter inputs alike.
const LONG_INPUT_BYTES: u64 = 512 << 20;

#[derive(Debug)]
pub(super) struct Text<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) numbering: Numbering,
    pub(super) is_repeatable: bool,
}

impl<'a> Text<'a> {
    pub(super) fn stream<'j, S: EdgeSink + 'j>(
        self,
        job: &mut Job<'_, 'j>,
        mut sink: S,
        mut take: impl FnMut(S::Output) + Send + 'j,
    ) -> Result<(S, Numbering), Error>
    where
        'a: 'j,
    {
        let Self { mut reader, mut numbering, is_repeatable } = self;
        // Ids may depend on this, and on where blocks end.
        let bytes = reader.text_bytes_estimate().filter(|_| !is_repeatable).unwrap_or(0);
        if bytes >= LONG_INPUT_BYTES {
            // The ids may turn out to be sparse, and arrays by id cannot spill.
            let affordable = job.memory().unwrap_or(u64::MAX).saturating_mul(2);
            numbering.expect_bytes(bytes.min(affordable));
        }
        if job.method() == Method::Sequential {
            let mut block = Block::default();
            job.control().begin(Phase::Reading, None);
            while reader.read(&mut block)? {
                numbering.number(&mut block)?;
                sink.note_names(numbering.bytes());
                take(sink.take(edges_of(&block)));
                job.control().count_task();
                job.control().check()?;
                if sink.is_full() {
                    sink.make_room(|| VertexNames::so_far(&numbering), job)?;
                    job.control().begin(Phase::Reading, None);
                }
            }
        } else {
            if bytes / LARGE_BLOCK_BYTES as u64 >= LARGE_BLOCKS_PER_WORKER * job.workers as u64 {
                reader.prefer_block_bytes(LARGE_BLOCK_BYTES);
            }
            let lanes = if is_repeatable { 0 } else { reader.unpack_in_parallel(job.workers) };
            let mut reader = reader.read_while_parsing().unpacking_threads(job.workers);
            let (loader, may_block) = (reader.loader(), reader.may_block());
            let mut stages = Stages { reader, numbering, sink, take };
            loop {
                let is_paused = Arc::new(AtomicBool::new(false));
                stages = pipe(
                    stages,
                    parser(loader.clone(), lanes),
                    is_repeatable,
                    may_block,
                    &is_paused,
                    job,
                )?;
                if !is_paused.load(Relaxed) {
                    break;
                }
                stages.sink.make_room(|| VertexNames::so_far(&stages.numbering), job)?;
            }
            Stages { numbering, sink, .. } = stages;
        }
        Ok((sink, numbering))
    }
}

fn edges_of(block: &Block) -> EdgeBlock<'_> {
    let id_bound = block.id_bound();
    EdgeBlock { edges: block.edges(), weights: block.weights(), times: block.times(), id_bound }
}

/// Parses blocks, after unpacking them in so many lanes if there are any.
fn parser<'a>(loader: Loader<'a>, lanes: usize) -> Pipeline<'a, Block, Block> {
    let parse = layers::par_map(move |mut block| {
        loader.parse(&mut block);
        block
    });
    let parse = Pipe::new(parse).named("parse");
    if lanes == 0 {
        return Pipeline::new(parse);
    }
    let unpack = |mut block: Block| {
        block.unpack();
        block
    };
    let unpack = |_| Pipe::new(layers::map(unpack)).named("unpack");
    Pipeline::new(layers::partition(lanes, |block: &Block| block.lane() as u64, unpack)).then(parse)
}

/// What the three stages that see every block in order own.
struct Stages<'a, S, T> {
    reader: Reader<'a>,
    numbering: Numbering,
    sink: S,
    take: T,
}

/// Reads until the input ends, or the sink is full and has set `is_paused`.
fn pipe<'j, 'a: 'j, S: EdgeSink + 'j, T: FnMut(S::Output) + Send + 'j>(
    Stages { reader, numbering, sink, take }: Stages<'a, S, T>,
    parser: Pipeline<'j, Block, Block>,
    is_repeatable: bool,
    may_block: bool,
    is_paused: &Arc<AtomicBool>,
    job: &mut Job<'_, 'j>,
) -> Result<Stages<'a, S, T>, Error> {
    let resolver = numbering.resolver();
    let (mut reader, reader_lender) = lend(reader);
    let (mut middle, middle_lender) = lend((numbering, sink));
    let (mut take, take_lender) = lend(take);
    let [pause, is_paused] = [is_paused; 2].map(Arc::clone);

    let blocks = iter::from_fn(move || {
        let mut block = (!is_paused.load(Relaxed)).then(Block::default)?;
        reader.read(&mut block).map(|is_read| is_read.then_some(block)).transpose()
    });
    let number = layers::try_map(move |mut block: Block| {
        let (numbering, sink) = &mut *middle;
        let number = if is_repeatable { Numbering::number } else { Numbering::number_in_order };
        number(numbering, &mut block)?;
        sink.note_names(numbering.bytes());
        let shared = sink.in_order(block.edge_count());
        if sink.is_full() {
            pause.store(true, Relaxed);
        }
        Ok::<_, dynpipe_formats::Error>((block, shared))
    });
    let absorb = layers::par_map_with(
        move || resolver.clone(),
        |resolver, (mut block, shared)| {
            resolver.resolve(&mut block);
            S::in_parallel(shared, edges_of(&block))
        },
    );
    let fold = layers::sink(move |output| (*take)(output));
    let pipeline = parser
        .then(Pipe::new(number).named("number"))
        .then(Pipe::new(absorb).named("absorb"))
        .then(Pipe::new(fold).named("fold"));
    if may_block {
        job.try_drive(Phase::Reading, job.of_blocks(pipeline), blocks, |end| end.for_each(drop))?;
    } else {
        job.try_run(Phase::Reading, job.of_blocks(pipeline), blocks, |end| end.for_each(drop))?;
    }
    let (numbering, sink) = middle_lender.take_back();
    Ok(Stages { reader: reader_lender.take_back(), numbering, sink, take: take_lender.take_back() })
}
