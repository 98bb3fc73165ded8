//! Saves and loads frames, and downsamples them as they age.
//!
//! A cluster's frames never overlap, and each downsampling step is one transaction that replaces
//! some frames by their sum. Records are stored in sorted chunks, so that a query about one queue
//! reads one chunk of each frame.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Frame, FrameHeader, RecordKey, RecordKind, codec};
use crate::{Store, StoreError};

pub(super) const MINUTE: u64 = 60;
pub(super) const HOUR: u64 = 60 * MINUTE;
pub(super) const DAY: u64 = 24 * HOUR;

/// In seconds: a frame's width, the age at which such frames are merged, and the merged width.
const DOWNSAMPLING: [(u64, u64, u64); 5] = [
    (MINUTE, 90 * MINUTE, 5 * MINUTE),
    (5 * MINUTE, 7 * HOUR, 15 * MINUTE),
    (15 * MINUTE, 25 * HOUR, HOUR),
    (HOUR, 8 * DAY, 6 * HOUR),
    (6 * HOUR, 32 * DAY, DAY),
];
/// For each cluster; older frames are deleted. It is over 400 days of a server that never stops.
pub(super) const MAX_FRAMES: usize = 900;
const RECORDS_PER_CHUNK: usize = 64;

/// The records of a kind from one key to another, both included.
pub(super) type KeyRange = (RecordKind, RecordKey, RecordKey);

/// The empty frame around `time`, as wide as downsampling has made such a frame by `now`.
pub(super) fn frame_for(time: u64, now: u64) -> Frame {
    let mut merged = DOWNSAMPLING.iter().rev().map(|&(_, age, wider)| (age, wider));
    let is_old = |&(age, wider): &(u64, u64)| time - time % wider + wider + age <= now;
    Frame::around(time, merged.find(is_old).map_or(MINUTE, |(_, wider)| wider))
}

/// The headers of all the frames of `cluster`, oldest first.
pub(super) fn headers(db: &Connection, cluster: &str) -> rusqlite::Result<Vec<FrameHeader>> {
    let sql =
        format!("SELECT {HEADER_COLUMNS} FROM history_frames WHERE cluster = ?1 ORDER BY start");
    db.prepare(&sql)?.query_map([cluster], header)?.collect()
}

const HEADER_COLUMNS: &str = "start, width, first, last, seconds, contents";

fn header(row: &Row) -> rusqlite::Result<FrameHeader> {
    let time = |column: usize| row.get::<_, i64>(column).map(i64::unsigned_abs);
    Ok(FrameHeader {
        start: time(0)?,
        width: time(1)?,
        from: time(2)?,
        to: time(3)?,
        seconds: time(4)?,
        // With no resources listed, a frame reads as a gap.
        contents: serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default(),
    })
}

/// Loads a frame with only the records in `key_ranges`. A damaged chunk marks its kind as
/// `folded`, so its records read as dropped and not as idle.
pub(super) fn load(
    db: &Connection,
    cluster: &str,
    header: FrameHeader,
    key_ranges: &[KeyRange],
) -> rusqlite::Result<Frame> {
    let mut frame = Frame { header, ..Frame::default() };
    let mut chunks = db.prepare(
        "SELECT last, body FROM history_lines
         WHERE cluster = ?1 AND start = ?2 AND section = ?3 AND last >= ?4 ORDER BY last",
    )?;
    for (kind, first, last) in key_ranges {
        let start = frame.header.start.cast_signed();
        let mut rows = chunks.query(params![cluster, start, *kind as u8, first.0])?;
        let (records, contents) =
            (frame.by_kind.entry(*kind).or_default(), &mut frame.header.contents);
        while let Some(row) = rows.next()? {
            let body: Vec<u8> = row.get(1)?;
            let mut bytes = body.as_slice();
            while !bytes.is_empty() {
                let Some((key, record)) = codec::read(&mut bytes, &contents.resources) else {
                    contents.folded.insert(*kind);
                    break;
                };
                if (first..=last).contains(&&key) {
                    records.insert(key, record);
                }
            }
            if row.get::<_, String>(0)? >= last.0 {
                break;
            }
        }
    }
    Ok(frame)
}

fn load_whole(db: &Connection, cluster: &str, header: FrameHeader) -> rusqlite::Result<Frame> {
    // Every key starts with a digit.
    let all = RecordKind::ALL.map(|kind| (kind, RecordKey("0".into()), RecordKey("~".into())));
    load(db, cluster, header, &all)
}

/// Saves `frame`. After a restart a saved frame may already cover its interval; the two are then
/// merged. If their observed times overlap, the clock was set back, and `frame` is dropped.
pub(super) fn save_frame(store: &Store, cluster: &str, frame: Frame) -> Result<(), StoreError> {
    let covering = store.read(|db| {
        let sql = format!(
            "SELECT {HEADER_COLUMNS} FROM history_frames
             WHERE cluster = ?1 AND start <= ?2 ORDER BY start DESC LIMIT 1"
        );
        let before = db.query_row(&sql, params![cluster, frame.header.start.cast_signed()], header);
        let covering =
            before.optional()?.filter(|earlier| earlier.start + earlier.width > frame.header.start);
        covering.map(|header| load_whole(db, cluster, header)).transpose()
    })?;
    match covering {
        None => replace(store, cluster, frame),
        Some(covering) if covering.header.to > frame.header.from => Ok(()),
        Some(mut covering) => {
            covering.merge(&frame);
            replace(store, cluster, covering)
        }
    }
}

/// Merges the frames that are old enough at `now`, and deletes those past [`MAX_FRAMES`].
pub(super) fn downsample(store: &Store, cluster: &str, now: u64) -> Result<(), StoreError> {
    let mut kept = store.read(|db| headers(db, cluster))?;
    for (width, age, wider) in DOWNSAMPLING {
        let mut downsampled = Vec::new();
        for run in kept.chunk_by(|left, right| left.start / wider == right.start / wider) {
            let mut joined = Frame::around(run[0].start, wider);
            let is_old = (joined.header.start + wider).saturating_add(age) <= now;
            if !is_old || run.iter().any(|header| header.width > width) {
                downsampled.extend_from_slice(run);
                continue;
            }
            for header in run {
                joined.merge(&store.read(|db| load_whole(db, cluster, header.clone()))?);
            }
            joined.drop_over_limit();
            downsampled.push(joined.header.clone());
            replace(store, cluster, joined)?;
        }
        kept = downsampled;
    }
    match kept.len().saturating_sub(MAX_FRAMES) {
        0 => Ok(()),
        excess => store.write(|db| delete(db, cluster, 0, kept[excess].start)),
    }
}

/// Saves `frame` in place of all the frames within its interval.
fn replace(store: &Store, cluster: &str, mut frame: Frame) -> Result<(), StoreError> {
    frame.drop_over_limit();
    let FrameHeader { start, width, from, to, seconds, ref contents } = frame.header;
    // Encode before the transaction, since the scheduler's own writes wait for it.
    let mut chunks = Vec::new();
    for (&kind, records) in &frame.by_kind {
        for chunk in records.iter().collect::<Vec<_>>().chunks(RECORDS_PER_CHUNK) {
            let mut body = Vec::new();
            for (key, record) in chunk {
                codec::write(&mut body, key, record, &contents.resources);
            }
            chunks.extend(chunk.last().map(|&(last, _)| (kind, last, body)));
        }
    }
    let contents = serde_json::to_string(contents).unwrap_or_default();
    store.write(|db| {
        delete(db, cluster, start, start + width)?;
        let [start, width, from, to, seconds] =
            [start, width, from, to, seconds].map(u64::cast_signed);
        db.execute(
            &format!("INSERT INTO history_frames (cluster, {HEADER_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"),
            params![cluster, start, width, from, to, seconds, contents],
        )?;
        let mut insert = db.prepare(
            "INSERT INTO history_lines (cluster, start, section, last, body) VALUES (?, ?, ?, ?, ?)",
        )?;
        chunks.iter().try_for_each(|(kind, last, body)| {
            insert.execute(params![cluster, start, *kind as u8, last.0, body]).map(drop)
        })
    })
}

fn delete(db: &Connection, cluster: &str, from: u64, to: u64) -> rusqlite::Result<()> {
    ["history_frames", "history_lines"].into_iter().try_for_each(|table| {
        let sql = format!("DELETE FROM {table} WHERE cluster = ?1 AND start >= ?2 AND start < ?3");
        db.execute(&sql, params![cluster, from.cast_signed(), to.cast_signed()]).map(drop)
    })
}
