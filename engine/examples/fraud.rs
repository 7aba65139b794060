//! One filter for each account raises an alert when a card turns up in another city too soon.
//!
//! Payments come from a thread that pauses, as a socket would. Keyed skip takes each one straight to
//! its account's filter, and a filter dies when its account is closed.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use dynpipe::{Context, Fault, Filter, Generator, Outcome, Pipeline, Spawner, Step};

const SHORTEST_TRIP_SECONDS: u64 = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Payment {
    account: u64,
    second: u64,
    city: u8,
}

impl Payment {
    fn can_follow(&self, earlier: &Self) -> bool {
        self.city == earlier.city || self.second - earlier.second >= SHORTEST_TRIP_SECONDS
    }
}

#[derive(Clone, Copy)]
enum Event {
    Paid(Payment),
    Closed { account: u64 },
}

struct Account {
    last: Payment,
}

impl Filter for Account {
    type Item = Event;
    type Out = Payment;

    fn item(&mut self, event: Event, cx: &mut Context<Self>) -> Outcome {
        let Event::Paid(payment) = event else { return Ok(Step::Die) };
        if !payment.can_follow(&self.last) {
            cx.emit(payment);
        }
        self.last = payment;
        Ok(Step::Next)
    }

    fn keys(event: &Event) -> impl IntoIterator<Item = u64> {
        let (Event::Paid(Payment { account, .. }) | Event::Closed { account }) = *event;
        [account]
    }
}

struct Bank;

impl Generator for Bank {
    type Filter = Account;

    fn item(&mut self, event: Event, cx: &mut Spawner<Account>) -> Outcome {
        if let Event::Paid(first) = event {
            cx.spawn_watching(Account { last: first }, [first.account]);
        }
        Ok(Step::Next)
    }
}

fn simulated_events() -> impl Iterator<Item = Event> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..100_000).map(move |second| match (random.u64(..5000), random.u8(..100)) {
        (account, 0) => Event::Closed { account },
        (account, 1..5) => Event::Paid(Payment { account, second, city: random.u8(1..) }),
        (account, _) => Event::Paid(Payment { account, second, city: 0 }),
    })
}

fn alerts_by_table(events: impl Iterator<Item = Event>) -> impl Iterator<Item = Payment> {
    let mut last = HashMap::new();
    events.filter_map(move |event| match event {
        Event::Closed { account } => last.remove(&account).and(None),
        Event::Paid(payment) => {
            let earlier = last.insert(payment.account, payment)?;
            (!payment.can_follow(&earlier)).then_some(payment)
        }
    })
}

fn main() -> Result<(), Fault> {
    let (mut sender, mut receiver) = Pipeline::new(Bank).start()?;
    let source = thread::spawn(move || {
        for (count, event) in simulated_events().enumerate() {
            if count % 5000 == 0 {
                thread::sleep(Duration::from_millis(5));
            }
            // The run is over, and the receiver tells why.
            let Ok(()) = sender.send(event) else { return };
        }
        sender.finish();
    });

    let mut alerts = Vec::new();
    while let Some(alert) = receiver.recv()? {
        if alerts.len() < 3 {
            let open = receiver.control().stats().filters_alive;
            println!("suspect {alert:?}, with {open} accounts open");
        }
        alerts.push(alert);
    }
    source.join().map_err(|_| "the source panicked")?;

    assert!(!alerts.is_empty());
    assert!(alerts.iter().copied().eq(alerts_by_table(simulated_events())));
    println!("{} alerts", alerts.len());
    Ok(())
}
