//! Cache entries as a blob: a line that gives the format, and then each key, its value's length, and its value.

use bytes::{Buf, BufMut, Bytes};

use super::Key;
use crate::store::{FORMAT, wall_clock};

fn header() -> String {
    format!("{{\"format\":{FORMAT}}}\n")
}

fn digest_of(blob: &[u8]) -> String {
    blake3::hash(blob).to_hex()[..32].to_owned()
}

/// With its name, which sorts by time and ends in its digest.
pub(super) fn encode<'a>(entries: impl IntoIterator<Item = &'a (Key, Bytes)>) -> (String, Bytes) {
    let mut blob = header().into_bytes();
    for (key, value) in entries {
        blob.put_slice(key);
        blob.put_u32_le(value.len() as u32);
        blob.put_slice(value);
    }
    (format!("{:016x}.{}", wall_clock().as_micros(), digest_of(&blob)), blob.into())
}

/// `None` if it is damaged, or of another format.
pub(super) fn decode(name: &str, blob: &Bytes) -> Option<Vec<(Key, Bytes)>> {
    let mut rest = blob.strip_prefix(header().as_bytes()).filter(|_| name.ends_with(&digest_of(blob)))?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let key = rest.split_off(..size_of::<Key>())?.try_into().ok()?;
        let length = rest.try_get_u32_le().ok()?;
        entries.push((key, blob.slice_ref(rest.split_off(..length as usize)?)));
    }
    Some(entries)
}
