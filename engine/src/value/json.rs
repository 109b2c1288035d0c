//! Values in JSON. What JSON lacks is an object with one `$` key.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use num_bigint::BigInt;
use serde::ser::{Error as _, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{Dtype, MAX_DEPTH, Tensor, Value, too_deep};
use crate::message;

const TAGS: [&str; 4] = ["$float", "$bytes", "$dict", "$tensor"];

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Int(int) => out.serialize_i64(*int),
            Self::BigInt(int) => {
                int.to_string().parse::<serde_json::Number>().map_err(S::Error::custom)?.serialize(out)
            }
            Self::Float(float) if float.is_finite() => out.serialize_f64(*float),
            Self::Float(_) => tagged(out, "$float", &self.to_string()),
            Self::Str(text) => out.serialize_str(text),
            Self::Bytes(bytes) => tagged(out, "$bytes", &BASE64.encode(bytes)),
            Self::List(items) => items.serialize(out),
            Self::Dict(entries) if is_plain_object(entries) => {
                out.collect_map(entries.iter().map(|(key, value)| (key, value)))
            }
            Self::Dict(entries) => tagged(out, "$dict", entries),
            Self::Tensor(tensor) => {
                let data = BASE64.encode(tensor.data());
                tagged(
                    out,
                    "$tensor",
                    &serde_json::json!({"dtype": tensor.dtype().name(), "shape": tensor.shape(), "data": data}),
                )
            }
        }
    }
}

fn is_plain_object(entries: &[(Value, Value)]) -> bool {
    // serde_json takes an object that starts with its own private key for a number.
    let reserved = |key: &str| (entries.len() == 1 && TAGS.contains(&key)) || key.starts_with("$serde_json::");
    entries.iter().all(|(key, _)| key.as_str().is_some_and(|key| !reserved(key)))
}

fn tagged<S: Serializer>(out: S, tag: &str, content: &impl Serialize) -> Result<S::Ok, S::Error> {
    let mut object = out.serialize_map(Some(1))?;
    object.serialize_entry(tag, content)?;
    object.end()
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        decode(&Json::deserialize(input)?, 0).map_err(serde::de::Error::custom)
    }
}

impl Value {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every value has a JSON form")
    }

    /// Reads one JSON document. The bare `NaN` and `Infinity` that Python writes are accepted.
    pub fn from_json(text: &str) -> Result<Self, String> {
        // A `$dict` takes three levels of JSON, so a value within its own limit can be past serde_json's.
        let at_any_depth = |text: &str| message::decode::<Json>(text.as_bytes());
        let json = serde_json::from_str(text).or_else(|_| at_any_depth(&tag_bare_floats(text)));
        let json = json.map_err(|mended| at_any_depth(text).err().unwrap_or(mended).to_string())?;
        decode(&json, 0)
    }
}

fn tag_bare_floats(text: &str) -> String {
    const BARE: [(&str, &str); 3] = [("NaN", "nan"), ("Infinity", "inf"), ("-Infinity", "-inf")];
    let mut mended = String::with_capacity(text.len());
    let (mut rest, mut quoted, mut escaped) = (text, false, false);
    while let Some(next) = rest.chars().next() {
        if let Some((bare, name)) = BARE.iter().find(|(bare, _)| !quoted && rest.starts_with(bare)) {
            mended.push_str(&format!(r#"{{"$float":"{name}"}}"#));
            rest = &rest[bare.len()..];
            continue;
        }
        quoted ^= next == '"' && !escaped;
        escaped = next == '\\' && !escaped;
        mended.push(next);
        rest = &rest[next.len_utf8()..];
    }
    mended
}

fn decode(json: &Json, depth: usize) -> Result<Value, String> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => Value::from_number(number.as_str()).ok_or_else(|| format!("{number} is no number"))?,
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(|item| decode(item, depth + 1)).collect::<Result<_, _>>()?,
        Json::Object(fields) => match fields.iter().next() {
            Some((tag, content)) if fields.len() == 1 && TAGS.contains(&tag.as_str()) => {
                decode_tagged(tag, content, depth).map_err(|why| format!("in {tag}: {why}"))?
            }
            _ => {
                let entries = fields.iter().map(|(key, value)| Ok((key.as_str().into(), decode(value, depth + 1)?)));
                Value::Dict(entries.collect::<Result<_, String>>()?)
            }
        },
    })
}

impl Value {
    /// An integer if `digits` spells one, else a float.
    pub(crate) fn from_number(digits: &str) -> Option<Self> {
        if let Ok(int) = digits.parse() {
            Some(Self::Int(int))
        } else if !digits.is_empty() && digits.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit())
        {
            let size = natural(digits.strip_prefix(['-', '+']).unwrap_or(digits))?;
            Some(if digits.starts_with('-') { -size } else { size }.into())
        } else {
            digits.parse().ok().map(Self::Float)
        }
    }
}

/// Read by halves, as the library's own time grows with the square of the length.
fn natural(digits: &str) -> Option<BigInt> {
    const SHORT: usize = 4_096;
    if digits.len() <= SHORT {
        return digits.parse().ok().filter(|_| !digits.starts_with(['-', '+']));
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    Some(natural(high)? * BigInt::from(10).pow(low.len().try_into().ok()?) + natural(low)?)
}

fn decode_tagged(tag: &str, content: &Json, depth: usize) -> Result<Value, String> {
    match tag {
        "$float" => content
            .as_str()
            .and_then(|name| name.parse().ok())
            .map(Value::Float)
            .ok_or_else(|| r#"expected "nan", "inf" or "-inf""#.into()),
        "$bytes" => Ok(Value::Bytes(decode_base64(content)?.into())),
        "$dict" => decode_pairs(content, depth),
        _ => {
            let dtype = Dtype::named(content["dtype"].as_str().ok_or("expected a `dtype`")?)?;
            let shape = Vec::deserialize(&content["shape"]).map_err(|_| "expected a `shape`, as a list of lengths")?;
            let data = match &content["data"] {
                numbers @ Json::Array(_) => Tensor::from_nested(dtype, &decode(numbers, depth)?)?.data().to_vec(),
                text => decode_base64(text)?,
            };
            Ok(Tensor::new(dtype, shape, data)?.into())
        }
    }
}

fn decode_base64(content: &Json) -> Result<Vec<u8>, String> {
    content.as_str().and_then(|text| BASE64.decode(text).ok()).ok_or_else(|| "expected Base64 text".into())
}

fn decode_pairs(content: &Json, depth: usize) -> Result<Value, String> {
    const SHAPE: &str = "expected a list of [key, value] pairs";
    let mut seen = HashSet::new();
    let entries = content.as_array().ok_or(SHAPE)?.iter().map(|pair| {
        let Some([key, value]) = pair.as_array().map(Vec::as_slice) else {
            return Err(SHAPE.to_owned());
        };
        let key = decode(key, depth + 1)?;
        if !key.is_key() {
            return Err(format!("the key {} is neither a string nor an integer", key.preview(40)));
        }
        if !seen.insert(key.to_string()) {
            return Err(format!("the key {} stands twice", key.preview(40)));
        }
        Ok((key, decode(value, depth + 1)?))
    });
    Ok(Value::Dict(entries.collect::<Result<_, _>>()?))
}
