//! Pipes whose load shifts, under the balancer and under placements that are fixed.

use std::ops::Range;

use dynpipe::{
    Config, Context, Filter, Generator, Mark, Migration, Outcome, Pipe, Pipeline, Place, Run,
    Spawner, Step,
};

use crate::comparison::lazy;
use crate::cores::{Cores, pinned};
use crate::{Comparison, Size};

/// Items that are stirred by every filter that they pass, and then added up.
#[derive(Clone, Copy)]
struct Load {
    items: u64,
    /// The filters at the end. A pipe that grows starts with none, and gains them evenly.
    filters: u64,
    grows: bool,
    /// How many neighbouring filters work hard at a time, and how often that stretch moves on.
    hot: u64,
    phases: u64,
    rounds: u32,
}

#[derive(Clone, Copy)]
struct Item {
    value: u64,
    /// The first of the filters that work hard on it.
    hot_from: u64,
}

impl Load {
    fn source(self) -> impl Iterator<Item = Item> + Send {
        let per_phase = self.items / self.phases;
        (0..self.items)
            .map(move |value| Item { value, hot_from: value / per_phase * self.hot % self.filters })
    }

    fn stir(self, filter: u64, item: &mut Item) {
        let is_hot = filter.wrapping_sub(item.hot_from) < self.hot;
        for _ in 0..if is_hot { self.rounds } else { 0 } {
            item.value = (item.value ^ filter).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        }
    }

    /// The filters that an item meets.
    fn filters_for(self, index: u64) -> Range<u64> {
        0..if self.grows { index / (self.items / self.filters) } else { self.filters }
    }

    fn expected(self) -> u64 {
        (0..).zip(self.source()).fold(0, |sum, (index, mut item)| {
            self.filters_for(index).for_each(|filter| self.stir(filter, &mut item));
            sum.wrapping_add(item.value)
        })
    }

    /// Runs under the balancer if there are no `starts`.
    fn run(self, config: Config, starts: &[u64]) -> u64 {
        let given = self.filters_for(0).map(|number| Stir { load: self, number });
        let pipe = Pipe::new(Total { load: self, seen: 0, sum: 0 }).with_filters(given);
        let pipeline = match starts {
            [] => Pipeline::new(pipe).config(config),
            _ => Pipeline::new(pipe)
                .config(config.migration(Migration::Off))
                .layout(starts.iter().map(|&filter| Place::new(0, filter))),
        };
        pipeline.run(self.source(), |sums| sums.sum()).expect("no stage fails")
    }

    /// A new worker at each of so many equal parts of the pipe.
    fn parts(self, parts: u64) -> Vec<u64> {
        (1..parts).map(|part| part * self.filters / parts).collect()
    }

    fn comparison(self, name: &str, about: String) -> Comparison {
        Comparison::new(name, about, lazy(move || self.expected())).items(self.items)
    }

    fn against_fixed(self, name: &str, about: String, cuts: &[u64]) -> Comparison {
        let mut comparison = (self.comparison(name, about))
            .with("2 workers, balanced", move || self.run(pinned(2), &[]))
            .with("1 worker", move || self.run(pinned(1), &[]));
        let cuts = cuts.iter().map(|&cut| (format!("fixed, cut at filter {cut}"), vec![cut]));
        for (name, starts) in cuts.chain([("fixed, in 8 stripes".into(), self.parts(8))]) {
            comparison = comparison.with(&name, move || self.run(pinned(2), &starts));
        }
        comparison
    }
}

struct Stir {
    load: Load,
    number: u64,
}

impl Filter for Stir {
    type Item = Item;
    type Out = u64;

    fn item(&mut self, mut item: Item, cx: &mut Context<Self>) -> Outcome {
        self.load.stir(self.number, &mut item);
        cx.pass(item);
        Ok(Step::Next)
    }

    fn batch(&mut self, mut run: Run<Item>) {
        run.items().iter_mut().for_each(|item| self.load.stir(self.number, item));
        run.pass();
    }
}

struct Total {
    load: Load,
    seen: u64,
    sum: u64,
}

impl Generator for Total {
    type Filter = Stir;

    fn item(&mut self, item: Item, cx: &mut Spawner<Stir>) -> Outcome {
        let load = self.load;
        self.sum = self.sum.wrapping_add(item.value);
        self.seen += 1;
        for number in load.filters_for(self.seen - 1).end..load.filters_for(self.seen).end {
            cx.spawn(Stir { load, number });
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, cx: &mut Spawner<Stir>) -> Outcome {
        cx.emit(self.sum);
        Ok(Step::Next)
    }
}

pub(super) fn growing(size: Size) -> Comparison {
    let items = size.pick(1 << 12, 1 << 20);
    let load = Load { items, filters: 256, grows: true, hot: 256, phases: 1, rounds: 8 };
    let about = format!("{items} items through a pipe that grows evenly to 256 equal filters.");
    load.against_fixed("engine/growing", about, &[64, 85, 107, 128])
}

pub(super) fn hot_spot(size: Size) -> Comparison {
    let items = size.pick(1 << 12, 1 << 21);
    let load = Load { items, filters: 32, grows: false, hot: 8, phases: 4, rounds: 64 };
    let about = format!("{items} items through 32 filters, each quarter of which is hot in turn.");
    load.against_fixed("engine/hot-spot", about, &[12, 16])
}

/// The balancer leaves spare workers idle. With several fixed `parts`, they are made to take turns.
pub(super) fn one_core(size: Size, cores: Cores, name: &str, parts: u64) -> Comparison {
    let items = size.pick(1 << 12, 1 << 21);
    let load = Load { items, filters: 32, grows: false, hot: 32, phases: 1, rounds: 8 };
    let about = format!("32 equal filters on one core, which start in {parts} part(s).");
    load.comparison(&format!("engine/one-core/{name}"), about)
        .with("8 workers", move || load.run(cores.only(0, 8), &load.parts(parts)))
        .with("1 worker", move || load.run(cores.only(0, 1), &[]))
}
