//! The keys and states of one stage in a checkpoint, which its shards may still be saving.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::sync::{Arc, OnceLock};
use std::{iter, mem};

use crate::error::Error;

/// A page is never grown past this, so adding a key copies little.
const PAGE_BYTES: usize = 64 << 10;

/// Keys with their states. Each has two short numbers before its bytes: its birth less that of the key
/// before it, and its length. So a checkpoint in flight takes little more memory than its file.
#[derive(Default)]
pub(crate) struct KeyList {
    pages: Vec<Vec<u8>>,
    last_birth: u64,
}

impl KeyList {
    pub(crate) fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    #[inline]
    pub(crate) fn push(&mut self, birth: u64, bytes: &[u8]) {
        let most = bytes.len() + 20;
        if self.pages.last().is_none_or(|page| page.len() + most > PAGE_BYTES) {
            self.pages.push(Vec::with_capacity(if self.is_empty() { 0 } else { PAGE_BYTES }));
        }
        let (last, step) =
            (self.pages.len() - 1, birth.wrapping_sub(mem::replace(&mut self.last_birth, birth)));
        let page = &mut self.pages[last];
        for mut number in [step, bytes.len() as u64] {
            while number > 127 {
                page.push(number as u8 | 128);
                number >>= 7;
            }
            page.push(number as u8);
        }
        page.extend_from_slice(bytes);
    }

    fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let (mut pages, mut page, mut birth) = (self.pages.iter(), &[][..], 0u64);
        iter::from_fn(move || {
            if page.is_empty() {
                page = pages.next()?;
            }
            let mut number = || {
                let digits = page.split_off(..=page.iter().position(|&byte| byte < 128)?)?;
                Some(digits.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 127)))
            };
            let (step, len) = (number()?, number()?);
            birth = birth.wrapping_add(step);
            Some((birth, page.split_off(..len as usize)?))
        })
    }
}

/// What one shard has saved.
#[derive(Default)]
pub(crate) struct ShardKeys {
    pub(crate) in_order: KeyList,
    /// Those that were saved before their turn.
    pub(crate) early: KeyList,
}

/// A shard sets it once it has saved every key, and at the latest when it is dropped.
pub(crate) type Promise = OnceLock<Result<ShardKeys, Error>>;

#[derive(Clone)]
pub(crate) enum SavedKeys {
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code, reason = "only a file has it"))]
    Whole(Vec<u8>),
    /// One for each shard.
    Promised(Vec<Arc<Promise>>),
}

impl SavedKeys {
    pub(crate) fn wait(&self) -> Result<(), Error> {
        let Self::Promised(shards) = self else { return Ok(()) };
        shards.iter().try_for_each(|shard| shard.wait().as_ref().map(drop).map_err(Error::clone))
    }

    /// Each key followed by its state, oldest first, and so the same for any number of shards.
    pub(crate) fn bytes(&self) -> Result<Cow<'_, [u8]>, Error> {
        self.wait()?;
        let shards = match self {
            Self::Whole(bytes) => return Ok(bytes.into()),
            Self::Promised(shards) => shards,
        };
        let shards = shards.iter().filter_map(|shard| shard.get()?.as_ref().ok());
        let pages = shards.clone().flat_map(|it| it.in_order.pages.iter().chain(&it.early.pages));
        let mut bytes = Vec::with_capacity(pages.map(Vec::len).sum());
        let mut early = Vec::from_iter(shards.clone().flat_map(|shard| shard.early.iter()));
        early.sort_unstable_by_key(|&(birth, _)| Reverse(birth));
        let mut lists = Vec::from_iter(shards.map(|shard| shard.in_order.iter().peekable()));
        let firsts =
            lists.iter_mut().enumerate().filter_map(|(at, it)| Some(Reverse((it.peek()?.0, at))));
        let mut oldest = BinaryHeap::from_iter(firsts);
        while let Some(mut first) = oldest.peek_mut() {
            let Reverse((birth, list)) = &mut *first;
            while let Some((_, entry)) = early.pop_if(|(earlier, _)| earlier < birth) {
                bytes.extend_from_slice(entry);
            }
            lists[*list].next().into_iter().for_each(|(_, entry)| bytes.extend_from_slice(entry));
            match lists[*list].peek() {
                Some(&(next, _)) => *birth = next,
                None => _ = PeekMut::pop(first),
            }
        }
        early.into_iter().rev().for_each(|(_, entry)| bytes.extend_from_slice(entry));
        Ok(bytes.into())
    }
}

impl PartialEq for SavedKeys {
    fn eq(&self, other: &Self) -> bool {
        self.bytes().ok() == other.bytes().ok()
    }
}

impl Eq for SavedKeys {}
