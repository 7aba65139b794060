//! The programs that look for cloned cards.

use dynpipe::{Config, Context, Filter, Outcome, Pipeline, Spawner, Step, layers};
use hashbrown::HashMap;

use super::bank::{Bank, CardEvent, Last};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Program {
    /// The paper's pipe, with so many cards in a filter.
    Filters(usize),
    KeyBy,
    Sequential,
}

/// Keeps the events of its own cards, adopts a new card while it has room, and passes the rest on.
struct Cards<'b> {
    bank: &'b Bank,
    capacity: usize,
    cards: HashMap<u32, Last>,
}

impl Filter for Cards<'_> {
    type Item = CardEvent;
    type Out = u32;

    fn item(&mut self, event: CardEvent, cx: &mut Context<Self>) -> Outcome {
        if self.cards.len() < self.capacity {
            self.cards.entry(event.card).or_default();
        }
        match self.cards.get_mut(&event.card) {
            Some(last) => self.bank.check(last, event).into_iter().for_each(|it| cx.emit(it)),
            None => cx.pass(event),
        }
        Ok(Step::Next)
    }
}

impl Program {
    pub(super) fn name(self) -> String {
        match self {
            Self::Filters(capacity) => format!("filters of {capacity} cards"),
            Self::KeyBy => "key_by".into(),
            Self::Sequential => "sequential".into(),
        }
    }

    /// Hands `alert` each suspect transaction as it is found.
    pub(super) fn run(
        self,
        bank: &Bank,
        config: Config,
        alert: impl FnMut(u32),
    ) -> Result<(), dynpipe::Error> {
        let events = bank.events.iter().copied();
        let pipeline = match self {
            Self::Filters(capacity) => {
                Pipeline::new(layers::generator(
                    move |event: CardEvent, cx: &mut Spawner<Cards>| {
                        // A card's first event is never an alert.
                        let mut last = None;
                        bank.check(&mut last, event);
                        cx.spawn(Cards { bank, capacity, cards: [(event.card, last)].into() });
                        Ok(Step::Next)
                    },
                ))
            }
            Self::KeyBy => {
                let by_card = dynpipe::input::<CardEvent>().key_by(|event| event.card);
                by_card.scan(None, |_, last, event| bank.check(last, event))
            }
            Self::Sequential => {
                let mut cards = HashMap::new();
                events
                    .filter_map(|it| bank.check(cards.entry(it.card).or_default(), it))
                    .for_each(alert);
                return Ok(());
            }
        };
        pipeline.config(config).run(events, |alerts| alerts.for_each(alert))
    }
}

#[test]
fn every_program_finds_just_the_planted_frauds_on_any_schedule() {
    for seed in 0..8 {
        let bank = Bank::generate(60, 40, seed);
        assert!(bank.frauds.len() > 5);
        let pipes = [1, 7, 60].map(Program::Filters);
        for program in pipes.into_iter().chain([Program::KeyBy, Program::Sequential]) {
            let forced = Config::new()
                .workers(3)
                .batch_items(16)
                .migration(dynpipe::Migration::Forced { seed });
            let mut alerts = Vec::new();
            program.run(&bank, forced, |it| alerts.push(it)).unwrap();
            assert_eq!(alerts, bank.frauds, "seed {seed}, {}", program.name());
        }
    }
}
