//! The names that are not their own id, in the order of their ids.

use prefetch_index::prefetch_index;

use crate::key::{Class, Key, SHORT, hash_text, hash_word};

const LONG: u64 = 1 << 63;
const OFFSET: u64 = (1 << 40) - 1;
/// In place of a length byte, it says that four bytes of length follow.
const VERY_LONG: u8 = u8::MAX;

/// A word holds an integer; or short text and its length; or [`LONG`], 23 bits of the text's hash
/// and its [`OFFSET`] in the arena. It is kept as bytes so that short text can be borrowed.
#[derive(Debug, Default)]
pub(super) struct Store {
    words: Vec<[u8; 8]>,
    classes: Vec<Class>,
    /// Long names, each after its length.
    arena: Vec<u8>,
}

pub(super) enum Stored<'a> {
    Integer(u64),
    Text(&'a [u8]),
}

impl Store {
    pub(super) fn len(&self) -> usize {
        self.words.len()
    }

    /// Adds a name, and returns its word.
    pub(super) fn push(&mut self, key: &Key, names: &[u8]) -> u64 {
        let mut word = key.word;
        if key.is_long {
            let text = key.long_text(names);
            word = tag(key) | self.arena.len() as u64;
            match u8::try_from(text.len()) {
                Ok(len) if len != VERY_LONG => self.arena.push(len),
                _ => {
                    self.arena.push(VERY_LONG);
                    self.arena.extend((text.len() as u32).to_le_bytes());
                }
            }
            self.arena.extend_from_slice(text);
        }
        self.words.push(word.to_le_bytes());
        self.classes.push(key.class);
        word
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> (Class, Stored<'_>) {
        let (class, word) = (self.classes[index], self.word(index));
        let name = match class.is_text() {
            false => Stored::Integer(word),
            true if word & LONG != 0 => Stored::Text(self.long_text(word)),
            true => Stored::Text(&self.words[index][..usize::from(self.words[index][SHORT])]),
        };
        (class, name)
    }

    /// The index, word and hash of each name of a class.
    pub(super) fn entries(&self, class: Class) -> impl Iterator<Item = (u32, u64, u64)> {
        (0..self.len()).filter(move |&index| self.classes[index] == class).map(move |index| {
            let word = self.word(index);
            let is_long = class.is_text() && word & LONG != 0;
            (
                index as u32,
                word,
                if is_long { hash_text(self.long_text(word)) } else { hash_word(word) },
            )
        })
    }

    /// Whether a word of the key's class stands for the key's name.
    #[inline]
    pub(super) fn matches(&self, word: u64, key: &Key, names: &[u8]) -> bool {
        if key.is_long {
            has_tag(word, key) && self.long_text(word) == key.long_text(names)
        } else {
            word == key.word
        }
    }

    /// Fetches the text that [`matches`](Self::matches) would compare with a long key.
    #[inline]
    pub(super) fn prefetch_text(&self, word: u64, key: &Key) {
        let offset = (word & OFFSET) as usize;
        prefetch_index(&self.arena, offset);
        prefetch_index(&self.arena, offset + key.word as u32 as usize);
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.words[index])
    }

    #[inline]
    fn long_text(&self, word: u64) -> &[u8] {
        match &self.arena[(word & OFFSET) as usize..] {
            [VERY_LONG, a, b, c, d, rest @ ..] => {
                &rest[..u32::from_le_bytes([*a, *b, *c, *d]) as usize]
            }
            [len, rest @ ..] => &rest[..usize::from(*len)],
            [] => &[],
        }
    }
}

/// Whether the word may stand for a long key, going by its share of the hash.
#[inline]
pub(super) fn has_tag(word: u64, key: &Key) -> bool {
    word & !OFFSET == tag(key)
}

/// The low bits of the hash, since the high ones choose the slot.
#[inline]
fn tag(key: &Key) -> u64 {
    LONG | key.hash << 40
}
