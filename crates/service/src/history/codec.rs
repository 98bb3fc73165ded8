//! Lines as the store holds them. It is a part of the store's format, so it never changes.
//!
//! Every number is in LEB128. A line is the length of its key, the key, its seconds and the count
//! of its cells. A cell is the place of its resource in the frame's list, then `used`, `peak`,
//! `allotted`, and `max` plus one, where 0 is unlimited.

use allot_model::ResourceName;

use super::frame::Key;
use super::line::{Cell, Line};

pub(super) fn write(out: &mut Vec<u8>, key: &Key, line: &Line, resources: &[ResourceName]) {
    let cells = line.cells.iter().filter_map(|(name, cell)| {
        Some((resources.iter().position(|listed| listed == name)?, cell))
    });
    put(out, key.0.len() as u128);
    out.extend(key.0.as_bytes());
    put(out, line.seconds.into());
    put(out, cells.clone().count() as u128);
    for (place, cell) in cells {
        let max = cell.max.map_or(0, |max| max.saturating_add(1));
        for number in [place as u128, cell.used, cell.peak, cell.allotted, max] {
            put(out, number);
        }
    }
}

/// Takes one line off the front of `bytes`; `None` if they are damaged.
pub(super) fn read(bytes: &mut &[u8], resources: &[ResourceName]) -> Option<(Key, Line)> {
    let length = usize::try_from(take(bytes)?).ok()?;
    let key = Key(str::from_utf8(bytes.split_off(..length)?).ok()?.into());
    let mut line = Line { seconds: take(bytes)?.try_into().ok()?, cells: Vec::new() };
    for _ in 0..take(bytes)? {
        let name = resources.get(usize::try_from(take(bytes)?).ok()?)?;
        let (used, peak, allotted) = (take(bytes)?, take(bytes)?, take(bytes)?);
        let max = take(bytes)?.checked_sub(1);
        line.cells.push((name.clone(), Cell { used, peak, allotted, max }));
    }
    Some((key, line))
}

fn put(out: &mut Vec<u8>, mut number: u128) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take(bytes: &mut &[u8]) -> Option<u128> {
    let mut number = 0;
    for shift in (0..u128::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_reads_back_equal_and_no_part_of_one_reads_at_all() {
        let resources = [ResourceName::cpu(), ResourceName::gpu()];
        let huge = Cell { used: u128::MAX, peak: 128, allotted: 127, max: None };
        let closed = Cell { max: Some(0), ..Cell::default() };
        let cells = vec![(ResourceName::gpu(), closed), (ResourceName::cpu(), huge)];
        let (key, line) = (Key::named("zone", "é"), Line { seconds: 60, cells });
        let mut bytes = Vec::new();
        write(&mut bytes, &key, &line, &resources);

        assert!(bytes.starts_with(b"\x094:zone=\xc3\xa9\x3c\x02\x01\x00\x00\x00\x01"));
        assert_eq!(read(&mut bytes.as_slice(), &resources), Some((key, line)));
        assert!((0..bytes.len()).all(|end| read(&mut &bytes[..end], &resources).is_none()));
    }
}
