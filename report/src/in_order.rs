//! A list of named things as a JSON object that keeps their order.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<S: Serializer>(named: &[(String, impl Serialize)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(named.iter().map(|(name, thing)| (name, thing)))
}

/// A field of another sort is one that a later version has added, and is passed over.
pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    input: D,
) -> Result<Vec<(String, T)>, D::Error> {
    let fields = serde_json::Map::deserialize(input)?.into_iter();
    Ok(fields.filter_map(|(name, thing)| Some((name, serde_json::from_value(thing).ok()?))).collect())
}
