//! The binary encoding of usage records. It is part of the store's format, so it never changes.
//!
//! Every number is in LEB128. A record is the length of its key, the key, its seconds and its
//! number of resources. Each resource is its index in the frame's list, then `used`, `peak`,
//! `allotted`, and `max` plus one, where 0 is unlimited.

use allot_model::ResourceName;

use super::{RecordKey, ResourceUsage, UsageRecord};

pub(super) fn write(
    out: &mut Vec<u8>,
    key: &RecordKey,
    record: &UsageRecord,
    resources: &[ResourceName],
) {
    let by_resource = record.by_resource.iter().filter_map(|(name, usage)| {
        Some((resources.iter().position(|listed| listed == name)?, usage))
    });
    put(out, key.0.len() as u128);
    out.extend(key.0.as_bytes());
    put(out, record.seconds.into());
    put(out, by_resource.clone().count() as u128);
    for (place, usage) in by_resource {
        let max = usage.max.map_or(0, |max| max.saturating_add(1));
        for number in [place as u128, usage.used, usage.peak, usage.allotted, max] {
            put(out, number);
        }
    }
}

/// Takes one record off the front of `bytes`; `None` if they are damaged.
pub(super) fn read(
    bytes: &mut &[u8],
    resources: &[ResourceName],
) -> Option<(RecordKey, UsageRecord)> {
    let length = usize::try_from(take(bytes)?).ok()?;
    let key = RecordKey(str::from_utf8(bytes.split_off(..length)?).ok()?.into());
    let mut record =
        UsageRecord { seconds: take(bytes)?.try_into().ok()?, by_resource: Vec::new() };
    for _ in 0..take(bytes)? {
        let name = resources.get(usize::try_from(take(bytes)?).ok()?)?;
        let (used, peak, allotted) = (take(bytes)?, take(bytes)?, take(bytes)?);
        let max = take(bytes)?.checked_sub(1);
        record.by_resource.push((name.clone(), ResourceUsage { used, peak, allotted, max }));
    }
    Some((key, record))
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
    fn a_record_round_trips_and_a_truncated_one_is_rejected() {
        let resources = [ResourceName::cpu(), ResourceName::gpu()];
        let huge = ResourceUsage { used: u128::MAX, peak: 128, allotted: 127, max: None };
        let closed = ResourceUsage { max: Some(0), ..ResourceUsage::default() };
        let by_resource = vec![(ResourceName::gpu(), closed), (ResourceName::cpu(), huge)];
        let (key, record) =
            (RecordKey::named("zone", "é"), UsageRecord { seconds: 60, by_resource });
        let mut bytes = Vec::new();
        write(&mut bytes, &key, &record, &resources);

        assert!(bytes.starts_with(b"\x094:zone=\xc3\xa9\x3c\x02\x01\x00\x00\x00\x01"));
        assert_eq!(read(&mut bytes.as_slice(), &resources), Some((key, record)));
        assert!((0..bytes.len()).all(|end| read(&mut &bytes[..end], &resources).is_none()));
    }
}
