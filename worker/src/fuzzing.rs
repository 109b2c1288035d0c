//! What `fuzz/` checks of this crate's private decoders. Those that lie deep are compiled here a second time.

#![allow(clippy::duplicate_mod, reason = "a second copy reaches private readers without making them public")]
#![allow(dead_code, reason = "only the decoders of these files are called")]

#[path = "target/encoding.rs"]
mod encoding;
#[path = "runner/reuse/entry.rs"]
mod entry;
#[path = "runner/builds/gcov_json.rs"]
mod gcov_json;
#[path = "target/http/headers.rs"]
mod headers;
#[path = "target/http/secrets.rs"]
mod secrets;

use std::path::Path;

use morphgrid_engine::campaign::Encoding;
use morphgrid_engine::target::Answer;
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::Value;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{DATE, HeaderMap, HeaderValue, LINK, RETRY_AFTER};

use crate::python::marshal;
use crate::target::serve_reply;
use entry::Entry;
use secrets::Secrets;

pub fn tools() -> Vec<Box<dyn Tool>> {
    crate::tools()
}

pub fn marshal(bytes: &[u8]) -> Option<Value> {
    drop(marshal::read_batch(bytes));
    let value = marshal::read(bytes).ok()?;
    assert!(marshal::read(&marshal::write(&value)).unwrap().is_identical(&value));
    Some(value)
}

/// Gives the values that the bytes are as a command's output and as a `serve` target's reply.
pub fn target_output(bytes: &[u8]) -> Vec<Value> {
    let mut values = Vec::new();
    for form in [Encoding::Json, Encoding::Text, Encoding::Lines, Encoding::Bytes] {
        let Ok(value) = encoding::decode(bytes, form) else { continue };
        let written = encoding::encode(&value, form).unwrap();
        match form {
            Encoding::Text | Encoding::Bytes => assert_eq!(written, bytes),
            Encoding::Lines if !bytes.contains(&b'\r') => assert_eq!(encoding::decode(&written, form).unwrap(), value),
            _ => values.push(value),
        }
    }
    if let Ok(Answer::Output(value)) = serve_reply::read(bytes, &["Refused".into()]) {
        values.push(value);
    }
    values
}

/// `body` is sealed here, as no fuzzer could find the hash.
pub fn cache_entry(body: &[u8]) {
    let key = [7; 32];
    assert!(Entry::decode(&key, body).is_none());
    let sealed = [&blake3::keyed_hash(&key, body).as_bytes()[..16], body].concat();
    let Some(entry) = Entry::decode(&key, &sealed) else { return };
    // The longest times do not survive as floats, and no call takes a year.
    if entry.took.as_secs() < 1 << 25 {
        let again = Entry::decode(&key, &entry.encode(&key)).unwrap();
        assert!(again.agrees_with(&entry.reply()));
        assert_eq!((again.reach, again.lingering, again.confirmed), (entry.reach, entry.lingering, entry.confirmed));
    }
}

pub fn gcov(said: &str) {
    let points = gcov_json::read(said, [Path::new("/a"), Path::new("/b")], &["f.c".into(), "g/h.c".into()]);
    assert!(points.keys().all(|&(file, line, _)| points.contains_key(&(file, line, None))));
}

/// The lines are the values of `Link`, `Retry-After` and `Date`.
pub fn http_headers(lines: &[u8]) {
    let values = lines.split(|&byte| byte == b'\n').filter_map(|line| HeaderValue::from_bytes(line).ok());
    let all = HeaderMap::from_iter([LINK, RETRY_AFTER, DATE].into_iter().zip(values));
    headers::retry_after(&all);
    if let Some(next) = headers::next_link(&all) {
        let written = String::from_utf8_lossy(all[LINK].as_bytes());
        assert!(written.contains(&format!("<{next}>")) && written.to_lowercase().contains("next"));
    }
}

/// No spelling of the secret is left, wherever it stands in the text.
pub fn secret(secret: &str, text: &str) {
    const PLACEHOLDER: &str = "{secret.S}";
    let secrets = Secrets::new(vec![("S".into(), secret.into())]);
    let in_url = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let in_json = |text: &str| {
        let quoted = serde_json::to_string(text).unwrap();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let (once_in_url, once_in_json) = (in_url(secret), in_json(secret));
    for spelling in [secret, &once_in_url, &in_url(&once_in_url), &once_in_json, &in_json(&once_in_json)] {
        let redacted = secrets.redact_text(&format!("{text}{spelling}{text}"));
        assert!(redacted.split(PLACEHOLDER).all(|left| !left.contains(spelling)), "{redacted}");
    }
}
