//! Archives that follow one another, perhaps padded with zeros as tapes and some servers pad them.

use std::io::{self, BufRead, Read};

/// The decoder of one archive.
pub(super) trait Member<R>: Read + Sized {
    fn open(source: R) -> io::Result<Self>;
    fn close(self) -> R;
}

impl<R: BufRead> Member<R> for flate2::bufread::GzDecoder<R> {
    fn open(source: R) -> io::Result<Self> {
        Ok(Self::new(source))
    }

    fn close(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Member<R> for bzip2::bufread::BzDecoder<R> {
    fn open(source: R) -> io::Result<Self> {
        Ok(Self::new(source))
    }

    fn close(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Member<R> for zstd::Decoder<'static, R> {
    fn open(source: R) -> io::Result<Self> {
        let mut decoder = Self::with_buffer(source)?.single_frame();
        // The most that `zstd --long` writes. The decoder takes only what a file needs.
        decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
        Ok(decoder)
    }

    fn close(self) -> R {
        self.finish()
    }
}

/// Gives nothing more once the stream has ended or failed.
pub(super) struct Members<R, M>(Option<M>, std::marker::PhantomData<fn() -> R>);

impl<R: BufRead, M: Member<R>> Members<R, M> {
    pub(super) fn new(source: R) -> io::Result<Self> {
        Ok(Self(Some(M::open(source)?), std::marker::PhantomData))
    }
}

impl<R: BufRead, M: Member<R>> Read for Members<R, M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.0.take_if(|_| !buffer.is_empty()) {
            let len = member.read(buffer)?;
            if len > 0 {
                self.0 = Some(member);
                return Ok(len);
            }
            let mut source = member.close();
            if has_more_than_zeros(&mut source)? {
                self.0 = Some(M::open(source)?);
            }
        }
        Ok(0)
    }
}

/// Zeros in the middle are no padding: they stand where data was lost.
fn has_more_than_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    if source.fill_buf()?.first().is_some_and(|&byte| byte != 0) {
        return Ok(true);
    }
    loop {
        match source.fill_buf()? {
            [] => return Ok(false),
            rest if rest.iter().any(|&byte| byte != 0) => {
                return Err(io::Error::other("a run of zeros has more data after it"));
            }
            zeros => {
                let len = zeros.len();
                source.consume(len);
            }
        }
    }
}
