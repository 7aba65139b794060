//! Fast parsers for runs of lines that have the same [`Shape`].
//!
//! A kernel knows no format and reports no fault. It stops at or before the first line that differs
//! from the shape, near the end of the text, or when it runs out of room, and the grammar goes on.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod names;
mod portable;
mod shape;
#[cfg(test)]
mod tests;

pub(super) use shape::{Line, Shape};

use crate::Edge;

/// A kernel stops when it has room for fewer edges than this, which is the most in a window.
pub(super) const SLACK: usize = 16;

/// A kernel that this CPU can run.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernel {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

/// Takes the two names of a line, and its weight if the shape has one, or else refuses them.
pub(super) trait Take<'a>: FnMut([&'a [u8]; 2], &'a [u8]) -> bool {}

impl<'a, F: FnMut([&'a [u8]; 2], &'a [u8]) -> bool> Take<'a> for F {}

/// The whole lines that a kernel took.
#[derive(Debug, Default)]
pub(super) struct TakenLines {
    pub bytes: usize,
    pub edges: usize,
    pub max: u32,
}

impl Kernel {
    /// The fastest comes first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Self::Avx2),
            Some(Self::Portable),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }

    /// Parses lines whose ends are small integers. If the shape has a weight, `weights` must be as long
    /// as `room`.
    pub(super) fn parse(
        self,
        shape: &Shape,
        text: &[u8],
        room: &mut [Edge],
        weights: &mut [f64],
    ) -> TakenLines {
        match self {
            Self::Portable => portable::parse(shape, text, room, weights),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(cpu) if shape.weight.is_none() => cpu.parse(shape, text, room),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(cpu) | Self::Avx512(avx512::Avx512(cpu)) => {
                cpu.parse(shape, text, room, weights)
            }
        }
    }

    /// Hands `take` each line until it refuses one, and gives the bytes that it took.
    pub(super) fn parse_names<'a>(
        self,
        shape: &Shape,
        text: &'a [u8],
        take: impl Take<'a>,
    ) -> usize {
        match self {
            Self::Portable => portable::parse_names(shape, text, take),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(cpu) | Self::Avx512(avx512::Avx512(cpu)) => {
                cpu.parse_names(shape, text, take)
            }
        }
    }
}
