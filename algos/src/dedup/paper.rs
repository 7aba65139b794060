//! Section 2 of the paper: a filter for each value, which drops that value from then on.

use std::hash::Hash;
use std::marker::PhantomData;

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step, key};

/// The filter, whose parameter is a value that has been seen.
#[derive(Debug)]
pub struct Seen<T>(T);

impl<T: Eq + Hash + Send> Filter for Seen<T> {
    type Item = T;
    type Out = T;

    fn item(&mut self, value: T, cx: &mut Context<Self>) -> Outcome {
        if value != self.0 {
            cx.pass(value);
        }
        Ok(Step::Next)
    }

    fn keys(value: &T) -> impl IntoIterator<Item = u64> {
        [key(value)]
    }
}

/// The generator, which is the whole program: a value that reaches it is new.
///
/// ```
/// use dynpipe::Pipeline;
/// use dynpipe_algos::dedup::paper::Distinct;
///
/// assert_eq!(Pipeline::new(Distinct::new()).collect::<Vec<_>>([1, 2, 1])?, [1, 2]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
#[derive(Debug)]
pub struct Distinct<T>(PhantomData<fn(T)>);

impl<T: Clone + Eq + Hash + Send> Generator for Distinct<T> {
    type Filter = Seen<T>;

    fn item(&mut self, value: T, cx: &mut Spawner<Seen<T>>) -> Outcome {
        cx.spawn_watching(Seen(value.clone()), [key(&value)]);
        cx.emit(value);
        Ok(Step::Next)
    }
}

impl<T> Distinct<T> {
    /// The generator for values of any type.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Self::new()
    }
}
