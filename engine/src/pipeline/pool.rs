//! Workers that outlive a run.

use std::fmt;
use std::sync::Arc;

use crate::config::Config;
use crate::error::Error;
use crate::workers::team::{Team, TeamKind};
use crate::workers::threads::{self, Threads};

/// Workers that run many pipelines, one after another or at once. Its stages may borrow for `'a`.
///
/// Starting a pipeline [on](crate::Pipeline::on) a pool starts no thread. Pipelines that share a
/// worker take turns of about 200 µs, and a failure, a cancel or a timeout ends only its own.
/// Dropping the pool cancels the pipelines that are still running, and joins the workers.
///
/// ```
/// use dynpipe::{Config, Pipeline, Pool, layers};
///
/// let pool = Pool::new(Config::new().workers(2))?;
/// for factor in 1..=3 {
///     let times = Pipeline::new(layers::par_map(move |n: u32| n * factor));
///     assert_eq!(times.on(&pool).collect::<Vec<_>>([1, 2])?, [factor, 2 * factor]);
/// }
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub struct Pool<'a> {
    pub(super) team: Arc<Team<'a>>,
    /// None when a scope owns the threads.
    _threads: Option<Threads>,
}

impl Pool<'static> {
    /// Starts the workers that `config` asks for. Its other settings are the defaults of the
    /// pipelines that run on the pool.
    pub fn new(config: Config) -> Result<Self, Error> {
        config.check()?;
        let team = Team::new(TeamKind::Shared, config);
        Ok(Self { _threads: Some(Threads::start(&team)?), team })
    }
}

impl<'a> Pool<'a> {
    /// Like [`new`](Pool::new), for stages that borrow from outside `body`. The pool ends with it.
    ///
    /// ```
    /// use dynpipe::{Config, Pipeline, Pool, layers};
    ///
    /// let words = vec![String::from("one"), String::from("three")];
    /// let letters = Pool::scope(Config::new(), |pool| {
    ///     Pipeline::new(layers::par_map(String::len)).on(pool).run(&words, |n| n.sum::<usize>())
    /// })??;
    /// assert_eq!(letters, 8);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn scope<R>(config: Config, body: impl FnOnce(&Self) -> R) -> Result<R, Error> {
        config.check()?;
        let pool = Self { team: Team::new(TeamKind::Shared, config), _threads: None };
        threads::in_scope(&pool.team, || body(&pool))
    }
}

impl fmt::Debug for Pool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("workers", &self.team.len()).finish_non_exhaustive()
    }
}
