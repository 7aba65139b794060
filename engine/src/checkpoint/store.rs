//! A folder that always holds a whole checkpoint, once it has had one.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use super::error::Error;
use super::origin::Program;
use crate::model::saved::Checkpoint;

const LATEST: &str = "checkpoint";
const PREVIOUS: &str = "checkpoint.previous";
const UNFINISHED: &str = "checkpoint.new";
const LOCK: &str = "lock";

/// The latest two checkpoints of one program, in a folder that it has to itself.
///
/// A save writes a new file, syncs it, and only then renames it. So neither a crash nor a full disk
/// costs an earlier checkpoint.
///
/// ```no_run
/// use dynpipe::checkpoint::{Program, Store};
/// # let mut pipeline = dynpipe::Pipeline::new(dynpipe::layers::par_map(|n: u8| n));
///
/// let (mut store, saved) = Store::open("state", Program::new("bars", 1))?;
/// if let Some(damage) = store.damage() {
///     eprintln!("going on from the previous checkpoint, since {damage}");
/// }
/// let (sender, mut receiver) = saved.into_iter().fold(pipeline, |it, saved| it.restore(saved)).start()?;
/// while let Some(token) = receiver.recv_token()? {
///     receiver.take_checkpoint().iter().try_for_each(|checkpoint| store.save(checkpoint))?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    program: Program,
    /// The system lets go of it when the process ends, however that happens.
    _lock: File,
    /// Whether the latest file is there and whole, and so may replace the previous one.
    has_latest: bool,
    damage: Option<Error>,
}

impl Store {
    /// Opens the folder, which is made if need be, and gives the newest whole checkpoint in it.
    ///
    /// # Errors
    ///
    /// If another store has it open, its checkpoint is [foreign](Error::Foreign), or it has
    /// checkpoints and all are damaged. Nothing is changed then.
    pub fn open(
        folder: impl Into<PathBuf>,
        program: Program,
    ) -> Result<(Self, Option<Checkpoint>), Error> {
        let folder = folder.into();
        fs::create_dir_all(&folder)?;
        let lock = File::options().create(true).append(true).open(folder.join(LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Locked,
            TryLockError::Error(error) => Error::Io(error),
        })?;
        let mut store = Self { folder, program, _lock: lock, has_latest: false, damage: None };
        let checkpoint = match store.read(LATEST) {
            Ok(Some(latest)) => {
                store.has_latest = true;
                Some(latest)
            }
            // A crash may have come between the two renames of a save.
            Ok(None) => store.read(PREVIOUS)?,
            Err(damage @ Error::Damaged(_)) => match store.read(PREVIOUS) {
                Ok(Some(previous)) => {
                    store.damage = Some(damage);
                    Some(previous)
                }
                _ => return Err(damage),
            },
            Err(other) => return Err(other),
        };
        Ok((store, checkpoint))
    }

    /// What was wrong with the latest checkpoint, if [`open`](Self::open) gave the previous one.
    pub fn damage(&self) -> Option<&Error> {
        self.damage.as_ref()
    }

    /// Makes this the latest checkpoint, and returns once it is on the disk. After an error the
    /// earlier ones are still there, and a later save may succeed.
    ///
    /// It [waits](Checkpoint::wait) for the keys and for the disk. So that results do not, call it on a
    /// thread of its own.
    pub fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        // The store could not open it again.
        if let Some(version) = checkpoint.version().filter(|&it| it > self.program.version) {
            return Err(Error::Foreign(Program::new(&self.program.name, version)));
        }
        checkpoint.wait().map_err(Error::Unsaved)?;
        let bytes = checkpoint.encode(&self.program);
        let [latest, previous, unfinished] =
            [LATEST, PREVIOUS, UNFINISHED].map(|name| self.folder.join(name));
        let written = File::create(&unfinished).and_then(|mut file| {
            file.write_all(&bytes)?;
            file.sync_all()
        });
        written.inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        if self.has_latest {
            fs::rename(&latest, previous)?;
            self.has_latest = false;
        }
        fs::rename(unfinished, latest)?;
        self.has_latest = true;
        // Only Unix can open a folder, and needs to for the renames to last.
        if cfg!(unix) {
            File::open(&self.folder)?.sync_all()?;
        }
        checkpoint.count_as_saved(bytes.len());
        Ok(())
    }

    fn read(&self, name: &str) -> Result<Option<Checkpoint>, Error> {
        match fs::read(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Checkpoint::from_bytes(&bytes?, &self.program).map(Some),
        }
    }
}
