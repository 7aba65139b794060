//! The programs that are compared, each from edges in memory to its answers.

use std::iter;

use dynpipe::{Mark, Pipeline, Token, layers};
use dynpipe_algos::components::paper::{Message, Seeds};
use dynpipe_algos::triangles::Query;
use dynpipe_algos::triangles::paper::{Appointer, Found};
use dynpipe_algos::{bitriangles, components, triangles};
use dynpipe_formats::Edge;

use super::approach::{Approach, PaperRun, Problem};
use super::{forests, mapreduce};
use crate::{Result, ThreadPerFilter};

impl PaperRun {
    /// Tells `found` how many answers have just become known. Gives the weight of all forests found.
    pub(super) fn run(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<u64> {
        match self.problem {
            Problem::Components => self.components(edges, found).map(|()| 0),
            Problem::Triangles => self.triangles(edges, found).map(|()| 0),
            Problem::Bitriangles => self.bitriangles(edges, found).map(|()| 0),
            Problem::Forests => forests::one(self, edges, found),
            Problem::Streams => forests::each(self, edges, found),
        }
    }

    fn components(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        match self.approach {
            Approach::Threads => {
                let messages = edges.iter().map(|&edge| Token::Item(Message::from(edge)));
                let ends = [0, 1].map(|channel| Token::Mark(Mark::Channel(channel)));
                self.threads().run(Seeds, messages.chain(ends), |_| found(1))?;
            }
            Approach::Engine => {
                let pipeline = components::paper::pipeline().config(self.config());
                pipeline.run(edges.iter().copied(), |sets| sets.for_each(|_| found(1)))?;
            }
            _ => found(components::find(edges, &mut self.runner())?.count()),
        }
        Ok(())
    }

    fn triangles(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        let appointer = Appointer::new(self.is_traced);
        let number = |result| if let Found::Count(count) = result { count } else { 1 };
        match self.approach {
            Approach::Threads => {
                let round =
                    edges.iter().map(|&edge| Token::Item(edge)).chain([Token::Mark(Mark::Round)]);
                let rounds = iter::repeat_n(round, 2).flatten();
                self.threads().run(appointer, rounds, |result| found(number(result)))?;
            }
            Approach::Engine => {
                let pipeline =
                    Pipeline::new(layers::rounds(2)).then(appointer).config(self.config());
                pipeline
                    .run(edges.iter().copied(), |results| results.map(number).for_each(found))?;
            }
            Approach::MapReduce => mapreduce::triangles(edges, self.workers, found),
            _ if self.is_traced => {
                Query::new().list(|_| one_more(found)).run(edges, &mut self.runner())?;
            }
            _ => found(triangles::count(edges, &mut self.runner())?.count()),
        }
        Ok(())
    }

    fn bitriangles(self, edges: &[Edge], found: &mut dyn FnMut(u64)) -> Result<()> {
        if self.is_traced {
            bitriangles::Query::new().list(|_| one_more(found)).run(edges, &mut self.runner())?;
        } else {
            found(bitriangles::count(edges, &mut self.runner())?.count().try_into()?);
        }
        Ok(())
    }

    fn threads(self) -> ThreadPerFilter {
        ThreadPerFilter::new().most_filters(self.most_threads)
    }
}

/// For a query that lists its answers.
fn one_more<E>(found: &mut dyn FnMut(u64)) -> std::result::Result<(), E> {
    found(1);
    Ok(())
}
