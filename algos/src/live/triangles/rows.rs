//! A share's set of neighbours for every vertex, in little memory.
//!
//! Each share has a set for each vertex, and most are empty or tiny. So a vertex has only a
//! four-byte *handle*: nothing, its one member, or where a short list or a full [`NeighbourSet`] is.

use std::slice;

use prefetch_index::prefetch_index;

use super::row::{NeighbourSet, common_in_lists};

/// The vertices in a page. Each page has its own lists and rows, so a handle has room to number them.
const PAGE: usize = 1 << 10;
const MOST_LISTED: usize = 7;
/// A row that shrinks to this becomes a list again.
const FEWEST_IN_ROW: usize = 3;

/// A handle below `LIST` is a member itself.
const LIST: u32 = 2 << 30;
const ROW: u32 = 3 << 30;
const EMPTY: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Adjacency(Vec<Page>);

#[derive(Default)]
struct Page {
    handles: Vec<u32>,
    lists: Arena<List>,
    rows: Arena<NeighbourSet>,
}

/// In ascending order.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct List {
    members: [u32; MOST_LISTED],
    len: u32,
}

#[derive(Default)]
struct Arena<T> {
    values: Vec<T>,
    unused: Vec<u32>,
}

impl<T: Default> Arena<T> {
    fn add(&mut self, value: T) -> u32 {
        let index = self.unused.pop().unwrap_or_else(|| {
            if self.values.len() == self.values.capacity() {
                self.values.reserve_exact(4 + self.values.len() / 4);
            }
            self.values.push(T::default());
            self.values.len() as u32 - 1
        });
        self.values[index as usize] = value;
        index
    }

    fn remove(&mut self, index: u32) {
        self.values[index as usize] = T::default();
        self.unused.push(index);
    }
}

#[derive(Clone, Copy)]
enum Members<'a> {
    Few(&'a [u32]),
    Many(&'a NeighbourSet),
}

impl Page {
    #[inline]
    fn members(&self, at: usize) -> Members<'_> {
        match self.handles.get(at) {
            None | Some(&EMPTY) => Members::Few(&[]),
            Some(&handle @ ROW..) => Members::Many(&self.rows.values[(handle - ROW) as usize]),
            Some(&handle @ LIST..) => {
                let list = &self.lists.values[(handle - LIST) as usize];
                Members::Few(&list.members[..list.len as usize])
            }
            Some(member) => Members::Few(slice::from_ref(member)),
        }
    }

    #[inline]
    fn row(&mut self, at: usize) -> Option<&mut NeighbourSet> {
        let handle = self.handles.get(at).filter(|handle| (ROW..EMPTY).contains(handle))?;
        Some(&mut self.rows.values[(handle - ROW) as usize])
    }

    /// Has `change` edit a copy of a short set, and keeps what it gives back, unless that is nothing.
    #[inline]
    fn edit(
        &mut self,
        at: usize,
        change: impl FnOnce(&mut [u32; MOST_LISTED + 1], usize) -> Option<usize>,
    ) -> bool {
        let (Members::Few(members), mut copy) = (self.members(at), [0; _]) else { return false };
        copy[..members.len()].copy_from_slice(members);
        change(&mut copy, members.len()).map(|len| self.set(at, &copy[..len])).is_some()
    }

    /// Gives a vertex these members, which are in order, in the smallest form.
    fn set(&mut self, at: usize, members: &[u32]) {
        self.handles.resize(PAGE, EMPTY);
        match self.handles[at] {
            EMPTY | ..LIST => {}
            handle @ ROW.. => self.rows.remove(handle - ROW),
            handle => self.lists.remove(handle - LIST),
        }
        self.handles[at] = match *members {
            [] => EMPTY,
            [member @ ..LIST] => member,
            _ if members.len() <= MOST_LISTED => {
                let mut list = List { len: members.len() as u32, ..List::default() };
                list.members[..members.len()].copy_from_slice(members);
                LIST + self.lists.add(list)
            }
            _ => ROW + self.rows.add(NeighbourSet::of(members)),
        };
    }
}

impl Adjacency {
    #[inline]
    fn members(&self, vertex: u32) -> Members<'_> {
        let page = self.0.get(vertex as usize / PAGE);
        page.map_or(Members::Few(&[]), |page| page.members(vertex as usize % PAGE))
    }

    #[inline]
    fn page(&mut self, vertex: u32) -> (&mut Page, usize) {
        let page = vertex as usize / PAGE;
        if page >= self.0.len() {
            self.0.resize_with(page + 1, Page::default);
        }
        (&mut self.0[page], vertex as usize % PAGE)
    }

    /// False if it was there already.
    #[inline]
    pub(super) fn insert(&mut self, vertex: u32, member: u32) -> bool {
        let (page, at) = self.page(vertex);
        if let Some(row) = page.row(at) {
            return row.insert(member);
        }
        page.edit(at, |members, len| {
            let place = members[..len].binary_search(&member).err()?;
            members.copy_within(place..len, place + 1);
            members[place] = member;
            Some(len + 1)
        })
    }

    /// False if it was not there.
    #[inline]
    pub(super) fn remove(&mut self, vertex: u32, member: u32) -> bool {
        let (page, at) = self.page(vertex);
        if let Some(row) = page.row(at) {
            let was_there = row.remove(member);
            if row.len() <= FEWEST_IN_ROW {
                let members = Vec::from_iter(row.members());
                page.set(at, &members);
            }
            return was_there;
        }
        page.edit(at, |members, len| {
            let place = members[..len].binary_search(&member).ok()?;
            members.copy_within(place + 1..len, place);
            Some(len - 1)
        })
    }

    /// The number of members that both vertices have.
    #[inline]
    pub(super) fn common(&self, a: u32, b: u32) -> u64 {
        match (self.members(a), self.members(b)) {
            (Members::Few(a), Members::Few(b)) => common_in_lists(a, b),
            (Members::Many(a), Members::Many(b)) => a.common(b),
            (Members::Few(few), Members::Many(row)) | (Members::Many(row), Members::Few(few)) => {
                few.iter().map(|&member| u64::from(row.contains(member))).sum()
            }
        }
    }

    /// The first of three steps that fetch a vertex's set.
    #[inline]
    pub(super) fn prefetch_handle(&self, vertex: u32) {
        if let Some(page) = self.0.get(vertex as usize / PAGE) {
            prefetch_index(&page.handles, vertex as usize % PAGE);
        }
    }

    #[inline]
    pub(super) fn prefetch_set(&self, vertex: u32) {
        let Some(page) = self.0.get(vertex as usize / PAGE) else { return };
        match page.handles.get(vertex as usize % PAGE) {
            None | Some(&(EMPTY | ..LIST)) => {}
            Some(&handle @ ROW..) => prefetch_index(&page.rows.values, (handle - ROW) as usize),
            Some(&handle) => prefetch_index(&page.lists.values, (handle - LIST) as usize),
        }
    }

    /// Fetches what a change of `member`, and then an intersection, will read first.
    #[inline]
    pub(super) fn prefetch_members(&self, vertex: u32, member: u32) {
        if let Members::Many(row) = self.members(vertex) {
            row.prefetch(member);
        }
    }
}
