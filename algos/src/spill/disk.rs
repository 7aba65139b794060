//! Temporary files, which all lanes write and read by offset.
//!
//! Such a file has no name, so nobody else can open it, and the system frees it however the process ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{error, fmt, io};

use bytemuck::{Pod, cast_slice, cast_slice_mut, zeroed_vec};
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};

use crate::JobControl;

pub(crate) struct Disk {
    file: RandomAccessFile,
    /// Each write claims its place here.
    end: AtomicU64,
    folder: PathBuf,
    control: JobControl,
}

/// Some items, in memory or on a disk. A file lives as long as any of its items.
pub(crate) enum Stored<T> {
    Memory(Vec<T>),
    Disk { disk: Arc<Disk>, offset: u64, len: usize },
}

/// A temporary file could not be made, written or read.
#[derive(Debug)]
#[non_exhaustive]
pub struct TempFileError {
    /// Where it was to be.
    pub folder: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl Disk {
    pub(super) fn new(folder: PathBuf, control: JobControl) -> io::Result<Arc<Self>> {
        let file = tempfile::tempfile_in(&folder).and_then(|file| {
            // Not every file system has permissions.
            #[cfg(unix)]
            drop(file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)));
            RandomAccessFile::try_new(file)
        });
        let file = file.map_err(|cause| failed(&folder, cause))?;
        Ok(Arc::new(Self { file, end: AtomicU64::new(0), folder, control }))
    }

    pub(crate) fn write<T: Pod>(self: &Arc<Self>, items: &[T]) -> io::Result<Stored<T>> {
        let bytes = cast_slice::<T, u8>(items);
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        (&self.file).write_all_at(offset, bytes).map_err(|cause| failed(&self.folder, cause))?;
        self.control.count_spilled(bytes.len());
        Ok(Stored::Disk { disk: Arc::clone(self), offset, len: items.len() })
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
            Self::Disk { disk, offset, len } => {
                let mut items = zeroed_vec(*len);
                let read = disk.file.read_exact_at(*offset, cast_slice_mut(&mut items));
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

impl fmt::Display for TempFileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folder, cause } = self;
        write!(
            f,
            "the job outgrew its memory, and a temporary file in {} failed: {cause}",
            folder.display()
        )
    }
}

impl error::Error for TempFileError {}
