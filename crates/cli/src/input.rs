//! A file that comes with a question, read whole. `-` is standard input, which is read only once.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use allot_server::questions::Upload;

use crate::error::Failure;
use crate::source::Source;

/// Far more than any configuration. It ends the reading of a device or an endless pipe.
const MOST_MEBIBYTES: u64 = 64;

pub struct Input {
    name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub fn read(path: &Path, source: &Source) -> Result<Self, Failure> {
        if path == Path::new("-") && source.reads_standard_input() {
            return Err(Failure::Usage("only one flag can read standard input".into()));
        }
        Self::open(path)
    }

    /// For a command that has no source.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let is_piped = path == Path::new("-");
        let name = if is_piped { "standard input".into() } else { path.display().to_string() };
        let bytes = if is_piped { whole(io::stdin()) } else { File::open(path).and_then(whole) };
        let bytes =
            bytes.map_err(|cause| Failure::Input(format!("cannot read {name}: {cause}")))?;
        Ok(Self { name, bytes })
    }

    pub fn upload(&self) -> Upload<'_> {
        Upload { name: &self.name, bytes: &self.bytes }
    }
}

fn whole(reader: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), MOST_MEBIBYTES << 20);
    if reader.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(io::Error::other(format!("it is over {MOST_MEBIBYTES} MiB")));
    }
    Ok(bytes)
}
