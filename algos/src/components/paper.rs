//! Section 4 of the paper: each filter grows a connected set from the edges, and then merges into
//! it the sets that come from the filters before.

use std::mem;

use dynpipe::layers::{self, Actor, Stack, Template};
use dynpipe::{Context, Fault, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step};
use dynpipe_formats::Edge;
use hashbrown::HashSet;

const EDGES: usize = 0;
const SETS: usize = 1;

/// The whole program, from edges to the vertices of each component. A loop names a lone vertex.
///
/// ```
/// use dynpipe_algos::components::paper;
///
/// let components: Vec<_> = paper::pipeline().collect([[1, 2], [3, 4], [2, 3], [9, 9]])?;
/// assert_eq!(components.iter().map(Vec::len).collect::<Vec<_>>(), [4, 1]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn pipeline<'a>() -> Pipeline<'a, Edge, Vec<u32>> {
    Pipeline::new(Pipe::new(layers::map(Message::from)).named("edges"))
        .then(Pipe::new(layers::end_channels(2)).named("channel ends"))
        .then(Pipe::new(Seeds).named("components"))
}

/// What travels the pipe: edges on channel 0, and connected sets on channel 1.
#[derive(Clone, Debug)]
pub struct Message(Content);

#[derive(Clone, Debug)]
enum Content {
    Edge(Edge),
    Set(Box<HashSet<u32>>),
}

impl From<Edge> for Message {
    fn from(edge: Edge) -> Self {
        Self(Content::Edge(edge))
    }
}

/// The filter's memory: vertices that are known to be connected.
#[derive(Debug)]
pub struct Connected(HashSet<u32>);

impl Template for Connected {
    type Item = Message;
    type Out = Vec<u32>;

    fn actors() -> impl AsRef<[Actor<Self>]> {
        [Actor::new([EDGES], Self::grow), Actor::new([SETS], Self::merge).on_mark(Self::hand_on)]
    }

    fn channel(Message(content): &Message) -> usize {
        if matches!(content, Content::Edge(_)) { EDGES } else { SETS }
    }

    /// A set has no keys: looking up all its vertices would cost more than visiting every filter.
    fn keys(Message(content): &Message) -> impl IntoIterator<Item = u64> {
        let ends = if let Content::Edge(ends) = content { &ends[..] } else { &[] };
        ends.iter().map(|&end| u64::from(end))
    }
}

impl Connected {
    fn grow(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        match message.0 {
            Content::Edge(ends) if ends.iter().any(|end| self.0.contains(end)) => {
                let new = ends.into_iter().filter(|&end| self.0.insert(end));
                new.for_each(|end| cx.watch(end.into()));
            }
            _ => cx.pass(message),
        }
        Ok(Step::Next)
    }

    fn merge(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        match message.0 {
            Content::Set(mut set) if !set.is_disjoint(&self.0) => {
                if set.len() > self.0.len() {
                    mem::swap(&mut *set, &mut self.0);
                }
                self.0.extend(*set);
            }
            _ => cx.pass(message),
        }
        Ok(Step::Next)
    }

    fn hand_on(&mut self, _: Mark, cx: &mut Context<Stack<Self>>) -> Outcome {
        cx.pass(Message(Content::Set(Box::new(mem::take(&mut self.0)))));
        Ok(Step::Die)
    }
}

/// The generator: an edge that touches no set starts one. It dies when the edges end.
#[derive(Clone, Copy, Debug)]
pub struct Seeds;

impl Generator for Seeds {
    type Filter = Stack<Connected>;

    fn item(&mut self, Message(content): Message, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let Content::Edge(ends) = content else { return Err("a set came among the edges".into()) };
        cx.spawn_watching(Stack::new(Connected(ends.into())), ends.map(u64::from));
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, _: &mut Spawner<Self::Filter>) -> Outcome {
        Ok(if mark == Mark::Channel(EDGES) { Step::Die } else { Step::Next })
    }

    fn forward(Message(content): Message) -> Result<Vec<u32>, Fault> {
        let Content::Set(set) = content else { return Err("an edge came after the last".into()) };
        Ok(set.into_iter().collect())
    }
}
