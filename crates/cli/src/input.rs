//! Reads the file given to `fit`, `whatif` or `admin apply` into memory. `-` is standard input.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use allot_service::fit_and_what_if::Upload;

use crate::prelude::*;

/// Far more than any configuration needs. It stops the reading of a device or an endless pipe.
const MAX_MEBIBYTES: u64 = 64;

pub struct InputFile {
    name: String,
    bytes: Vec<u8>,
}

impl InputFile {
    pub fn read(path: &Path, source: &SourceArgs) -> Result<Self> {
        if path == Path::new("-") && source.reads_standard_input() {
            return Err(UsageError::StdinTwice.into());
        }
        Self::open(path)
    }

    /// Like [`Self::read`], for a command that has no `--file` competing for standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, bytes) = match path.to_str() {
            Some("-") => ("standard input".into(), read_bounded(io::stdin())),
            _ => (path.display().to_string(), File::open(path).and_then(read_bounded)),
        };
        let bytes = bytes.map_err(|cause| CliError::ReadInput { name: name.clone(), cause })?;
        Ok(Self { name, bytes })
    }

    pub fn upload(&self) -> Upload<'_> {
        Upload { name: &self.name, bytes: &self.bytes }
    }
}

fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, max_bytes) = (Vec::new(), MAX_MEBIBYTES << 20);
    if reader.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(io::Error::other(format!("it is over {MAX_MEBIBYTES} MiB")));
    }
    Ok(bytes)
}
