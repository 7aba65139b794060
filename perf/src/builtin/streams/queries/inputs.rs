//! The streams, made in memory.

use fastrand::Rng;
use nexmark::EventGenerator;
use nexmark::config::NexmarkConfig;
use nexmark::event::Event as Generated;

#[derive(Clone, Copy)]
pub(crate) struct Person {
    pub id: u32,
    /// Whether they live in Oregon, Idaho or California.
    pub is_western: bool,
    pub time: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Auction {
    pub id: u32,
    pub seller: u32,
    pub category: u32,
    pub reserve: u32,
    pub time: i64,
    pub expires: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Bid {
    pub auction: u32,
    pub bidder: u32,
    pub price: u64,
    pub time: i64,
}

/// A NEXMark event without its texts. Times are in milliseconds.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    Person(Person),
    Auction(Auction),
    Bid(Bid),
}

const _: () = assert!(size_of::<Event>() == 40);

impl Event {
    #[inline]
    pub(crate) fn time(&self) -> i64 {
        match *self {
            Self::Person(Person { time, .. })
            | Self::Auction(Auction { time, .. })
            | Self::Bid(Bid { time, .. }) => time,
        }
    }

    #[inline]
    pub(crate) fn bid(self) -> Option<Bid> {
        if let Self::Bid(bid) = self { Some(bid) } else { None }
    }
}

/// At the generator's usual rate of ten events a millisecond.
pub(crate) fn nexmark(count: usize) -> Vec<Event> {
    let config = NexmarkConfig { base_time: 1_700_000_000_000, ..NexmarkConfig::default() };
    let shorten = |event| match event {
        Generated::Person(it) => Event::Person(Person {
            id: it.id as u32,
            is_western: ["or", "id", "ca"].iter().any(|state| it.state.eq_ignore_ascii_case(state)),
            time: it.date_time as i64,
        }),
        Generated::Auction(it) => Event::Auction(Auction {
            id: it.id as u32,
            seller: it.seller as u32,
            category: it.category as u32,
            reserve: it.reserve as u32,
            time: it.date_time as i64,
            expires: it.expires as i64,
        }),
        Generated::Bid(it) => Event::Bid(Bid {
            auction: it.auction as u32,
            bidder: it.bidder as u32,
            price: it.price as u64,
            time: it.date_time as i64,
        }),
    };
    EventGenerator::new(config).take(count).map(shorten).collect()
}

/// Lines of ten words, drawn log-uniformly from 100,000.
pub(crate) fn lines(count: usize) -> Vec<String> {
    let mut random = Rng::with_seed(1);
    let mut word = |_| String::from_iter((0..random.usize(3..10)).map(|_| random.lowercase()));
    let words = Vec::from_iter((0..100_000).map(&mut word));
    let mut draw = || &words[100_000f64.powf(random.f64()) as usize - 1][..];
    (0..count).map(|_| [(); 10].map(|()| draw()).join(" ")).collect()
}

/// Keys drawn evenly, each with an amount.
pub(crate) fn pairs(count: usize, keys: u64) -> Vec<(u64, u64)> {
    let mut random = Rng::with_seed(2);
    (0..count).map(|_| (random.u64(..keys), random.u64(..1000))).collect()
}

/// An event of the Yahoo streaming benchmark. Each of 100 campaigns has ten ads.
#[derive(Clone, Copy)]
pub(crate) struct AdEvent {
    pub ad: u64,
    /// One in three is a view.
    pub is_view: bool,
    pub time: i64,
}

pub(crate) const ADS: u64 = 1000;

pub(crate) fn ad_events(count: usize) -> Vec<AdEvent> {
    let mut random = Rng::with_seed(3);
    let event = |n| AdEvent { ad: random.u64(..ADS), is_view: random.u8(..3) == 0, time: n / 100 };
    (0..count as i64).map(event).collect()
}
