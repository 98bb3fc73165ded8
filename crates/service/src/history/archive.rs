//! Frames in the store, and their thinning with age.
//!
//! Invariant: the frames of a cluster never overlap, and each step of thinning is one transaction
//! that replaces some frames by their sum. Lines are stored in sorted runs, so that a question
//! about one queue reads one run of each frame.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::codec;
use super::frame::{Frame, Head, Key, Section};
use crate::{Store, StoreError};

pub(super) const MINUTE: u64 = 60;
pub(super) const HOUR: u64 = 60 * MINUTE;
pub(super) const DAY: u64 = 24 * HOUR;

/// Frames of a width, the age past which they are joined, and the width of what they then make.
const THINNING: [(u64, u64, u64); 5] = [
    (MINUTE, 90 * MINUTE, 5 * MINUTE),
    (5 * MINUTE, 7 * HOUR, 15 * MINUTE),
    (15 * MINUTE, 25 * HOUR, HOUR),
    (HOUR, 8 * DAY, 6 * HOUR),
    (6 * HOUR, 32 * DAY, DAY),
];
/// Of each cluster. That is over 400 days of a server that never stops; older ones are deleted.
pub(super) const MOST_FRAMES: usize = 900;
const LINES_PER_RUN: usize = 64;

/// The lines of a section from one key to another, both included.
pub(super) type Span = (Section, Key, Key);

/// The heads of all the frames of `cluster`, oldest first.
pub(super) fn heads(db: &Connection, cluster: &str) -> rusqlite::Result<Vec<Head>> {
    let sql = format!("SELECT {HEAD} FROM history_frames WHERE cluster = ?1 ORDER BY start");
    db.prepare(&sql)?.query_map([cluster], head)?.collect()
}

const HEAD: &str = "start, width, first, last, seconds, contents";

fn head(row: &Row) -> rusqlite::Result<Head> {
    let time = |column: usize| row.get::<_, i64>(column).map(i64::unsigned_abs);
    Ok(Head {
        start: time(0)?,
        width: time(1)?,
        from: time(2)?,
        to: time(3)?,
        seconds: time(4)?,
        // With no resources listed, a frame reads as a gap.
        contents: serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default(),
    })
}

/// The frame of `head`, with the lines in `spans`. A run that is damaged counts as folded.
pub(super) fn load(
    db: &Connection,
    cluster: &str,
    head: Head,
    spans: &[Span],
) -> rusqlite::Result<Frame> {
    let mut frame = Frame { head, ..Frame::default() };
    let mut runs = db.prepare(
        "SELECT last, body FROM history_lines
         WHERE cluster = ?1 AND start = ?2 AND section = ?3 AND last >= ?4 ORDER BY last",
    )?;
    for (section, first, last) in spans {
        let start = frame.head.start.cast_signed();
        let mut rows = runs.query(params![cluster, start, *section as u8, first.0])?;
        let (lines, contents) =
            (frame.sections.entry(*section).or_default(), &mut frame.head.contents);
        while let Some(row) = rows.next()? {
            let body: Vec<u8> = row.get(1)?;
            let mut bytes = body.as_slice();
            while !bytes.is_empty() {
                let Some((key, line)) = codec::read(&mut bytes, &contents.resources) else {
                    contents.folded.insert(*section);
                    break;
                };
                if (first..=last).contains(&&key) {
                    lines.insert(key, line);
                }
            }
            if row.get::<_, String>(0)? >= last.0 {
                break;
            }
        }
    }
    Ok(frame)
}

fn load_whole(db: &Connection, cluster: &str, head: Head) -> rusqlite::Result<Frame> {
    // Every key starts with a digit.
    let all = Section::ALL.map(|section| (section, Key("0".into()), Key("~".into())));
    load(db, cluster, head, &all)
}

/// Keeps `frame`. After a restart a kept one may hold its time already, and then takes it in,
/// unless the clock has been set back: no second is counted twice.
pub(super) fn keep(store: &Store, cluster: &str, frame: Frame) -> Result<(), StoreError> {
    let holder = store.read(|db| {
        let sql = format!(
            "SELECT {HEAD} FROM history_frames
             WHERE cluster = ?1 AND start <= ?2 ORDER BY start DESC LIMIT 1"
        );
        let before = db.query_row(&sql, params![cluster, frame.head.start.cast_signed()], head);
        let holder = before.optional()?.filter(|it| it.start + it.width > frame.head.start);
        holder.map(|head| load_whole(db, cluster, head)).transpose()
    })?;
    match holder {
        None => replace(store, cluster, frame),
        Some(holder) if holder.head.to > frame.head.from => Ok(()),
        Some(mut holder) => {
            holder.join(&frame);
            replace(store, cluster, holder)
        }
    }
}

/// Joins the frames that have grown old by `now`, and deletes those past [`MOST_FRAMES`].
pub(super) fn thin(store: &Store, cluster: &str, now: u64) -> Result<(), StoreError> {
    let mut kept = store.read(|db| heads(db, cluster))?;
    for (width, age, wider) in THINNING {
        let mut thinned = Vec::new();
        for run in kept.chunk_by(|left, right| left.start / wider == right.start / wider) {
            let mut joined = Frame::around(run[0].start, wider);
            let is_old = (joined.head.start + wider).saturating_add(age) <= now;
            if !is_old || run.iter().any(|head| head.width > width) {
                thinned.extend_from_slice(run);
                continue;
            }
            for head in run {
                joined.join(&store.read(|db| load_whole(db, cluster, head.clone()))?);
            }
            joined.fold();
            thinned.push(joined.head.clone());
            replace(store, cluster, joined)?;
        }
        kept = thinned;
    }
    match kept.len().checked_sub(MOST_FRAMES).filter(|&excess| excess > 0) {
        Some(excess) => store.write(|db| delete(db, cluster, 0, kept[excess].start)),
        None => Ok(()),
    }
}

/// Puts `frame` in place of all that lie within it.
fn replace(store: &Store, cluster: &str, mut frame: Frame) -> Result<(), StoreError> {
    frame.fold();
    let Head { start, width, from, to, seconds, ref contents } = frame.head;
    // Encoded first, since the scheduler's own writes wait for this one.
    let mut runs = Vec::new();
    for (&section, lines) in &frame.sections {
        for run in lines.iter().collect::<Vec<_>>().chunks(LINES_PER_RUN) {
            let mut body = Vec::new();
            for (key, line) in run {
                codec::write(&mut body, key, line, &contents.resources);
            }
            runs.extend(run.last().map(|&(last, _)| (section, last, body)));
        }
    }
    let contents = serde_json::to_string(contents).unwrap_or_default();
    store.write(|db| {
        delete(db, cluster, start, start + width)?;
        let [start, width, from, to, seconds] =
            [start, width, from, to, seconds].map(u64::cast_signed);
        db.execute(
            &format!("INSERT INTO history_frames (cluster, {HEAD}) VALUES (?, ?, ?, ?, ?, ?, ?)"),
            params![cluster, start, width, from, to, seconds, contents],
        )?;
        let mut insert = db.prepare(
            "INSERT INTO history_lines (cluster, start, section, last, body) VALUES (?, ?, ?, ?, ?)",
        )?;
        runs.iter().try_for_each(|(section, last, body)| {
            insert.execute(params![cluster, start, *section as u8, last.0, body]).map(drop)
        })
    })
}

fn delete(db: &Connection, cluster: &str, from: u64, to: u64) -> rusqlite::Result<()> {
    ["history_frames", "history_lines"].into_iter().try_for_each(|table| {
        let sql = format!("DELETE FROM {table} WHERE cluster = ?1 AND start >= ?2 AND start < ?3");
        db.execute(&sql, params![cluster, from.cast_signed(), to.cast_signed()]).map(drop)
    })
}
