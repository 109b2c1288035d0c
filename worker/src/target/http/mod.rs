//! The `http` target: for each input, a request to a web service and those for its further pages.

mod client;
mod headers;
mod paging;
mod request;
mod secrets;

use std::sync::Arc;

use morphgrid_engine::campaign::http::{HttpSpec, Paging};
use morphgrid_engine::campaign::{Encoding, TargetSpec};
use morphgrid_engine::finding::{CRASH, ERROR, Failure};
use morphgrid_engine::host::Halt;
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::text;
use morphgrid_engine::value::{MAX_BYTES, Value};
use reqwest::Method;
use tokio::runtime::{self, Runtime};

pub(crate) use secrets::Secrets;

use super::encoding;
use client::{Client, Response};
use paging::Pages;
use request::{Maker, Request};

const EXCERPT_BYTES: usize = 1_000;

/// What ends a call before it has an output.
enum Stop {
    Rejected(String),
    /// Not yet a [`Failure`], which would cut a long message, and might leave half of a secret.
    Failed {
        kind: &'static str,
        cause: Option<String>,
        message: String,
    },
    Halted(Halt),
}

impl Stop {
    fn crash(cause: &str, message: String) -> Self {
        Self::Failed { kind: CRASH, cause: Some(cause.into()), message }
    }

    fn unfit_input(message: String) -> Self {
        Self::Failed { kind: ERROR, cause: Some("target.http".into()), message }
    }

    fn flooded() -> Self {
        Self::crash(
            "too much output",
            format!("the service sent more than the limit of {} MiB for one input", MAX_BYTES >> 20),
        )
    }
}

pub(super) struct Service {
    caller: Caller,
    runtime: Runtime,
}

struct Caller {
    spec: HttpSpec,
    rejected: Vec<u16>,
    secrets: Arc<Secrets>,
    maker: Maker,
    client: Client,
}

impl Service {
    /// It sends nothing yet, so a service that is not there shows at the first call.
    pub(super) fn new(target: &TargetSpec, spec: &HttpSpec, secrets: Arc<Secrets>) -> Result<Self, Halt> {
        let runtime = runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let maker = Maker::new(spec, secrets.clone())?;
        let rejected = Vec::from_iter(target.rejects.iter().filter_map(|status| status.parse().ok()));
        let client = Client::new(maker.origin(), spec, [&spec.ok_status[..], &rejected].concat(), target.timeout)?;
        Ok(Self { caller: Caller { spec: spec.clone(), rejected, secrets, maker, client }, runtime })
    }
}

impl Target for Service {
    fn call(&mut self, inputs: &[Value], pace: Pace) -> Result<Vec<Reply>, Halt> {
        pace.one_by_one(inputs, |input| self.runtime.block_on(self.caller.reply(input)))
    }
}

impl Caller {
    /// All that leaves the target passes here, and so loses its secrets.
    async fn reply(&mut self, input: &Value) -> Result<Reply, Halt> {
        let (output, secrets) = (self.output(input).await, &self.secrets);
        let mut reply = Reply::from(match output {
            Ok(output) => Answer::Output(secrets.redact(&output)),
            Err(Stop::Rejected(reason)) => Answer::Rejected(reason),
            Err(Stop::Failed { kind, cause, message }) => {
                Failure::new(kind, cause.as_deref(), secrets.redact_text(&message)).into()
            }
            Err(Stop::Halted(Halt::Unusable(why))) => return Err(Halt::Unusable(secrets.redact_text(&why))),
            Err(Stop::Halted(Halt::Machine(why))) => return Err(Halt::Machine(secrets.redact_text(&why))),
        });
        if self.client.take_was_late() {
            reply.trouble = Some(if reply.timed_out() { Trouble::AtLimit } else { Trouble::Recovered });
        }
        Ok(reply)
    }

    async fn output(&mut self, input: &Value) -> Result<Value, Stop> {
        let request = self.maker.request(input).map_err(Stop::unfit_input)?;
        match self.spec.paging.clone() {
            Some(paging) => self.gather(request, &paging).await,
            None => {
                let (method, response) = (request.method.clone(), self.client.follow(request).await?);
                self.read(&method, &response)
            }
        }
    }

    async fn gather(&mut self, mut request: Request, paging: &Paging) -> Result<Value, Stop> {
        let mut pages = Pages::new(paging, &request.url);
        loop {
            let (method, response) = (request.method.clone(), self.client.follow(request.clone()).await?);
            if pages.lie_before(&response) {
                return Ok(pages.into_items());
            }
            let page = self.read(&method, &response)?;
            match pages.add(&request.url, &response, &page)? {
                Some(next) => request.url = self.client.within_origin(next, "the next page")?,
                None => return Ok(pages.into_items()),
            }
        }
    }

    fn read(&self, method: &Method, response: &Response) -> Result<Value, Stop> {
        let status = response.status.as_u16();
        if self.rejected.contains(&status) {
            return Err(Stop::Rejected(format!("rejected: status {status}")));
        }
        if !self.spec.ok_status.contains(&status) {
            return Err(Stop::crash(&format!("status {status}"), self.story(method, response, "")));
        }
        let output = self.decode(&response.body);
        output.map_err(|flaw| Stop::crash("unreadable output", self.story(method, response, &flaw)))
    }

    /// An error goes on from the status in a [`Caller::story`]. It quotes nothing, as a part of a secret is not known for one.
    fn decode(&self, body: &[u8]) -> Result<Value, String> {
        match self.spec.output {
            Encoding::Json if body.is_empty() => Ok(Value::Null),
            Encoding::Json => encoding::decode(body, Encoding::Json)
                .map_err(|_| r#", but no JSON that can be read; for plain text, set output = "text""#.into()),
            other => encoding::decode(body, other).map_err(|why| format!(", but {why}")),
        }
    }

    fn story(&self, method: &Method, Response { url, status, body, .. }: &Response, flaw: &str) -> String {
        // Redacted before it is cut, which could leave half of a secret.
        let excerpt = |text: &str| text::clipped(&self.secrets.redact_text(text), EXCERPT_BYTES);
        let (url, said) = (excerpt(url.as_str()), excerpt(&String::from_utf8_lossy(body)));
        format!("{method} {url} gave {status}{flaw}\n{}", text::printable(said.trim())).trim_end().into()
    }
}

/// A field some levels down, where a number also picks from a list.
fn field_at<'v>(value: &'v Value, path: &[String]) -> Option<&'v Value> {
    path.iter()
        .try_fold(value, |value, name| value.field(name).or_else(|| value.as_list()?.get(name.parse::<usize>().ok()?)))
}
