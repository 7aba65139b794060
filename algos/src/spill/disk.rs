//! Temporary files, which all lanes write and read by offset.
//!
//! Such a file has no name, so nobody else can open it, and the system frees it however the process ends.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytemuck::{Pod, cast_slice, cast_slice_mut, zeroed_vec};
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};

use crate::{JobControl, TempFileError};

/// File systems let one thread at a time write a file, so lanes that meet open more, up to so many.
const MOST_FILES: usize = 8;

pub(crate) struct Disk {
    /// Each with its length, which is locked during a write.
    files: [(OnceLock<RandomAccessFile>, Mutex<u64>); MOST_FILES],
    folder: PathBuf,
    control: JobControl,
}

/// Some items, in memory or on a disk. A disk's files live as long as any of its items.
pub(crate) enum Stored<T> {
    Memory(Vec<T>),
    Disk { disk: Arc<Disk>, file: usize, offset: u64, len: usize },
}

impl Disk {
    pub(super) fn new(folder: PathBuf, control: JobControl) -> Arc<Self> {
        Arc::new(Self { files: Default::default(), folder, control })
    }

    pub(crate) fn write<T: Pod>(self: &Arc<Self>, items: &[T]) -> io::Result<Stored<T>> {
        let bytes = cast_slice::<T, u8>(items);
        let idle =
            (0..MOST_FILES).find_map(|file| Some((file, self.files[file].1.try_lock().ok()?)));
        let (file, mut end) = idle.unwrap_or_else(|| {
            let file = bytes.len() % MOST_FILES;
            (file, self.files[file].1.lock().unwrap_or_else(PoisonError::into_inner))
        });
        let offset = *end;
        let written = self.open(file).and_then(|mut file| file.write_all_at(offset, bytes));
        written.map_err(|cause| failed(&self.folder, cause))?;
        *end += bytes.len() as u64;
        self.control.count_spilled(bytes.len());
        Ok(Stored::Disk { disk: Arc::clone(self), file, offset, len: items.len() })
    }

    fn open(&self, number: usize) -> io::Result<&RandomAccessFile> {
        if let Some(file) = self.files[number].0.get() {
            return Ok(file);
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        // Not every file system has permissions.
        #[cfg(unix)]
        drop(file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)));
        let file = RandomAccessFile::try_new(file)?;
        Ok(self.files[number].0.get_or_init(|| file))
    }
}

impl<T: Pod> Stored<T> {
    /// On the disk, if there is one.
    pub(crate) fn new(items: Vec<T>, disk: Option<&Arc<Disk>>) -> io::Result<Self> {
        match disk {
            Some(disk) => disk.write(&items),
            None => Ok(Self::Memory(items)),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Memory(items) => items.len(),
            Self::Disk { len, .. } => *len,
        }
    }

    pub(crate) fn load(&self) -> io::Result<Vec<T>> {
        match self {
            Self::Memory(items) => Ok(items.clone()),
            Self::Disk { disk, file, offset, len } => {
                let mut items = zeroed_vec(*len);
                let read = disk
                    .open(*file)
                    .and_then(|it| it.read_exact_at(*offset, cast_slice_mut(&mut items)));
                read.map(|()| items).map_err(|cause| failed(&disk.folder, cause))
            }
        }
    }

    pub(crate) fn into_vec(self) -> io::Result<Vec<T>> {
        if let Self::Memory(items) = self { Ok(items) } else { self.load() }
    }
}

fn failed(folder: &Path, cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), TempFileError { folder: folder.into(), cause })
}

#[cfg(target_os = "linux")]
pub(super) fn is_on_disk(folder: &impl AsRef<Path>) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    rustix::fs::statfs(folder.as_ref())
        .is_ok_and(|it| ![TMPFS, RAMFS].contains(&(it.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_on_disk(_: &impl AsRef<Path>) -> bool {
    true
}
