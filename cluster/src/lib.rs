//! One Dynamic Pipeline over several hosts, on timely dataflow.
//!
//! The pipe starts on host 0. When the filters there have used the host's memory budget, the
//! generator moves to the next host, and the pipe grows on. Results come back to host 0, in the
//! order that they have on one host. [`Cluster::run`] takes any pipe whose items, results and
//! generator serialise.
//!
//! [`Cluster::job`] shares the components, forests, triangles and distinct lines of `dynpipe-algos`
//! among the hosts, each of which reads its own part of the input.
//!
//! Traffic is encrypted and authenticated, keyed by a shared secret. A host that dies or falls
//! silent ends the run on all the others.
//!
//! Two hosts, here as two threads, find the distinct values of a stream:
//!
//! ```
//! use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};
//! use dynpipe_cluster::{Cluster, Error};
//!
//! struct Seen(u32);
//! impl Filter for Seen {
//!     type Item = u32;
//!     type Out = u32;
//!     fn item(&mut self, value: u32, cx: &mut Context<Self>) -> Outcome {
//!         if value != self.0 { cx.pass(value) }
//!         Ok(Step::Next)
//!     }
//! }
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Distinct;
//! impl Generator for Distinct {
//!     type Filter = Seen;
//!     fn item(&mut self, value: u32, cx: &mut Spawner<Seen>) -> Outcome {
//!         cx.spawn(Seen(value));
//!         cx.emit(value);
//!         Ok(Step::Next)
//!     }
//! }
//!
//! # let ports = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
//! # let addresses = ports.map(|port| port.local_addr().unwrap().to_string());
//! let host = |index| -> Result<Option<usize>, Error> {
//!     let finished = Cluster::new(&addresses, index)?.memory(4000).run(
//!         "distinct 1",
//!         Distinct,
//!         |input| Ok((0..3000).try_for_each(|n| input.send(n % 1500))?),
//!         |values| Ok(values.count()),
//!     )?;
//!     Ok(finished.answer)
//! };
//! std::thread::scope(|scope| {
//!     scope.spawn(|| assert_eq!(host(1).unwrap(), None));
//!     assert_eq!(host(0).unwrap(), Some(1500));
//! });
//! ```

#![forbid(unsafe_code)]

mod cluster;
mod ends;
mod error;
mod host;
mod jobs;
mod local;
mod net;

pub use cluster::{Cluster, Finished};
pub use ends::Input;
pub use error::{Error, ErrorKind, Stopped};
pub use jobs::Triangles;
pub use local::Portable;
