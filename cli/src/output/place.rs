//! What the path of an output leads to.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use same_file::Handle;

use super::regular_file;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) enum Place {
    Stdout,
    Stderr,
    /// A device, a named pipe, or a descriptor that the caller has opened. None may be replaced.
    Stream(File),
    /// A regular file or none yet, with every link resolved, so that a link points at the new file.
    File(PathBuf),
}

impl Place {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let file = regular_file(path);
        let is = |stream: io::Result<Handle>| file.is_some() && stream.ok() == file;
        if path == "-" || is(Handle::stdout()) {
            return Ok(Self::Stdout);
        } else if is(Handle::stderr()) {
            return Ok(Self::Stderr);
        }
        let mut path = path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let names_folder = path.to_string_lossy().ends_with(path::is_separator);
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
            else {
                return Err(io::ErrorKind::IsADirectory.into());
            };
            let folder = fs::canonicalize(folder)?;
            let resolved = folder.join(name);
            if fs::canonicalize("/dev/fd").is_ok_and(|descriptors| descriptors == folder) {
                return Self::descriptor(&name.to_string_lossy(), &resolved);
            }
            match fs::symlink_metadata(&resolved).map(|data| data.file_type()) {
                Ok(kind) if kind.is_symlink() => path = folder.join(fs::read_link(resolved)?),
                Ok(kind) if !kind.is_file() => {
                    return File::options().write(true).open(resolved).map(Self::Stream);
                }
                _ => return Ok(Self::File(resolved)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    fn descriptor(number: &str, path: &Path) -> io::Result<Self> {
        match number {
            "1" => Ok(Self::Stdout),
            "2" => Ok(Self::Stderr),
            _ if !is_given_for_writing(number) => {
                Err(io::Error::other("this descriptor is not open for writing"))
            }
            _ => File::options().append(true).open(path).map(Self::Stream),
        }
    }
}

/// Linux opens a descriptor's file anew, even if the descriptor is read-only or one of our own. Ours
/// all close on exec, so they cannot have come from the caller.
#[cfg(target_os = "linux")]
fn is_given_for_writing(number: &str) -> bool {
    let Ok(info) = fs::read_to_string(format!("/proc/self/fdinfo/{number}")) else { return true };
    let flags = info.lines().find_map(|line| line.strip_prefix("flags:"));
    let flags = flags.and_then(|octal| i32::from_str_radix(octal.trim(), 8).ok());
    flags.is_none_or(|flags| {
        flags & libc::O_ACCMODE != libc::O_RDONLY && flags & libc::O_CLOEXEC == 0
    })
}

#[cfg(not(target_os = "linux"))]
fn is_given_for_writing(_: &str) -> bool {
    true
}
