//! Duplicate elimination on 1, 2, 1, as Figures 2 to 5 of Zoltan, Pasarella, Araoz and Vidal's
//! paper on the Dynamic Pipeline Paradigm draw it.

use std::sync::mpsc::{self, Sender};

use dynpipe::{Context, Filter, Generator, Outcome, Pipeline, Spawner, Step};

use crate::support::{FOREVER, eventually, schedule};

#[derive(Debug, PartialEq)]
enum Seen {
    Spawns(u32),
    Passes { filter: u32, value: u32 },
    Drops { filter: u32, value: u32 },
    InputDies,
    FilterDies(u32),
    GeneratorDies,
}
use Seen::*;

/// Reports on a stage, and last on its death.
struct Witness(Sender<Seen>, Option<Seen>);

impl Witness {
    fn saw(&self, seen: Seen) {
        let _ = self.0.send(seen);
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let death = self.1.take().expect("a stage dies once");
        self.saw(death);
    }
}

struct Parameter(u32, Witness);

impl Filter for Parameter {
    type Item = u32;
    type Out = u32;

    fn item(&mut self, value: u32, cx: &mut Context<Self>) -> Outcome {
        let filter = self.0;
        if value == filter {
            self.1.saw(Drops { filter, value });
        } else {
            self.1.saw(Passes { filter, value });
            cx.pass(value);
        }
        Ok(Step::Next)
    }
}

struct Distinct(Witness);

impl Generator for Distinct {
    type Filter = Parameter;

    fn item(&mut self, value: u32, cx: &mut Spawner<Parameter>) -> Outcome {
        self.0.saw(Spawns(value));
        cx.spawn(Parameter(value, Witness(self.0.0.clone(), Some(FilterDies(value)))));
        cx.emit(value);
        Ok(Step::Next)
    }
}

#[test]
fn the_pipe_stretches_and_shrinks_step_by_step() {
    for seed in 0..12 {
        let (log, seen) = mpsc::channel();
        let next = || seen.recv_timeout(FOREVER).unwrap();
        let pipeline = Pipeline::new(Distinct(Witness(log, Some(GeneratorDies))));
        let (mut input, mut output) = pipeline.config(schedule(seed)).start().unwrap();
        let control = input.control();
        let has = |filters| eventually("filters", || control.stats().filters_alive == filters);

        // Figure 2(a): Input, Generator and Output alone.
        has(0);
        // Figures 2(b) and 3(a): 1 reaches the generator, and is out before 2 is in.
        input.send(1).unwrap();
        assert_eq!((next(), output.recv().unwrap()), (Spawns(1), Some(1)));
        has(1);
        // Figure 3(b): 2 passes the first filter and spawns another, and the second 1 is dropped.
        input.send(2).unwrap();
        assert_eq!([next(), next()], [Passes { filter: 1, value: 2 }, Spawns(2)]);
        assert_eq!(output.recv().unwrap(), Some(2));
        input.send(1).unwrap();
        assert_eq!(next(), Drops { filter: 1, value: 1 });
        has(2);
        // Figures 4 and 5: the stages die from front to back, and the Output last.
        input.finish();
        assert_eq!(output.recv().unwrap(), None);
        let deaths: Vec<_> = seen.try_iter().collect();
        assert_eq!(deaths, [FilterDies(1), FilterDies(2), GeneratorDies]);
        has(0);
    }
}

#[test]
fn the_input_is_the_first_to_die() {
    for seed in 0..12 {
        let (log, seen) = mpsc::channel();
        let witness = Witness(log.clone(), Some(InputDies));
        let input = [1, 2, 1].into_iter().inspect(move |_| _ = &witness);
        let pipeline = Pipeline::new(Distinct(Witness(log, Some(GeneratorDies))));
        assert_eq!(pipeline.config(schedule(seed)).collect::<Vec<_>>(input).unwrap(), [1, 2]);
        let deaths =
            seen.iter().filter(|seen| matches!(seen, InputDies | FilterDies(_) | GeneratorDies));
        assert!(deaths.eq([InputDies, FilterDies(1), FilterDies(2), GeneratorDies]));
    }
}
