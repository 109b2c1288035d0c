//! `[target] http`: a request to a web service, with values of the case in it.

mod body;
mod paging;
mod pattern;
mod rate;

pub use body::{Body, Parameters};
pub use paging::{NextPage, Paging};
pub use pattern::{Pattern, Piece, Slot};
pub use rate::Rate;

use super::{Encoding, Entry, Table, TargetKind, TargetSpec};
use crate::problem::{Placed, Problem};

const KEYS: [&str; 8] = ["url", "method", "headers", "query", "body", "rate", "paging", "ok_status"];
/// A wrong one would let a body pass for a further request.
const FRAMING_HEADERS: [&str; 2] = ["content-length", "transfer-encoding"];

#[derive(Clone, Debug)]
pub struct HttpSpec {
    /// The scheme, host and port, as they were written.
    pub origin: Placed<String>,
    pub path: Pattern,
    /// What follows the `?` of `url`.
    pub written_query: Pattern,
    pub query: Option<Parameters>,
    pub method: String,
    /// With names in lower case.
    pub headers: Vec<(Placed<String>, Pattern)>,
    pub body: Option<Body>,
    pub rate: Option<Rate>,
    pub paging: Option<Paging>,
    pub ok_status: Vec<u16>,
    pub output: Encoding,
}

impl HttpSpec {
    pub(super) fn read(entry: &Entry, output: Encoding) -> Result<Self, Problem> {
        const EXAMPLE: &str = r#"write http = { url = "http://localhost:8080/search?q={x}" }"#;
        let table = entry.table().map_err(|problem| problem.help(EXAMPLE))?;
        table.allow_only("`http`", &KEYS)?;
        let url = table.read("url", Entry::string)?;
        let (origin, path, written_query) =
            read_url(&url.ok_or_else(|| table.place().problem("`http` has no `url`").help(EXAMPLE))?)?;
        let mut headers = table.read("headers", read_headers)?.unwrap_or_default();
        let content_type = headers.iter().find(|(name, _)| name.value == "content-type").map(|(_, value)| value);
        let body = table.read("body", |entry| Body::read(entry, content_type))?;
        if let Some(body) = table.get("body").filter(|_| content_type.is_none()) {
            let name = Placed { value: "content-type".into(), place: body.place().clone() };
            headers.push((name, Pattern::literal("application/json")));
        }
        if let Some(paging) = table.get("paging").filter(|_| output != Encoding::Json) {
            return Err(paging.key.place.problem("`paging` gathers items from JSON").help("remove `output`"));
        }
        let methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY"].map(|name| (name, name));
        let usual_method = if body.is_some() { "POST" } else { "GET" };
        let status = |entry: &Entry| Ok(entry.integer(200, 599)? as u16);
        Ok(Self {
            origin,
            path,
            written_query,
            query: table.read("query", Parameters::read)?,
            method: table.read("method", |entry| entry.choice(&methods))?.unwrap_or(usual_method).into(),
            headers,
            body,
            rate: table.read("rate", Rate::read)?,
            paging: table.read("paging", Paging::read)?,
            ok_status: table
                .read("ok_status", |entry| entry.list()?.iter().map(status).collect())?
                .unwrap_or_else(|| (200..300).collect()),
            output,
        })
    }

    /// The names that it asks for, in upper case.
    pub fn secrets(&self) -> impl Iterator<Item = &Placed<String>> {
        let headers = self.headers.iter().map(|(_, value)| value);
        let others = self.query.iter().flat_map(Parameters::patterns).chain(self.body.iter().flat_map(Body::patterns));
        [&self.path, &self.written_query].into_iter().chain(headers).chain(others).flat_map(Pattern::secrets)
    }
}

/// Refuses the tables of a campaign that need the target's code.
pub(super) fn refuse_looking_inside(top: &Table, target: &TargetSpec) -> Result<(), Problem> {
    let table = top.get("mutants").or(top.get("coverage"));
    let Some(Entry { key, .. }) = table.filter(|_| matches!(target.kind, TargetKind::Http(_))) else { return Ok(()) };
    let why = "the service runs outside the workers, where its code can be neither changed nor watched";
    let problem = key.place.problem(format!("an `http` target takes no [{}]: {why}", key.value));
    Err(problem.help("remove it, or test that code as a `python`, `command` or `serve` target"))
}

/// Its origin, path and query.
fn read_url(url: &Placed<String>) -> Result<(Placed<String>, Pattern, Pattern), Problem> {
    let (before_query, query) = Pattern::parse(url)?.split_at('?');
    let refuse = |why: &str, help: &str| Err(url.place.problem(why).help(help));
    let is_fixed = "the scheme, host and port of `url` cannot hold a placeholder";
    let (start, more) = before_query.split_first_text();
    let Some(scheme) = ["http://", "https://"].into_iter().find(|scheme| start.starts_with(scheme)) else {
        let why =
            if more.is_empty() || start.contains('/') { "`url` must begin with http:// or https://" } else { is_fixed };
        return refuse(why, r#"write it as in "https://example.com/search?q={x}""#);
    };
    let (origin, path) = start.split_at(start[scheme.len()..].find('/').map_or(start.len(), |at| scheme.len() + at));
    if path.is_empty() && !more.is_empty() {
        return refuse(is_fixed, "write them out, and choose another service with --set target.http.url=…");
    }
    if origin.contains('@') {
        return refuse("`url` cannot hold a login", r#"write headers = { Authorization = "Basic {secret.LOGIN}" }"#);
    }
    if origin.len() == scheme.len() || origin.contains('\\') {
        return refuse("`url` has no host that can be read", r#"write it as in "http://localhost:8080/""#);
    }
    if url.value.contains('#') {
        return refuse("what follows a `#` in `url` would never be sent", "write a plain `#` as %23");
    }
    let mut whole_path = Pattern::literal(path);
    whole_path.extend(more.iter().cloned());
    Ok((Placed { value: origin.into(), place: url.place.clone() }, whole_path, query))
}

fn read_headers(entry: &Entry) -> Result<Vec<(Placed<String>, Pattern)>, Problem> {
    let read = |header: &Entry| {
        let (name, value) = (header.key.value.to_ascii_lowercase(), Pattern::of_scalar(header)?);
        let place = header.key.place.clone();
        if FRAMING_HEADERS.contains(&name.as_str()) {
            return Err(place.problem(format!("`{}` follows from the body", header.key.value)).help("remove it"));
        }
        if matches!(name.as_str(), "host" | "content-type") && value.as_literal().is_none() {
            return Err(header.place().problem(format!("`{}` cannot hold a placeholder", header.key.value)));
        }
        Ok((Placed { value: name, place }, value))
    };
    entry.table()?.entries().iter().map(read).collect()
}
