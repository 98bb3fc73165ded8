//! Other people's published files, which are not in this repository. Tests that need them are
//! ignored unless run with `--include-ignored`.

use std::path::PathBuf;

/// `file` in the folder that `ALLOT_TEST_DATA` names. Fails the test if it is not there.
pub fn published(file: &str) -> PathBuf {
    let folder = std::env::var_os("ALLOT_TEST_DATA").unwrap_or_default();
    assert!(!folder.is_empty(), "set ALLOT_TEST_DATA to the folder of published files");
    let path = PathBuf::from(folder).join(file);
    assert!(path.exists(), "ALLOT_TEST_DATA has no {file}: {} is missing", path.display());
    path
}
