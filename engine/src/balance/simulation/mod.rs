//! The balancer on simulated hosts, with costs that the tests know exactly.

mod flow;
mod rounds;

const HOSTS: [usize; 4] = [8, 16, 32, 64];
