//! The one encoding of everything that passes between our own processes, or into the store.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("our messages have string or integer keys only")
}

/// Values nest up to their own limit, which in JSON can be past serde_json's default.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, serde_json::Error> {
    const MAX_NESTING: usize = 4 * crate::value::MAX_DEPTH;
    if nesting(bytes) > MAX_NESTING {
        return Err(serde::de::Error::custom(crate::value::too_deep()));
    }
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let message = T::deserialize(&mut reader)?;
    reader.end()?;
    Ok(message)
}

fn nesting(mut json: &[u8]) -> usize {
    let (mut depth, mut deepest) = (0usize, 0);
    while let Some(byte) = json.split_off_first() {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => json = after_string(json),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Most bytes of a large message lie in a few strings, so these are not read byte by byte.
fn after_string(mut json: &[u8]) -> &[u8] {
    loop {
        match memchr::memchr2(b'"', b'\\', json) {
            Some(at) if json[at] == b'"' => return &json[at + 1..],
            escape => json = escape.and_then(|at| json.get(at + 2..)).unwrap_or_default(),
        }
        if json.is_empty() {
            return json;
        }
    }
}
