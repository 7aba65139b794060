//! Stopping at a point of the input, and taking the stages out.

use dynpipe::{Context, Filter, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step};

use crate::support::{config, schedule};

/// Counts one value. It dies on the tenth sighting, and reports otherwise.
#[derive(Debug, PartialEq)]
struct Count(u64, u64);

impl Filter for Count {
    type Item = u64;
    type Out = (u64, u64);

    fn item(&mut self, _: u64, _: &mut Context<Self>) -> Outcome {
        self.1 += 1;
        Ok(if self.1 == 10 { Step::Die } else { Step::Next })
    }

    fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.emit((self.0, self.1));
        Ok(Step::Next)
    }

    fn keys(value: &u64) -> impl IntoIterator<Item = u64> {
        [*value]
    }
}

struct Counts;

impl Generator for Counts {
    type Filter = Count;

    fn item(&mut self, value: u64, cx: &mut Spawner<Count>) -> Outcome {
        cx.spawn_watching(Count(value, 1), [value]);
        Ok(Step::Next)
    }
}

#[test]
fn a_cut_gives_the_living_filters_in_order_with_their_keys() {
    for seed in 0..20 {
        let mut pipe = Pipe::new(Counts);
        let cut = pipe.on_cut();
        let (mut sender, mut receiver) =
            Pipeline::new(pipe).config(schedule(seed)).start().unwrap();
        sender.send_batch(&mut [vec![7, 3], vec![5; 10], vec![9, 7]].concat()).unwrap();
        sender.cut();
        assert_eq!(receiver.recv().unwrap(), None, "a cut is no end mark");

        let pipe = cut.take().unwrap();
        assert_eq!(pipe.filters(), [Count(7, 2), Count(3, 1), Count(9, 1)]);
        assert_eq!(pipe.bytes(), 3 * size_of::<Count>());
        let (generator, filters) = pipe.into_parts();
        let mut rebuilt = Pipe::new(generator.unwrap());
        for (filter, keys) in filters {
            assert_eq!(keys, [filter.0]);
            rebuilt.push(filter, keys);
        }
        let counts = Pipeline::new(rebuilt).config(schedule(!seed)).collect::<Vec<_>>([3, 5]);
        assert_eq!(counts.unwrap(), [(7, 2), (3, 2), (9, 1), (5, 1)]);
    }
}

#[test]
fn no_other_ending_leaves_a_pipe() {
    for end in [dynpipe::Sender::finish, drop] {
        let mut pipe = Pipe::new(Counts);
        let cut = pipe.on_cut();
        let (mut sender, mut receiver) = Pipeline::new(pipe).config(config()).start().unwrap();
        sender.send(1).unwrap();
        end(sender);
        receiver.iter().for_each(drop);
        drop(receiver);
        assert!(cut.take().is_none());
    }
}
