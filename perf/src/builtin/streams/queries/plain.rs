//! Each query as a loop that one would write by hand. They rely on times being in order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use hashbrown::HashMap;

use super::inputs::{ADS, AdEvent, Auction, Bid, Event};
use super::{CATEGORY, SLIDE, WINDOW, mix};

/// The one group of a query that has mixed its results already.
const WHOLE: u64 = u64::MAX;

type Key<Q> = Option<fn(&<Q as Query>::Item) -> u64>;

/// A query in two parts, so that timely can run the same code with an exchange between them.
pub(crate) trait Query: Default + 'static {
    type Input: Sync + 'static;
    type Item: Send + Clone + 'static;
    /// An item's key, if all the items of a key must meet in one state.
    const KEY: Key<Self> = None;
    /// Joins two states' values for one group.
    const JOIN: fn(u64, u64) -> u64 = u64::wrapping_add;

    fn select(&self, input: &'static Self::Input, take: impl FnMut(Self::Item));

    fn take(&mut self, item: Self::Item);

    /// A value for each group of results.
    fn finish(self) -> Vec<(u64, u64)>;
}

pub(crate) fn answer<Q: Query>(groups: impl IntoIterator<Item = (u64, u64)>) -> u64 {
    let mut joined = HashMap::new();
    for (group, value) in groups {
        joined.entry(group).and_modify(|it| *it = Q::JOIN(*it, value)).or_insert(value);
    }
    let value = |(group, value)| if group == WHOLE { value } else { mix(group, value) };
    joined.into_iter().map(value).fold(0, u64::wrapping_add)
}

pub(crate) fn run<Q: Query>(input: &'static [Q::Input]) -> u64 {
    let (selector, mut state) = (Q::default(), Q::default());
    input.iter().for_each(|input| selector.select(input, |item| state.take(item)));
    answer::<Q>(state.finish())
}

/// Every bid, in another currency.
#[derive(Default)]
pub(crate) struct Q1(u64);

impl Query for Q1 {
    type Input = Event;
    type Item = Bid;

    fn select(&self, event: &Event, take: impl FnMut(Bid)) {
        event.bid().map(|bid| Bid { price: bid.price * 908 / 1000, ..bid }).map(take);
    }

    fn take(&mut self, bid: Bid) {
        self.0 = self.0.wrapping_add(bid.price ^ u64::from(bid.auction));
    }

    fn finish(self) -> Vec<(u64, u64)> {
        vec![(WHOLE, self.0)]
    }
}

/// The person whom an event is about, and the auction if it is one.
#[inline]
pub(crate) fn person_of(event: &Event) -> Option<(u32, Option<u32>, i64)> {
    match event {
        Event::Person(person) => Some((person.id, None, person.time)),
        Event::Auction(auction) => Some((auction.seller, Some(auction.id), auction.time)),
        Event::Bid(_) => None,
    }
}

#[inline]
pub(crate) fn is_local(event: &Event) -> bool {
    match event {
        Event::Person(person) => person.is_western,
        Event::Auction(auction) => auction.category == CATEGORY,
        Event::Bid(_) => false,
    }
}

/// Joins people with their auctions: all of some kinds (q3), or any in the same window (q8).
#[derive(Default)]
pub(crate) struct Sellers<const IS_WINDOWED: bool> {
    /// Whether the person has come, and the auctions that wait for them.
    people: HashMap<u32, (bool, Vec<u32>)>,
    end: i64,
    sum: u64,
}

impl<const IS_WINDOWED: bool> Query for Sellers<IS_WINDOWED> {
    type Input = Event;
    type Item = (u32, Option<u32>, i64);
    const KEY: Key<Self> = Some(|item| item.0.into());

    fn select(&self, event: &Event, take: impl FnMut(Self::Item)) {
        person_of(event).filter(|_| IS_WINDOWED || is_local(event)).map(take);
    }

    fn take(&mut self, (person, auction, time): Self::Item) {
        if IS_WINDOWED && time >= self.end {
            self.people.clear();
            self.end = time - time % WINDOW + WINDOW;
        }
        let (has_come, waiting) = self.people.entry(person).or_default();
        let mut pair =
            |auction: u32| self.sum = self.sum.wrapping_add(mix(person.into(), auction.into()));
        match auction {
            Some(auction) if *has_come => pair(auction),
            Some(auction) => waiting.push(auction),
            None => {
                *has_come = true;
                waiting.drain(..).for_each(pair);
            }
        }
    }

    fn finish(self) -> Vec<(u64, u64)> {
        vec![(WHOLE, self.sum)]
    }
}

/// The winning bids of each category: their sum times 2^20, plus their number.
#[derive(Default)]
pub(crate) struct Q4 {
    open: HashMap<u32, (Auction, u64)>,
    expiries: BinaryHeap<Reverse<(i64, u32)>>,
    categories: HashMap<u64, u64>,
}

#[inline]
pub(crate) fn auction_of(event: &Event) -> Option<u32> {
    match event {
        Event::Person(_) => None,
        Event::Auction(auction) => Some(auction.id),
        Event::Bid(bid) => Some(bid.auction),
    }
}

/// The category of an auction that has closed with this best bid, and what that adds to it.
#[inline]
pub(crate) fn sale(auction: &Auction, best: u64) -> Option<(u64, u64)> {
    (best >= u64::from(auction.reserve).max(1)).then_some((auction.category.into(), best << 20 | 1))
}

impl Q4 {
    #[inline]
    fn close(&mut self, now: i64) {
        while let Some(&Reverse((_, id))) = self.expiries.peek().filter(|first| first.0.0 <= now) {
            self.expiries.pop();
            if let Some((category, value)) = self.open.remove(&id).and_then(|it| sale(&it.0, it.1))
            {
                let sum = self.categories.entry(category).or_default();
                *sum = sum.wrapping_add(value);
            }
        }
    }
}

impl Query for Q4 {
    type Input = Event;
    type Item = Event;
    const KEY: Key<Self> = Some(|event| auction_of(event).unwrap_or(0).into());

    fn select(&self, event: &Event, take: impl FnMut(Event)) {
        auction_of(event).map(|_| *event).map(take);
    }

    fn take(&mut self, event: Event) {
        self.close(event.time());
        if let Event::Auction(auction) = event {
            self.open.insert(auction.id, (auction, 0));
            self.expiries.push(Reverse((auction.expires, auction.id)));
        } else if let Event::Bid(bid) = event
            && let Some((_, best)) = self.open.get_mut(&bid.auction)
        {
            *best = bid.price.max(*best);
        }
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        self.close(i64::MAX);
        self.categories.into_iter().collect()
    }
}

/// The most bids on one auction in each sliding window, by the window's end.
#[derive(Default)]
pub(crate) struct Q5 {
    /// The counts of the current slide, of the earlier ones in the window, and of those together.
    current: HashMap<u32, u64>,
    earlier: VecDeque<HashMap<u32, u64>>,
    window: HashMap<u32, u64>,
    end: i64,
    most: Vec<(u64, u64)>,
}

impl Q5 {
    fn slide(&mut self) {
        self.current.iter().for_each(|(&id, count)| *self.window.entry(id).or_default() += count);
        self.most.extend(self.window.values().max().map(|&most| (self.end as u64, most)));
        self.earlier.push_back(std::mem::take(&mut self.current));
        if self.earlier.len() as i64 == WINDOW / SLIDE {
            self.current = self.earlier.pop_front().unwrap_or_default();
            for (id, count) in self.current.drain() {
                self.window
                    .entry(id)
                    .and_replace_entry_with(|_, all| (all > count).then(|| all - count));
            }
        }
        self.end += SLIDE;
    }
}

impl Query for Q5 {
    type Input = Event;
    type Item = (u32, i64);
    const KEY: Key<Self> = Some(|item| item.0.into());
    const JOIN: fn(u64, u64) -> u64 = u64::max;

    fn select(&self, event: &Event, take: impl FnMut((u32, i64))) {
        event.bid().map(|bid| (bid.auction, bid.time)).map(take);
    }

    fn take(&mut self, (auction, time): (u32, i64)) {
        while time >= self.end {
            if self.end == 0 { self.end = time - time % SLIDE + SLIDE } else { self.slide() }
        }
        *self.current.entry(auction).or_default() += 1;
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        (0..WINDOW / SLIDE).for_each(|_| self.slide());
        self.most
    }
}

/// The highest bid of each window, by the window's end.
#[derive(Default)]
pub(crate) struct Q7 {
    end: i64,
    best: u64,
    closed: Vec<(u64, u64)>,
}

impl Query for Q7 {
    type Input = Event;
    type Item = Bid;
    const JOIN: fn(u64, u64) -> u64 = u64::max;

    fn select(&self, event: &Event, take: impl FnMut(Bid)) {
        event.bid().map(take);
    }

    fn take(&mut self, bid: Bid) {
        if bid.time >= self.end {
            self.closed.extend((self.end > 0).then_some((self.end as u64, self.best)));
            (self.end, self.best) = (bid.time - bid.time % WINDOW + WINDOW, 0);
        }
        self.best = self.best.max(bid.price);
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        self.closed.extend((self.end > 0).then_some((self.end as u64, self.best)));
        self.closed
    }
}

/// The bids in each session of each bidder.
#[derive(Default)]
pub(crate) struct Q11 {
    /// Each open session's end, and its bids.
    sessions: HashMap<u32, (i64, u64)>,
    /// A session that has grown since it was put here is put back when its old end comes.
    ends: BinaryHeap<Reverse<(i64, u32)>>,
    sum: u64,
}

impl Q11 {
    #[inline]
    fn close(&mut self, now: i64) {
        while let Some(&Reverse((_, bidder))) = self.ends.peek().filter(|first| first.0.0 <= now) {
            self.ends.pop();
            self.sessions.entry(bidder).and_replace_entry_with(|_, (end, bids)| {
                if end > now {
                    self.ends.push(Reverse((end, bidder)));
                } else {
                    self.sum = self.sum.wrapping_add(mix(bidder.into(), bids ^ end as u64));
                }
                (end > now).then_some((end, bids))
            });
        }
    }
}

impl Query for Q11 {
    type Input = Event;
    type Item = (u32, i64);
    const KEY: Key<Self> = Some(|item| item.0.into());

    fn select(&self, event: &Event, take: impl FnMut((u32, i64))) {
        event.bid().map(|bid| (bid.bidder, bid.time)).map(take);
    }

    fn take(&mut self, (bidder, time): (u32, i64)) {
        self.close(time);
        let (end, bids) = self.sessions.entry(bidder).or_insert_with(|| {
            self.ends.push(Reverse((time + WINDOW, bidder)));
            (0, 0)
        });
        (*end, *bids) = (time + WINDOW, *bids + 1);
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        self.close(i64::MAX);
        vec![(WHOLE, self.sum)]
    }
}

#[inline]
pub(crate) fn word_value(word: &str, count: u64) -> u64 {
    mix(word.bytes().map(u64::from).sum(), count)
}

#[derive(Default)]
pub(crate) struct Words(HashMap<&'static [u8], u64>);

impl Query for Words {
    type Input = String;
    type Item = &'static str;
    const KEY: Key<Self> =
        Some(|word| word.bytes().take(3).fold(0, |key, byte| key * 31 + u64::from(byte)));

    fn select(&self, line: &'static String, take: impl FnMut(&'static str)) {
        line.split_ascii_whitespace().for_each(take);
    }

    fn take(&mut self, word: &'static str) {
        *self.0.entry(word.as_bytes()).or_default() += 1;
    }

    fn finish(self) -> Vec<(u64, u64)> {
        let value = |(word, count)| word_value(str::from_utf8(word).unwrap_or_default(), count);
        vec![(WHOLE, self.0.into_iter().map(value).fold(0, u64::wrapping_add))]
    }
}

/// The sum of every key's running sum after each of its items.
#[derive(Default)]
pub(crate) struct Sums(HashMap<u64, u64>, u64);

impl Query for Sums {
    type Input = (u64, u64);
    type Item = (u64, u64);
    const KEY: Key<Self> = Some(|item| item.0);

    fn select(&self, pair: &(u64, u64), mut take: impl FnMut((u64, u64))) {
        take(*pair);
    }

    fn take(&mut self, (key, amount): (u64, u64)) {
        let sum = self.0.entry(key).or_default();
        *sum += amount;
        self.1 = self.1.wrapping_add(*sum);
    }

    fn finish(self) -> Vec<(u64, u64)> {
        vec![(WHOLE, self.1)]
    }
}

/// A map, a filter, a map and a sum.
#[derive(Default)]
pub(crate) struct Arithmetic(u64);

impl Query for Arithmetic {
    type Input = u64;
    type Item = u64;

    fn select(&self, number: &u64, take: impl FnMut(u64)) {
        Some(number * 3).filter(|n| n % 2 == 0).map(|n| n ^ n >> 7).map(take);
    }

    fn take(&mut self, number: u64) {
        self.0 = self.0.wrapping_add(number);
    }

    fn finish(self) -> Vec<(u64, u64)> {
        vec![(WHOLE, self.0)]
    }
}

pub(crate) fn campaigns() -> HashMap<u64, u64> {
    (0..ADS).map(|ad| (ad, ad % 100)).collect()
}

/// The views of each campaign in each window, by the window's end plus the campaign.
pub(crate) struct Yahoo {
    campaigns: HashMap<u64, u64>,
    views: HashMap<u64, u64>,
    end: i64,
    closed: Vec<(u64, u64)>,
}

impl Default for Yahoo {
    fn default() -> Self {
        Self { campaigns: campaigns(), views: HashMap::new(), end: 0, closed: Vec::new() }
    }
}

impl Yahoo {
    fn close(&mut self) {
        self.closed.extend(self.views.drain().map(|(id, views)| (self.end as u64 + id, views)));
    }
}

impl Query for Yahoo {
    type Input = AdEvent;
    type Item = (u64, i64);

    fn select(&self, event: &AdEvent, take: impl FnMut((u64, i64))) {
        event.is_view.then(|| (self.campaigns[&event.ad], event.time)).map(take);
    }

    fn take(&mut self, (campaign, time): (u64, i64)) {
        if time >= self.end {
            self.close();
            self.end = time - time % WINDOW + WINDOW;
        }
        *self.views.entry(campaign).or_default() += 1;
    }

    fn finish(mut self) -> Vec<(u64, u64)> {
        self.close();
        self.closed
    }
}
