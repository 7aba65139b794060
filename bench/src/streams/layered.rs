//! Some of the queries, written with layers and partitions over single events.

use dynpipe::layers::{self, Windows};
use dynpipe::{Config, Pipeline};

use super::inputs::{Auction, Bid, Event};
use super::methods::{Answer, closed, millis, sum};
use super::plain::{auction_of, person_of, sale};
use super::{SLIDE, WINDOW, mix};

const LANES: usize = 8;

fn timed<'a>() -> Pipeline<'a, Event, Event> {
    Pipeline::new(layers::watermarks(Event::time, 0))
}

fn lane<T>((key, _): &(u32, T)) -> u64 {
    dynpipe::key(key)
}

pub(super) fn q4(events: &[Event], config: Config) -> Answer {
    let step = |_: &u32, open: &mut Option<(Auction, u64)>, event| {
        match (event, &mut *open) {
            (Event::Auction(auction), _) => *open = Some((auction, 0)),
            (Event::Bid(bid), Some((_, best))) => *best = bid.price.max(*best),
            _ => {}
        }
        None
    };
    let expiry =
        |open: &Option<(Auction, u64)>| open.map_or(i64::MIN, |(auction, _)| auction.expires);
    let last =
        |_: &u32, open: &mut Option<_>| open.and_then(|(auction, best)| sale(&auction, best));
    let add = |_: &u64, sum: &mut u64, value| {
        *sum = sum.wrapping_add(value);
        None
    };
    let categories = timed()
        .then(layers::filter_map(|event| Some((auction_of(&event)?, event))))
        .then(layers::partition(LANES, lane, |_| layers::keyed_expiring(None, step, expiry, last)))
        .then(layers::keyed_expiring(0, add, |_| i64::MAX, |key, sum| Some(mix(*key, *sum))));
    sum(categories, |value| value, events.iter().copied(), config)
}

pub(super) fn q5(events: &[Event], config: Config) -> Answer {
    let (sliding, slides) =
        (Windows::sliding(millis(WINDOW), millis(SLIDE)), Windows::tumbling(millis(SLIDE)));
    let count = |_| layers::windows(sliding, |bid: &Bid| bid.time, 0, |count, _| *count += 1);
    let most = |most: &mut u64, (.., count): &(u32, i64, u64)| *most = (*most).max(*count);
    let hottest = timed()
        .then(layers::filter_map(|event: Event| event.bid().map(|bid| (bid.auction, bid))))
        .then(layers::partition(LANES, lane, count))
        .then(layers::map(|window| ((), closed(window))))
        .then(layers::windows(slides, |(_, end, _)| end - 1, 0, most))
        .then(layers::map(closed));
    sum(hottest, |((), end, most)| mix(end as u64, most), events.iter().copied(), config)
}

pub(super) fn q8(events: &[Event], config: Config) -> Answer {
    let note = |(has_come, auctions): &mut (bool, Vec<u32>), (auction, _): &(Option<u32>, i64)| {
        *has_come |= auction.is_none();
        auctions.extend(auction);
    };
    let windows = Windows::tumbling(millis(WINDOW));
    let join = |_| layers::windows(windows, |(_, time)| *time, (false, Vec::new()), note);
    let people = timed()
        .then(layers::filter_map(|event| person_of(&event).map(|it| (it.0, (it.1, it.2)))))
        .then(layers::partition(LANES, lane, join))
        .then(layers::map(closed));
    let value = |(person, _, (has_come, auctions)): (u32, i64, (bool, Vec<u32>))| {
        let pairs = auctions.into_iter().filter(|_| has_come);
        pairs.map(|auction| mix(person.into(), auction.into())).fold(0, u64::wrapping_add)
    };
    sum(people, value, events.iter().copied(), config)
}

pub(super) fn q11(events: &[Event], config: Config) -> Answer {
    let step = |_: &u32, (end, bids): &mut (i64, u64), time: i64| {
        (*end, *bids) = (time + WINDOW, *bids + 1);
        None
    };
    let last = |bidder: &u32, &mut (end, bids): &mut (i64, u64)| {
        Some(mix((*bidder).into(), bids ^ end as u64))
    };
    let sessions = |_| layers::keyed_expiring((0, 0), step, |(end, _)| *end, last);
    let values = timed()
        .then(layers::filter_map(|event: Event| event.bid().map(|bid| (bid.bidder, bid.time))))
        .then(layers::partition(LANES, lane, sessions));
    sum(values, |value| value, events.iter().copied(), config)
}
