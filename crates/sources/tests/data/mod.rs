//! Other people's published files, which are not in this repository.

use std::io::Write;
use std::path::{Path, PathBuf};

/// `file` in the folder that `ALLOT_TEST_DATA` names. If it is absent, says that the test skipped.
pub fn published(file: &str) -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    let path = std::env::var_os("ALLOT_TEST_DATA").map_or_else(beside, PathBuf::from).join(file);
    if !path.exists() {
        #[expect(clippy::explicit_write, reason = "the test harness would hide `eprintln!`")]
        writeln!(std::io::stderr(), "skipped: ALLOT_TEST_DATA has no {file}").unwrap();
    }
    path.exists().then_some(path)
}
