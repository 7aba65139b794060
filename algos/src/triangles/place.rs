//! Which host has a row, and where.
//!
//! Each run of as many ranks as there are hosts is a *group*, and gives every host one row. Who gets
//! which turns with the group's hash, so that ids with a stride spread too.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Owners {
    pub(super) hosts: u32,
    /// Divides by the hosts, as a fraction of 2^64 that is rounded down.
    reciprocal: u64,
}

impl Owners {
    pub(super) fn new(hosts: usize) -> Self {
        Self { hosts: hosts as u32, reciprocal: u64::MAX / hosts as u64 }
    }

    /// The group of a rank, and its host.
    #[inline(always)]
    pub(super) fn of(self, rank: u32) -> (u32, u32) {
        let group = ((u128::from(u64::from(rank) + 1) * u128::from(self.reciprocal)) >> 64) as u32;
        let turned = rank - group * self.hosts + self.turn(group);
        (group, turned.min(turned.wrapping_sub(self.hosts)))
    }

    #[inline(always)]
    fn turn(self, group: u32) -> u32 {
        ((u64::from(group.wrapping_mul(0x9e37_79b9)) * u64::from(self.hosts)) >> 32) as u32
    }
}

/// The rows that one host has of one part.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) owners: Owners,
    host: u32,
    first_group: u32,
    pub(super) rows: usize,
}

impl Place {
    pub(super) fn new(owners: Owners, host: usize, groups: Range<u32>) -> Self {
        Self { owners, host: host as u32, first_group: groups.start, rows: groups.len() }
    }

    /// Those of the part, on all hosts.
    pub(super) fn ranks(self) -> Range<u64> {
        let (first, hosts) = (u64::from(self.first_group), u64::from(self.owners.hosts));
        first * hosts..(first + self.rows as u64) * hosts
    }

    /// The row of a rank, and whether it is here at all.
    #[inline(always)]
    pub(super) fn row_of(self, rank: u32) -> (u32, bool) {
        let (group, host) = self.owners.of(rank);
        let row = group.wrapping_sub(self.first_group);
        (row, (host == self.host) & ((row as usize) < self.rows))
    }

    /// The row must have a vertex.
    #[inline(always)]
    pub(super) fn rank_of(self, row: u32) -> u32 {
        let (group, hosts) = (self.first_group + row, self.owners.hosts);
        let within = self.host + hosts - self.owners.turn(group);
        group * hosts + within.min(within.wrapping_sub(hosts))
    }
}

#[test]
fn each_rank_has_one_row_on_one_host() {
    for owners in (1..=17).map(Owners::new) {
        for rank in (50..2000).chain([u32::MAX - 1]) {
            let (group, host) = owners.of(rank);
            let place = Place::new(owners, host as usize, 2..u32::MAX);
            assert!(host < owners.hosts && group == rank / owners.hosts);
            assert_eq!((place.row_of(rank), place.rank_of(group - 2)), ((group - 2, true), rank));
        }
    }
}
