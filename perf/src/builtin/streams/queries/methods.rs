//! The queries, written with the methods of a pipeline over slices.

use std::num::NonZeroU64;

use dynpipe::layers::{Windowed, Windows};
use dynpipe::methods::{Call, Side};
use dynpipe::{Config, Control, Error, Pipeline, input};

use super::inputs::{AdEvent, Bid, Event};
use super::plain::{auction_of, campaigns, is_local, person_of, sale, word_value};
use super::{SLICE, SLIDE, WINDOW, mix};

/// A query, which runs on an input with these settings.
pub(crate) type Pipelined<T> = fn(&[T], Config) -> Answer;
/// The sum of the results' values, and the run that gave them.
pub(crate) type Answer = Result<(u64, Control), Error>;

pub(crate) fn millis(time: i64) -> NonZeroU64 {
    NonZeroU64::new(time as u64).expect("a window is not empty")
}

pub(crate) fn sum<'a, T: Send + 'a, O: Send + 'a>(
    pipeline: impl Into<Pipeline<'a, T, O>>,
    value: impl Fn(O) -> u64 + Send + 'a,
    source: impl Iterator<Item = T> + Send + 'a,
    config: Config,
) -> Answer {
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut total = Total(0, sender);
    let pipeline = pipeline.into().for_each(move |result| total.add(value(result))).config(config);
    let control = pipeline.run(source, |none| (none.control(), none.count()).0)?;
    Ok((receiver.recv().expect("the stage has been dropped"), control))
}

/// A sum that a stage owns, and sends when it ends.
struct Total(u64, std::sync::mpsc::Sender<u64>);

impl Total {
    #[inline]
    fn add(&mut self, value: u64) {
        self.0 = self.0.wrapping_add(value);
    }
}

impl Drop for Total {
    fn drop(&mut self) {
        let _ = self.1.send(self.0);
    }
}

/// The key, the end and the value of a window. No item of these streams is late.
#[inline]
pub(crate) fn closed<K, T, S>(window: Windowed<K, T, S>) -> (K, i64, S) {
    let Windowed::Closed { key, time, value } = window else { panic!("an item was late") };
    (key, time.end, value)
}

fn side(&(_, auction, _): &(u32, Option<u32>, i64)) -> Side<(), u32> {
    auction.map_or(Side::Left(()), Side::Right)
}

fn add(sum: &mut u64, more: &u64) {
    *sum = sum.wrapping_add(*more);
}

fn max(most: &mut u64, other: &u64) {
    *most = (*most).max(*other);
}

pub(crate) fn q1(events: &[Event], config: Config) -> Answer {
    let converted = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter_map(|event| event.bid())
        .map(|bid| Bid { price: bid.price * 908 / 1000, ..bid });
    sum(converted, |bid| bid.price ^ u64::from(bid.auction), events.chunks(SLICE), config)
}

pub(crate) fn q3(events: &[Event], config: Config) -> Answer {
    let pairs = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter(|event| is_local(event))
        .filter_map(person_of)
        .key_by(|(person, ..)| *person)
        .join(side);
    let value = |(person, ((), auction)): (u32, ((), u32))| mix(person.into(), auction.into());
    sum(pairs, value, events.chunks(SLICE), config)
}

pub(crate) fn q4(events: &[Event], config: Config) -> Answer {
    let categories = input::<&[Event]>()
        .flat_map(|slice| slice)
        .watermarks(|event| event.time(), 0)
        .filter(|event| auction_of(event).is_some())
        .key_by(|event| auction_of(event))
        .process(None, |_, open, call, cx| {
            match (call, &mut *open) {
                (Call::Item(Event::Auction(auction)), _) => {
                    *open = Some((*auction, 0));
                    cx.wake_at(auction.expires);
                }
                (Call::Item(Event::Bid(bid)), Some((_, best))) => *best = bid.price.max(*best),
                (_, open) => {
                    if let Some(sale) = open.and_then(|(auction, best)| sale(&auction, best)) {
                        cx.emit(sale);
                    }
                    cx.remove();
                }
            }
            Ok(())
        })
        .key_by(|(category, _)| *category)
        .aggregate(0, |sum, (_, value)| add(sum, value), add);
    sum(categories, |(category, value)| mix(category, value), events.chunks(SLICE), config)
}

pub(crate) fn q5(events: &[Event], config: Config) -> Answer {
    let hottest = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter_map(|event| event.bid())
        .watermarks(|bid| bid.time, 0)
        .key_by(|bid| bid.auction)
        .window(Windows::sliding(millis(WINDOW), millis(SLIDE)), |bid| bid.time)
        .aggregate(0, |count, _| *count += 1, add)
        .map(closed)
        .key_by(|_| ())
        .window(Windows::tumbling(millis(SLIDE)), |(_, end, _)| end - 1)
        .aggregate(0, |most, (.., count)| max(most, count), max)
        .map(closed);
    sum(hottest, |((), end, most)| mix(end as u64, most), events.chunks(SLICE), config)
}

pub(crate) fn q7(events: &[Event], config: Config) -> Answer {
    let highest = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter_map(|event| event.bid())
        .watermarks(|bid| bid.time, 0)
        .key_by(|_| ())
        .window(Windows::tumbling(millis(WINDOW)), |bid| bid.time)
        .aggregate(0, |best, bid| max(best, &bid.price), max)
        .map(closed);
    sum(highest, |((), end, best)| mix(end as u64, best), events.chunks(SLICE), config)
}

pub(crate) fn q8(events: &[Event], config: Config) -> Answer {
    let pairs = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter_map(person_of)
        .watermarks(|(.., time)| *time, 0)
        .key_by(|(person, ..)| *person)
        .window(Windows::tumbling(millis(WINDOW)), |(.., time)| *time)
        .join(side)
        .map(closed);
    let value =
        |(person, _, ((), auction)): (u32, _, ((), u32))| mix(person.into(), auction.into());
    sum(pairs, value, events.chunks(SLICE), config)
}

pub(crate) fn q11(events: &[Event], config: Config) -> Answer {
    let sessions = input::<&[Event]>()
        .flat_map(|slice| slice)
        .filter_map(|event| event.bid())
        .watermarks(|bid| bid.time, 0)
        .key_by(|bid| bid.bidder)
        .window(Windows::session(millis(WINDOW)), |bid| bid.time)
        .aggregate(0, |bids, _| *bids += 1, add)
        .map(closed);
    let value = |(bidder, end, bids): (u32, i64, u64)| mix(bidder.into(), bids ^ end as u64);
    sum(sessions, value, events.chunks(SLICE), config)
}

pub(crate) fn words(lines: &[String], config: Config) -> Answer {
    let counts = input::<&[String]>()
        .flat_map(|slice| slice)
        .flat_map(|line| line.split_ascii_whitespace())
        .key_by(|word| *word)
        .aggregate(0, |count, _| *count += 1, add);
    sum(counts, |(word, count)| word_value(word, count), lines.chunks(SLICE / 10), config)
}

pub(crate) fn sums(pairs: &[(u64, u64)], config: Config) -> Answer {
    let running = input::<&[(u64, u64)]>().flat_map(|slice| slice.iter().copied());
    let running = running.key_by(|(key, _)| *key).scan(0, |_, sum, (_, amount)| {
        *sum += amount;
        Some(*sum)
    });
    sum(running, |sum| sum, pairs.chunks(SLICE), config)
}

pub(crate) fn arithmetic(numbers: &[u64], config: Config) -> Answer {
    let results = input::<&[u64]>()
        .flat_map(|slice| slice)
        .map(|number| number * 3)
        .filter(|number| number % 2 == 0)
        .map(|number| number ^ number >> 7);
    sum(results, |number| number, numbers.chunks(SLICE), config)
}

pub(crate) fn yahoo(events: &[AdEvent], config: Config) -> Answer {
    let campaigns = campaigns();
    let views = input::<&[AdEvent]>()
        .flat_map(|slice| slice)
        .filter(|event| event.is_view)
        .map(|event| (campaigns[&event.ad], event.time))
        .watermarks(|(_, time)| *time, 0)
        .key_by(|(campaign, _)| *campaign)
        .window(Windows::tumbling(millis(WINDOW)), |(_, time)| *time)
        .aggregate(0, |views, _| *views += 1, add)
        .map(closed);
    sum(views, |(id, end, views)| mix(end as u64 + id, views), events.chunks(SLICE), config)
}
