//! The same bounds through a parallel map and a partition.

use dynpipe::{Context, Filter, Outcome, Pipeline, Spawner, Step, layers};

use crate::allocator::peak_of;
use crate::{MIB, MILLION, assert_steady, config, stall};

const HEAVY: usize = 64 << 10;
const LANES: usize = 4;

type Block = Vec<u8>;

/// Gives a pipe its own weights, in place of `input_bytes` and `output_bytes`.
struct Heavy;

impl Filter for Heavy {
    type Item = Block;
    type Out = Block;

    fn item(&mut self, block: Block, cx: &mut Context<Self>) -> Outcome {
        cx.pass(block);
        Ok(Step::Next)
    }

    fn item_bytes(block: &Block) -> usize {
        block.len()
    }

    fn out_bytes(block: &Block) -> usize {
        block.len()
    }
}

fn by_first_byte(block: &Block) -> u64 {
    block[0].into()
}

/// Without weights, the links would hold all 2,000 blocks, which are 125 MiB.
#[track_caller]
fn assert_bounded<T: Send + 'static>(pipeline: Pipeline<'static, T, Block>, item: fn(u64) -> T) {
    let peak = peak_of(|| {
        let (mut sender, _receiver) = pipeline.config(config()).start().unwrap();
        stall(&mut sender, 2000, item);
    });
    assert!(peak < 32 * MIB, "{peak} bytes");
}

fn block(n: u64) -> Block {
    vec![n as u8; HEAVY]
}

#[test]
fn heavy_items_are_bounded_through_a_parallel_map() {
    let copy = Pipeline::new(layers::par_map(|block: Block| block));
    assert_bounded(copy.input_bytes(Vec::len).output_bytes(Vec::len), block);
}

#[test]
fn heavy_items_are_bounded_through_a_partition() {
    let copy = layers::partition(LANES, by_first_byte, |_| layers::map(|block: Block| block));
    assert_bounded(Pipeline::new(copy).input_bytes(Vec::len).output_bytes(Vec::len), block);
}

#[test]
fn items_that_weigh_themselves_are_bounded_through_a_partition() {
    let weighed = layers::partition(LANES, by_first_byte, |_| {
        layers::generator(|block, cx: &mut Spawner<Heavy>| {
            cx.emit(block);
            Ok(Step::Next)
        })
    });
    assert_bounded(weighed.into(), block);
}

/// Light items become heavy in the lanes, and the consumer takes nothing.
#[test]
fn heavy_results_are_bounded_on_their_way_out_of_the_lanes() {
    let partition = layers::partition(LANES, |n: &u64| *n, |_| layers::map(block));
    for inflate in [Pipeline::new(layers::par_map(block)), partition.into()] {
        let peak = peak_of(|| {
            let pipeline = inflate.output_bytes(Vec::len).config(config());
            let (mut sender, _receiver) = pipeline.start().unwrap();
            stall(&mut sender, MILLION, |n| n);
        });
        assert!(peak < 32 * MIB, "{peak} bytes");
    }
}

#[test]
fn a_parallel_map_allocates_nothing_in_steady_state() {
    assert_steady(10_000, || Pipeline::new(layers::par_map(|n: u64| n + 1)), |n| n);
}

#[test]
fn a_partition_allocates_nothing_in_steady_state() {
    let partition = || layers::partition(LANES, |n: &u64| *n, |_| layers::map(|n: u64| n + 1));
    assert_steady(10_000, || partition().into(), |n| n);
}

#[test]
fn a_result_that_waits_behind_a_filter_keeps_no_record_of_all_the_dropped_items() {
    let peak = crate::allocator::peak_of(|| {
        let numbers =
            dynpipe::input::<u32>().flat_map(|n| [n; 1024]).named("many").map(|n| n).named("same");
        let endless = numbers.filter(|n| *n == 0).named("rare").flat_map(|_| 0u64..);
        let (mut sender, _receiver) = endless.config(crate::config()).start().unwrap();
        (0..20_000).for_each(|n| sender.send(n).unwrap());
    });
    assert!(peak < 80 * crate::MIB, "{peak}");
}
