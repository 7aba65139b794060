//! Section 3 of the paper: each filter keeps the least item that it has met, and passes the other.
//!
//! Every item visits every filter, so the time is quadratic. Two things differ from the text. A
//! filter emits its item as a result, since on the data channel it would spawn a filter for ever.
//! And items carry their arrival, since the rule for swapping would reverse equal keys.

use std::cmp::Ordering;
use std::mem;

use dynpipe::{Context, Filter, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step, layers};

/// The whole program.
///
/// ```
/// use dynpipe_algos::sort::paper;
///
/// assert_eq!(paper::pipeline(&u8::cmp).collect::<Vec<_>>([3, 1, 2])?, [1, 2, 3]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn pipeline<'a, T: Send + 'a>(compare: Compare<'a, T>) -> Pipeline<'a, T, T> {
    let mut arrivals = 0;
    let stamp = layers::map(move |item| {
        arrivals += 1;
        (item, arrivals)
    });
    Pipeline::new(Pipe::new(stamp).named("number")).then(Pipe::new(Slots(compare)).named("insert"))
}

type Compare<'a, T> = &'a (dyn Fn(&T, &T) -> Ordering + Sync);

struct Least<'a, T> {
    /// None once it has been emitted.
    kept: Option<(T, u64)>,
    compare: Compare<'a, T>,
}

impl<T: Send> Filter for Least<'_, T> {
    type Item = (T, u64);
    type Out = T;

    fn item(&mut self, mut item: (T, u64), cx: &mut Context<Self>) -> Outcome {
        if let Some(kept) = &mut self.kept
            && (self.compare)(&item.0, &kept.0).then(item.1.cmp(&kept.1)).is_lt()
        {
            mem::swap(kept, &mut item);
        }
        cx.pass(item);
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: &mut Context<Self>) -> Outcome {
        if let Some((item, _)) = self.kept.take_if(|_| mark == Mark::End) {
            cx.emit(item);
        }
        Ok(Step::Next)
    }
}

struct Slots<'a, T>(Compare<'a, T>);

impl<'a, T: Send> Generator for Slots<'a, T> {
    type Filter = Least<'a, T>;

    fn item(&mut self, item: (T, u64), cx: &mut Spawner<Self::Filter>) -> Outcome {
        cx.spawn(Least { kept: Some(item), compare: self.0 });
        Ok(Step::Next)
    }
}
