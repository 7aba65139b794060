//! A file that has no name until it is whole, so that no end of the process can leave a part of it.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

pub(super) struct Draft {
    pub(super) file: File,
    pub(super) path: PathBuf,
    /// The file that it replaces.
    old: Option<File>,
}

impl Draft {
    /// The path is absolute, and is no link.
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        let old = match File::options().write(true).open(&path) {
            Ok(old) => Some(old),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        Ok(Self { file: tempfile::tempfile_in(folder(&path))?, path, old })
    }

    /// Renames it over the path. If that would lose an old file's owner or its other names, or the old file is
    /// mounted there, it is copied into that file instead.
    pub(super) fn publish(mut self) -> io::Result<()> {
        let Some(mut old) = self.old.take() else { return self.rename(None) };
        if self.rename(Some(old.metadata()?)).is_ok() {
            return Ok(());
        }
        self.file.rewind()?;
        // The old length goes last, so that the room is not given up before it is needed.
        let len = io::copy(&mut self.file, &mut old)?;
        old.set_len(len).and_then(|()| old.sync_data())
    }

    fn rename(&mut self, old: Option<Metadata>) -> io::Result<()> {
        #[cfg(unix)]
        use std::os::unix::fs::{MetadataExt, chown};

        #[cfg(unix)]
        if old.as_ref().is_some_and(|old| old.nlink() > 1) {
            return Err(io::ErrorKind::TooManyLinks.into());
        }
        let named = match self.link() {
            Ok(link) => link.into_temp_path(),
            Err(_) => self.copy()?.into_temp_path(),
        };
        if let Some(old) = old {
            #[cfg(unix)]
            chown(&named, Some(old.uid()), Some(old.gid()))?;
            fs::set_permissions(&named, old.permissions())?;
        }
        Ok(named.persist(&self.path)?)
    }

    #[cfg(target_os = "linux")]
    fn link(&self) -> io::Result<NamedTempFile<()>> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};

        let unnamed = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link = |name: &Path| Ok(linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        Builder::new().make_in(folder(&self.path), link)
    }

    #[cfg(not(target_os = "linux"))]
    fn link(&self) -> io::Result<NamedTempFile<()>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// For file systems that cannot name a file after it has been written.
    fn copy(&mut self) -> io::Result<NamedTempFile> {
        let mut copy = Builder::new().make_in(folder(&self.path), |name| File::create_new(name))?;
        self.file.rewind()?;
        io::copy(&mut self.file, copy.as_file_mut())?;
        copy.as_file().sync_data()?;
        Ok(copy)
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[test]
fn a_copy_has_the_whole_draft() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    let mut draft = Draft::create(folder.path().join("out")).unwrap();
    draft.file.write_all(b"whole").unwrap();
    assert_eq!(fs::read(draft.copy().unwrap()).unwrap(), b"whole");
}
