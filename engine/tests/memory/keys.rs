//! The memory of keyed state.

use dynpipe::layers::Windows;
use dynpipe::{Mark, Pipeline, Token, input};

use crate::allocator::{self, peak_of};
use crate::{MIB, MILLION, assert_steady, config, stall};

/// The bytes that so many keys hold, and the most that closing them all at once then adds.
fn held_and_extra<O: Send + 'static>(pipeline: Pipeline<'static, u64, O>, keys: u64) -> [usize; 2] {
    let (mut held, mut most) = (0, 0);
    peak_of(|| {
        let before = allocator::bytes_held();
        let (mut sender, mut receiver) = pipeline.config(config()).start().unwrap();
        sender.send_batch(&mut (0..keys).collect()).unwrap();
        sender.end_round().unwrap();
        assert!(matches!(receiver.recv_token(), Ok(Some(Token::Mark(Mark::Round)))));
        held = allocator::bytes_held() - before;
        sender.send_watermark(100).unwrap();
        sender.finish();
        // A receiver that stalls now and then lets every link fill.
        for (nth, _) in receiver.iter().enumerate().filter(|(nth, _)| nth % 50_000 == 0).take(8) {
            std::thread::sleep(std::time::Duration::from_millis(if nth == 0 { 300 } else { 20 }));
            most = most.max(allocator::bytes_held() - before);
        }
    });
    [held, most.saturating_sub(held)]
}

#[test]
fn a_key_takes_few_bytes_and_a_million_close_in_bounded_memory() {
    let keyed = || input::<u64>().key_by(|key| *key);
    let windows = || keyed().window(Windows::tumbling(10.try_into().unwrap()), |_| 0);
    let (count, merge) =
        (|sum: &mut u64, _: &u64| *sum += 1, |sum: &mut u64, more: &u64| *sum += more);
    let cases = [
        (held_and_extra(keyed().fold(0, count), MILLION), 48),
        (held_and_extra(windows().fold(0, count), MILLION), 80),
        (held_and_extra(windows().aggregate(0, count, merge), MILLION), 80),
    ];
    // The buffers of the blocks do not grow with the keys.
    const BUFFERS: usize = 16 * MIB;
    for ([held, extra], each) in cases {
        assert!(held < each * MILLION as usize + BUFFERS && extra < 8 * MIB, "{cases:?}");
    }
}

#[test]
fn known_keys_allocate_nothing_in_steady_state() {
    let lengths = || {
        let words = input::<&str>().key_by_ref(|word| *word);
        words.scan(0, |_, count: &mut u64, _| {
            *count += 1;
            Some(*count)
        })
    };
    assert_steady(10_000, lengths, |n| ["one", "two", "three"][n as usize % 3]);
}

#[test]
fn heavy_results_are_bounded_on_many_workers() {
    let peak = peak_of(|| {
        let keyed = input::<u64>().key_by(|n| n % 1000).scan((), |_, (), _| Some(vec![0u8; 200]));
        let pipeline = keyed.output_bytes(Vec::len).config(config().workers(8));
        let (mut sender, _receiver) = pipeline.start().unwrap();
        stall(&mut sender, 4 * MILLION, |n| n);
    });
    assert!(peak < 96 * MIB, "{peak} bytes");
}
