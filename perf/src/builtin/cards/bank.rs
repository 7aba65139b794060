//! A bank's ATMs, its stream of transactions with known frauds, and the check that finds them.

use fastrand::Rng;

const ATMS: usize = 50;
const KM_AN_HOUR: f64 = 500.0;
const EARTH_RADIUS_KM: f64 = 6371.0;
const ONE_FRAUD_IN: u32 = 100;

/// The opening or the closing of a transaction.
#[derive(Clone, Copy)]
pub(super) struct CardEvent {
    pub(super) card: u32,
    transaction: u32,
    atm: u16,
    opens: bool,
    second: i64,
}

/// The ATM and the second of a card's last closing.
pub(super) type Last = Option<(u16, i64)>;

pub(super) struct Bank {
    /// The latitude and the longitude of each, in radians.
    atms: Vec<(f64, f64)>,
    pub(super) cards: u32,
    /// In order of time.
    pub(super) events: Vec<CardEvent>,
    /// The transactions that were planted, in the order of their openings.
    pub(super) frauds: Vec<u32>,
}

impl Bank {
    /// A card's holder always has the time to get to the next ATM, though often only just. A clone is used sooner.
    pub(super) fn generate(cards: u32, transactions_each: u32, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut degrees = |from: f64| (from + 8.0 * random.f64()).to_radians();
        let atms = (0..ATMS).map(|_| (degrees(36.0), degrees(-7.0))).collect();
        let mut bank = Self { atms, cards, events: Vec::new(), frauds: Vec::new() };
        let mut is_fraud = Vec::new();
        for card in 0..cards {
            let (mut atm, mut second) = (random.u16(..ATMS as u16), random.i64(0..86_400));
            for nth in 0..transactions_each {
                let next = if random.bool() { atm } else { random.u16(..ATMS as u16) };
                let travel = bank.least_seconds(atm, next);
                let is_clone = nth > 0 && travel > 60.0 && random.u32(..ONE_FRAUD_IN / 2) == 0;
                second += match (is_clone, random.bool()) {
                    (true, _) => 1 + (0.9 * travel * random.f64()) as i64,
                    (false, true) => 1 + travel.ceil() as i64,
                    (false, false) => 1 + travel.ceil() as i64 + random.i64(0..86_400),
                };
                let opening = CardEvent {
                    card,
                    transaction: is_fraud.len() as u32,
                    atm: next,
                    opens: true,
                    second,
                };
                (atm, second) = (next, second + random.i64(20..300));
                bank.events.extend([opening, CardEvent { opens: false, second, ..opening }]);
                is_fraud.push(is_clone);
            }
        }
        bank.events.sort_by_key(|event| event.second);
        let openings = bank.events.iter().filter(|it| it.opens).map(|it| it.transaction);
        bank.frauds = openings.filter(|&it| is_fraud[it as usize]).collect();
        bank
    }

    /// Along the great circle, by the haversine formula.
    fn least_seconds(&self, from: u16, to: u16) -> f64 {
        let [(lat_a, lon_a), (lat_b, lon_b)] = [from, to].map(|atm| self.atms[usize::from(atm)]);
        let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
        let share = haversine(lat_b - lat_a) + lat_a.cos() * lat_b.cos() * haversine(lon_b - lon_a);
        2.0 * EARTH_RADIUS_KM * share.sqrt().asin() / KM_AN_HOUR * 3600.0
    }

    /// Takes a card's next event, and gives its transaction if nobody could have got there in time.
    #[inline]
    pub(super) fn check(&self, last: &mut Last, event: CardEvent) -> Option<u32> {
        if !event.opens {
            *last = Some((event.atm, event.second));
            return None;
        }
        let (atm, closed) = last.filter(|(atm, _)| *atm != event.atm)?;
        (((event.second - closed) as f64) < self.least_seconds(atm, event.atm))
            .then_some(event.transaction)
    }
}

#[test]
fn a_degree_of_latitude_takes_800_seconds() {
    let atms = vec![(0.0, 0.0), (1f64.to_radians(), 0.0)];
    let bank = Bank { atms, cards: 1, events: Vec::new(), frauds: Vec::new() };
    let opening = |second| CardEvent { card: 0, transaction: 7, atm: 1, opens: true, second };
    assert_eq!([800, 801].map(|at| bank.check(&mut Some((0, 0)), opening(at))), [Some(7), None]);
}
