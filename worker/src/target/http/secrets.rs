//! The secrets that a campaign's requests carry, and how they are taken out of whatever comes back.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use morphgrid_engine::campaign::{Campaign, TargetKind};
use morphgrid_engine::problem::Problem;
use morphgrid_engine::value::Value;
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::containment::variables::SECRET_PREFIX;

const MOST_BYTES: usize = 8 << 10;
const MOST_PATTERN_BYTES: usize = 256 << 20;
/// Shorter Base64 would turn up by chance.
const LEAST_BASE64_BYTES: usize = 6;

pub(crate) struct Secrets {
    /// By name, the longest value first, since one may hold another.
    named: Vec<(String, String)>,
    /// With a group for each. None if there are none.
    spellings: Option<Regex>,
}

impl Secrets {
    /// Those of the worker's that the campaign names.
    pub(crate) fn of(campaign: &Campaign, offered: &BTreeMap<String, String>) -> Result<Self, Problem> {
        let services =
            campaign.targets().filter_map(|it| if let TargetKind::Http(spec) = &it.kind { Some(spec) } else { None });
        let mut named = BTreeMap::new();
        for name in services.flat_map(|service| service.secrets()) {
            let variable = format!("{SECRET_PREFIX}{}", name.value);
            let value = offered.get(&name.value).filter(|value| !value.is_empty()).ok_or_else(|| {
                let problem = name.place.problem(format!("the secret {} is not set", name.value));
                problem.help(format!(
                    "set {variable} in the environment of each worker, or of this command if it runs the target"
                ))
            })?;
            if value.len() > MOST_BYTES {
                return Err(name.place.problem(format!("{variable} is longer than the limit of {MOST_BYTES} bytes")));
            }
            named.insert(name.value.clone(), value.clone());
        }
        Ok(Self::new(named.into_iter().collect()))
    }

    pub(super) fn new(mut named: Vec<(String, String)>) -> Self {
        named.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let pattern = Vec::from_iter(named.iter().map(|(_, value)| format!("({})", spellings_of(value)))).join("|");
        // The library's error would quote the pattern.
        let compile = || RegexBuilder::new(&pattern).unicode(false).size_limit(MOST_PATTERN_BYTES).build().ok();
        Self { spellings: (!named.is_empty()).then(|| compile().expect("the secrets make a pattern")), named }
    }

    pub(super) fn value(&self, name: &str) -> &str {
        self.named.iter().find(|(own, _)| own == name).map(|(_, value)| value).expect("it has all that are named")
    }

    fn redact_bytes<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        let placeholder = |found: &Captures<'_>| {
            let named = found.iter().skip(1).zip(&self.named).find(|(group, _)| group.is_some());
            format!("{{secret.{}}}", named.map_or("", |(_, (name, _))| name))
        };
        self.spellings.as_ref().map_or(bytes.into(), |spellings| spellings.replace_all(bytes, placeholder))
    }

    pub(super) fn redact_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_bytes(text.as_bytes())).into_owned()
    }

    pub(super) fn redact(&self, value: &Value) -> Value {
        match value {
            _ if self.named.is_empty() => value.clone(),
            Value::Null | Value::Bool(_) | Value::Tensor(_) => value.clone(),
            Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
                let digits = value.to_json();
                let redacted = self.redact_text(&digits);
                if redacted == digits { value.clone() } else { redacted.as_str().into() }
            }
            Value::Str(text) => self.redact_text(text).as_str().into(),
            Value::Bytes(bytes) => Value::Bytes(self.redact_bytes(bytes).into()),
            Value::List(items) => items.iter().map(|item| self.redact(item)).collect(),
            Value::Dict(entries) => {
                // Two spellings of one secret would become one key.
                let (entries, mut keys) =
                    (entries.iter().map(|(key, it)| (self.redact(key), self.redact(it))), HashSet::new());
                Value::Dict(entries.filter(|(key, _)| keys.insert(key.to_json())).collect())
            }
        }
    }
}

/// Services differ in which characters they escape, so each may be spelt in any way.
fn spellings_of(secret: &str) -> String {
    let escaped: String = secret.chars().map(|character| format!("(?:{})", escapes_of(character).join("|"))).collect();
    let in_base64 = base64_cores(secret).into_iter().map(|core| regex::escape(&core));
    Vec::from_iter([escaped].into_iter().chain(in_base64)).join("|")
}

/// As in a URL, even within another; in HTML; in JSON, even within other JSON; and plain, last since `%` and `&` begin others.
fn escapes_of(character: char) -> Vec<String> {
    let (text, code) = (character.to_string(), u32::from(character));
    let each_byte = |spelling: fn(u8) -> String| text.bytes().map(spelling).collect::<String>();
    let named = match character {
        ' ' => Some(r"\+|%2[Bb]"),
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '"' => Some(r#"&quot;|\\+""#),
        '\'' => Some(r"&apos;|\\+'"),
        '/' => Some(r"\\+/"),
        '\\' => Some(r"\\+"),
        '\u{8}' => Some(r"\\+b"),
        '\u{c}' => Some(r"\\+f"),
        '\n' => Some(r"\\+n"),
        '\r' => Some(r"\\+r"),
        '\t' => Some(r"\\+t"),
        _ => None,
    };
    let mut escapes = Vec::from_iter(named.map(str::to_owned));
    // No encoder in use escapes a letter or a digit, and leaving that out lets the search skip ahead.
    if !character.is_ascii_alphanumeric() {
        escapes.push(each_byte(|byte| format!("%(?:25)*(?i:{byte:02x})")));
        escapes.push(format!("&#0*{code};|(?i:&#x0*{code:x};)"));
        escapes.push(text.encode_utf16().map(|unit| format!(r"\\+u(?i:{unit:04x})")).collect());
    }
    // Many servers read a header's bytes as Latin-1, and so send back a character for each.
    if !character.is_ascii() {
        let misread = |byte: u8| {
            let [first, second] = [0xc0 | byte >> 6, 0x80 | byte & 0x3f];
            format!(r"(?:\x{first:02x}\x{second:02x}|\\+u00(?i:{byte:02x}))")
        };
        escapes.push(each_byte(misread));
    }
    escapes.push(each_byte(|byte| format!(r"\x{byte:02x}")));
    escapes
}

/// The letters that depend on the secret alone, for each of the three places where it can begin in a longer text.
fn base64_cores(secret: &str) -> Vec<String> {
    let mut cores = Vec::new();
    for lead in (0..3usize).filter(|_| secret.len() >= LEAST_BASE64_BYTES) {
        let bytes = [&[0; 2][..lead], secret.as_bytes()].concat();
        let own = (lead * 8).div_ceil(6)..bytes.len() * 8 / 6;
        cores
            .extend([STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|alphabet| alphabet.encode(&bytes)[own.clone()].to_owned()));
    }
    cores.dedup();
    cores
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(named: &[(&str, &str)]) -> Secrets {
        Secrets::new(named.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn a_secret_is_known_in_each_usual_encoding() {
        let secrets = secrets(&[("PART", "k3y"), ("KEY", "k3y/é \"&😀%")]);
        for spelling in [
            "k3y/é \"&😀%",
            "k3y%2F%C3%A9%20%22%26%F0%9F%98%80%25",
            "k3y/%c3%a9+%22%26%f0%9f%98%80%25",
            "k3y%252F%25C3%25A9%2B%2522%2526%25F0%259F%2598%2580%2525",
            r#"k3y\/\u00e9 \"\u0026\ud83d\uDE00%"#,
            r#"k3y/\\u00e9 \\\"&😀%"#,
            r#"k3y/Ã© "&\u00f0\u009f\u0098\u0080%"#,
            "k3y&#x2F;&#233; &quot;&amp;&#x1f600;%",
        ] {
            assert_eq!(secrets.redact_text(&format!("({spelling}) k3y k3")), "({secret.KEY}) {secret.PART} k3");
        }
        for before in ["", "a:", "user:me", "me:"] {
            let redacted = secrets.redact_text(&STANDARD_NO_PAD.encode(format!("{before}{}!", secrets.value("KEY"))));
            assert!(redacted.contains("{secret.KEY}") && redacted.len() <= 25, "{redacted}");
        }
    }

    #[test]
    fn keys_numbers_and_bytes_lose_it_too() {
        let given = Value::from_json(r#"{"4711": [47110, 12, {"$bytes": "NDcxMQ=="}, null]}"#).unwrap();
        let bytes = Value::Bytes((*b"{secret.PIN}").into());
        let items = Value::from_iter(["{secret.PIN}0".into(), Value::Int(12), bytes, Value::Null]);
        assert_eq!(secrets(&[("PIN", "4711")]).redact(&given), Value::record([("{secret.PIN}", items)]));
    }

    #[test]
    fn the_longest_secret_makes_a_pattern() {
        let secret = "aB3/".repeat(MOST_BYTES / 4);
        assert!(secrets(&[("LONG", &secret)]).spellings.is_some());
    }
}
