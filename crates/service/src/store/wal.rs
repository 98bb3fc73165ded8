//! Checks on the write-ahead log (WAL) that SQLite does not make.
//!
//! SQLite takes any bad frame for the end of the WAL, since a crash can tear the last transaction,
//! and so silently drops all later commits. It also applies a WAL to whichever database lies beside
//! it. The layout is in section 4 of SQLite's file format.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::Corruption;

const HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
/// With 1 in its last bit, the checksums read big-endian words.
const MAGIC: u32 = 0x377f_0682;
/// The offset of the header bytes that give a database's journal mode, and their value without WAL.
const MODE: (u64, [u8; 2]) = (18, [1, 1]);

pub(super) fn path_of(file: &Path) -> PathBuf {
    file.with_extension("db-wal")
}

/// Marks a copy as not in WAL mode, so that a WAL left by the store that it replaces is noticed.
pub(super) fn mark_as_backup(mut copy: &File) -> io::Result<()> {
    copy.seek(SeekFrom::Start(MODE.0))?;
    copy.write_all(&MODE.1)
}

/// Whether the database `file` is a copy that no server has written to. Nothing may have it open,
/// since closing a file gives up all of a process's locks on it.
pub(super) fn is_backup(file: &Path) -> io::Result<bool> {
    let (mut database, mut mode) = (File::open(file)?, [0; 2]);
    database.seek(SeekFrom::Start(MODE.0))?;
    Ok(fill(&mut database, &mut mode)? && mode == MODE.1)
}

/// Why the WAL of the database `file` must not be used, if it must not. Nothing may have it open.
pub(super) fn damage(file: &Path) -> io::Result<Option<Corruption>> {
    if file.metadata()?.len() == 0 {
        return Ok(Some(Corruption::WalWithEmptyDatabase));
    }
    if is_backup(file)? {
        return Ok(Some(Corruption::WalOfAnotherStore));
    }
    let is_sound = is_sound(BufReader::new(File::open(path_of(file))?))?;
    Ok((!is_sound).then_some(Corruption::DamagedWal))
}

/// False if a complete transaction follows a bad frame. No crash leaves that, since a transaction
/// starts only once all earlier ones are on the disk.
fn is_sound(mut log: impl Read) -> io::Result<bool> {
    let mut header = [0; HEADER];
    if !fill(&mut log, &mut header)? {
        return Ok(true);
    }
    let (is_big_endian, page) = (word(&header, 0) & 1 == 1, word(&header, 8) as usize);
    let add = |sum, bytes: &[u8]| checksum(sum, bytes, is_big_endian);
    let mut sum = (word(&header, 24), word(&header, 28));
    if word(&header, 0) & !1 != MAGIC || page > 1 << 16 || add((0, 0), &header[..24]) != sum {
        // The header is synced before any frame, so a bad one is harmless only if none follows.
        return Ok(!fill(&mut log, &mut [0])?);
    }

    let mut frame = vec![0; FRAME_HEADER + page];
    let (mut has_damage, mut is_whole_after_damage) = (false, false);
    while fill(&mut log, &mut frame)? {
        // Frames with other salts are left over from before the WAL was last reset.
        let is_current = frame[8..16] == header[16..24];
        let stored = (word(&frame, 16), word(&frame, 20));
        let is_intact = is_current && add(add(sum, &frame[..8]), &frame[FRAME_HEADER..]) == stored;
        has_damage |= !is_intact;
        sum = stored;
        is_whole_after_damage &= is_intact;
        if is_current && word(&frame, 4) > 0 {
            if is_whole_after_damage {
                return Ok(false);
            }
            // This frame ends a transaction, so the next starts one.
            is_whole_after_damage = has_damage;
        }
    }
    Ok(true)
}

/// Fills `buffer`; false if the file ends first.
fn fill(file: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
    match file.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    bytes[at..].first_chunk().copied().map_or(0, u32::from_be_bytes)
}

fn checksum((mut first, mut second): (u32, u32), bytes: &[u8], is_big_endian: bool) -> (u32, u32) {
    let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    for &[a, b, c, d, e, f, g, h] in bytes.as_chunks().0 {
        first = first.wrapping_add(read([a, b, c, d])).wrapping_add(second);
        second = second.wrapping_add(read([e, f, g, h])).wrapping_add(first);
    }
    (first, second)
}
