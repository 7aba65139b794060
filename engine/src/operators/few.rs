//! A short list that needs no heap for a single value.

use std::collections::VecDeque;
use std::{mem, slice};

/// What the rules of windows need of a list.
pub(crate) trait List<T>: Default {
    /// The values, in two parts.
    fn parts(&self) -> (&[T], &[T]);

    fn at(&self, at: usize) -> Option<&T>;

    fn at_mut(&mut self, at: usize) -> &mut T;

    fn remove_at(&mut self, at: usize) -> Option<T>;

    fn insert_at(&mut self, at: usize, values: impl ExactSizeIterator<Item = T>);

    #[inline]
    fn count(&self) -> usize {
        let (front, back) = self.parts();
        front.len() + back.len()
    }

    /// How many values at the front pass the test. It is quickest if all but the last do.
    #[inline]
    fn count_while(&self, passes: impl Fn(&T) -> bool) -> usize {
        let (front, back) = self.parts();
        let count = front.len() + back.len();
        match if back.is_empty() { front } else { back } {
            [] => 0,
            [.., last] if passes(last) => count,
            [_] if count == 1 => 0,
            [.., before, _] if passes(before) => count - 1,
            _ => front.partition_point(&passes) + back.partition_point(&passes),
        }
    }
}

impl<T> List<T> for VecDeque<T> {
    #[inline]
    fn parts(&self) -> (&[T], &[T]) {
        self.as_slices()
    }

    #[inline]
    fn at(&self, at: usize) -> Option<&T> {
        self.get(at)
    }

    #[inline]
    fn at_mut(&mut self, at: usize) -> &mut T {
        &mut self[at]
    }

    #[inline]
    fn remove_at(&mut self, at: usize) -> Option<T> {
        if at == 0 { self.pop_front() } else { self.remove(at) }
    }

    /// Rotating takes time in proportion to the distance to the nearer end.
    fn insert_at(&mut self, at: usize, values: impl ExactSizeIterator<Item = T>) {
        let after = self.len() - at;
        if self.capacity() == 0 {
            self.reserve_exact(values.len());
        }
        if after == 0 {
            return self.extend(values);
        }
        self.rotate_right(after);
        self.extend(values);
        self.rotate_left(after);
    }
}

/// Most keys have one open window, or one item on a side of a join.
#[derive(Clone, Debug, Default)]
pub enum Few<T> {
    /// No value.
    #[default]
    None,
    /// One, in place.
    One(T),
    /// Any number.
    Many(VecDeque<T>),
}

impl<T> Few<T> {
    pub(super) fn push(&mut self, value: T) {
        self.insert_at(self.count(), [value].into_iter());
    }
}

impl<T> From<VecDeque<T>> for Few<T> {
    fn from(mut values: VecDeque<T>) -> Self {
        if values.len() > 1 {
            Self::Many(values)
        } else {
            values.pop_front().map_or(Self::None, Self::One)
        }
    }
}

impl<T> From<Few<T>> for VecDeque<T> {
    fn from(mut few: Few<T>) -> Self {
        std::iter::from_fn(|| few.remove_at(0)).collect()
    }
}

/// It is saved as any other list.
#[cfg(feature = "checkpoint")]
impl<T: serde::Serialize> serde::Serialize for Few<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (front, back) = self.parts();
        serializer.collect_seq(front.iter().chain(back))
    }
}

#[cfg(feature = "checkpoint")]
impl<'de, T: serde::Deserialize<'de>> serde::Deserialize<'de> for Few<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        VecDeque::deserialize(deserializer).map(Self::from)
    }
}

impl<T> List<T> for Few<T> {
    #[inline]
    fn parts(&self) -> (&[T], &[T]) {
        match self {
            Self::None => (&[], &[]),
            Self::One(value) => (slice::from_ref(value), &[]),
            Self::Many(values) => values.as_slices(),
        }
    }

    #[inline]
    fn at(&self, at: usize) -> Option<&T> {
        match self {
            Self::One(value) if at == 0 => Some(value),
            Self::Many(values) => values.get(at),
            _ => None,
        }
    }

    #[inline]
    fn at_mut(&mut self, at: usize) -> &mut T {
        match self {
            Self::None => unreachable!("the index was checked"),
            Self::One(value) => value,
            Self::Many(values) => &mut values[at],
        }
    }

    #[inline]
    fn remove_at(&mut self, at: usize) -> Option<T> {
        if let Self::Many(values) = self {
            return values.remove_at(at);
        }
        if let Self::One(value) = mem::take(self) { Some(value) } else { None }
    }

    #[inline]
    fn insert_at(&mut self, at: usize, mut values: impl ExactSizeIterator<Item = T>) {
        match self {
            Self::None if values.len() <= 1 => *self = values.next().map_or(Self::None, Self::One),
            Self::Many(list) => list.insert_at(at, values),
            _ => {
                let mut list = VecDeque::with_capacity(self.count() + values.len());
                list.extend(self.remove_at(0));
                list.insert_at(at, values);
                *self = Self::Many(list);
            }
        }
    }
}
