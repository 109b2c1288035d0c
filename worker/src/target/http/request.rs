//! Makes the request for an input, with each value encoded for where it stands.

use std::borrow::Cow;
use std::sync::Arc;

use morphgrid_engine::campaign::http::{Body, HttpSpec, Parameters, Pattern, Piece, Slot};
use morphgrid_engine::problem::Problem;
use morphgrid_engine::value::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use super::{Secrets, field_at};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The limit of the HTTP library.
const MOST_URL_BYTES: usize = 65_534;

#[derive(Clone)]
pub(super) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Vec<u8>>,
}

pub(super) struct Maker {
    spec: HttpSpec,
    origin: Url,
    method: Method,
    header_names: Vec<HeaderName>,
    secrets: Arc<Secrets>,
}

impl Maker {
    /// Refuses what no input could mend.
    pub(super) fn new(spec: &HttpSpec, secrets: Arc<Secrets>) -> Result<Self, Problem> {
        let origin = Url::parse(&spec.origin.value);
        let origin = origin.map_err(|why| spec.origin.place.problem(format!("`url` cannot be read: {why}")))?;
        let mut header_names = Vec::new();
        for (name, value) in &spec.headers {
            let refusal = |why: &str| name.place.problem(format!("`{}` {why}", name.value));
            header_names.push(name.value.parse().map_err(|_| refusal("cannot be the name of a header"))?);
            for piece in value.pieces() {
                let (text, holder) = match piece {
                    Piece::Text(text) => (text.as_str(), "its value".into()),
                    Piece::Slot(Slot::Secret(name)) => {
                        (secrets.value(&name.value), format!("the secret {}", name.value))
                    }
                    Piece::Slot(Slot::Field(_)) => continue,
                };
                let unfit = |_| refusal(&format!("cannot be sent, as {holder} has a line end or a control character"));
                HeaderValue::from_bytes(text.as_bytes()).map_err(unfit)?;
            }
        }
        let method = spec.method.parse().expect("the campaign allows only known methods");
        Ok(Self { spec: spec.clone(), origin, method, header_names, secrets })
    }

    pub(super) fn origin(&self) -> &Url {
        &self.origin
    }

    /// An error says why this input cannot be sent.
    pub(super) fn request(&self, input: &Value) -> Result<Request, String> {
        let (filler, mut headers) = (Filler { input, secrets: &self.secrets }, HeaderMap::new());
        for (name, (_, value)) in self.header_names.iter().zip(&self.spec.headers) {
            let value = HeaderValue::from_bytes(&filler.fill(value, |_, value| plain(value).into())?);
            let unfit = |_| format!("the header `{name}` cannot hold a line end or a control character");
            headers.try_append(name, value.map_err(unfit)?).map_err(|_| "there are too many headers")?;
        }
        let body = self.spec.body.as_ref().map(|body| filler.body(body)).transpose()?;
        Ok(Request { method: self.method.clone(), url: self.url(&filler)?, headers, body })
    }

    fn url(&self, filler: &Filler<'_>) -> Result<Url, String> {
        let (mut url, path) = (self.origin.clone(), filler.in_a_url(&self.spec.path)?);
        // However it is encoded, such a segment would lead to another path.
        if self.spec.path.as_literal().is_none() && path.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err("`.` and `..` cannot be sent as a segment of a path".into());
        }
        url.set_path(&path);
        let mut parts = vec![filler.in_a_url(&self.spec.written_query)?];
        parts.extend(self.spec.query.as_ref().map(|query| filler.parameters(query)).transpose()?);
        parts.retain(|part| !part.is_empty());
        url.set_query((!parts.is_empty()).then(|| parts.join("&")).as_deref());
        if url.as_str().len() > MOST_URL_BYTES {
            return Err(format!("the input makes the URL longer than the limit of {MOST_URL_BYTES} bytes"));
        }
        Ok(url)
    }
}

struct Filler<'a> {
    input: &'a Value,
    secrets: &'a Secrets,
}

impl Filler<'_> {
    fn field(&self, path: &[String]) -> Result<&Value, String> {
        field_at(self.input, path).ok_or_else(|| format!("the input has no field for {{x.{}}}", path.join(".")))
    }

    fn value(&self, slot: &Slot) -> Result<Value, String> {
        match slot {
            Slot::Field(path) => self.field(path).cloned(),
            Slot::Secret(name) => Ok(self.secrets.value(&name.value).into()),
        }
    }

    /// `encode` also gets the text that stands between the last placeholder and this one.
    fn fill(&self, pattern: &Pattern, mut encode: impl FnMut(&str, &Value) -> Vec<u8>) -> Result<Vec<u8>, String> {
        let (mut filled, mut before) = (Vec::new(), "");
        for piece in pattern.pieces() {
            match piece {
                Piece::Text(text) => {
                    before = text;
                    filled.extend(text.bytes());
                }
                Piece::Slot(slot) => filled.extend(encode(std::mem::take(&mut before), &self.value(slot)?)),
            }
        }
        Ok(filled)
    }

    fn in_a_url(&self, pattern: &Pattern) -> Result<String, String> {
        let filled = self.fill(pattern, |_, value| percent_encoded(&plain(value)).into())?;
        Ok(String::from_utf8(filled).expect("it is text, and escapes in ASCII"))
    }

    /// A list repeats its name, and null leaves it out.
    fn parameters(&self, parameters: &Parameters) -> Result<String, String> {
        let value_of = |pattern: &Pattern| match pattern.as_slot() {
            Some(slot) => self.value(slot),
            None => Ok(Value::Bytes(self.fill(pattern, |_, value| plain(value).into())?.into())),
        };
        let named: Vec<(Value, Value)> = match parameters {
            Parameters::Named(named) => named
                .iter()
                .map(|(name, value)| Ok((name.as_str().into(), value_of(value)?)))
                .collect::<Result<_, String>>()?,
            Parameters::OfField(path) => match self.field(path)? {
                Value::Dict(entries) => entries.to_vec(),
                other => return Err(format!("the parameters must be a dict, and are {}", other.preview(80))),
            },
        };
        let pairs = named.iter().flat_map(|(name, value)| {
            let values = value.as_list().unwrap_or(std::slice::from_ref(value)).iter();
            let values = values.filter(|value| !matches!(value, Value::Null));
            values.map(|value| format!("{}={}", percent_encoded(&plain(name)), percent_encoded(&plain(value))))
        });
        Ok(Vec::from_iter(pairs).join("&"))
    }

    fn body(&self, body: &Body) -> Result<Vec<u8>, String> {
        let mut is_in_a_string = false;
        match body {
            Body::Json(json) => self.fill(json, |before, value| {
                is_in_a_string ^= unescaped_quotes(before) % 2 == 1;
                if is_in_a_string { json_escaped(value) } else { value.to_json().into() }
            }),
            Body::Form(parameters) => self.parameters(parameters).map(String::into_bytes),
            Body::WrittenForm(form) => self.in_a_url(form).map(String::into_bytes),
            Body::Xml(xml) => self.fill(xml, |_, value| xml_escaped(value)),
            Body::Plain(text) => self.fill(text, |_, value| plain(value).into()),
        }
    }
}

/// Strings and bytes stand as they are, and other values as JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, [u8]> {
    match value {
        Value::Str(text) => text.as_bytes().into(),
        Value::Bytes(bytes) => (&**bytes).into(),
        other => other.to_json().into_bytes().into(),
    }
}

pub(super) fn percent_encoded(bytes: &[u8]) -> String {
    percent_encode(bytes, ALL_BUT_UNRESERVED).to_string()
}

fn unescaped_quotes(json: &str) -> usize {
    let json = json.replace(r"\\", "");
    json.matches('"').count() - json.matches(r#"\""#).count()
}

fn json_escaped(value: &Value) -> Vec<u8> {
    let quoted = Value::from(&*String::from_utf8_lossy(&plain(value))).to_json();
    quoted[1..quoted.len() - 1].into()
}

fn xml_escaped(value: &Value) -> Vec<u8> {
    let escaped = |&byte: &u8| if b"&<>\"'\t\n\r".contains(&byte) { format!("&#{byte};").into() } else { vec![byte] };
    plain(value).iter().flat_map(escaped).collect()
}
