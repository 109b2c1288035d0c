//! Gets a response from one origin, through redirects, pauses and second tries. Each request takes a turn of its own.

use std::time::Duration;

use morphgrid_engine::campaign::http::{HttpSpec, Rate};
use morphgrid_engine::finding::TIMEOUT;
use morphgrid_engine::host::Halt;
use morphgrid_engine::value::MAX_BYTES;
use morphgrid_proto::VERSION;
use morphgrid_proto::gates::LONGEST_WAIT;
use morphgrid_proto::link::{explain_tls, root_cause};
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url, redirect, retry};

use super::{Request, Stop, headers};
use crate::runner::Turn;

const MOST_REDIRECTS: usize = 10;
/// Of one request, while the service asks for pauses.
const MOST_TRIES: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// For a 429 that does not say how long.
const LONGEST_GUESSED_PAUSE: Duration = Duration::from_secs(8);
/// By then a service that was going down refuses the connection, which blames no input.
const PAUSE_AFTER_A_BREAK: Duration = Duration::from_millis(250);

pub(super) struct Client {
    connections: reqwest::Client,
    origin: String,
    rate: Option<Rate>,
    /// Statuses that the campaign gives a meaning, and which are therefore neither followed nor tried again.
    final_statuses: Vec<u16>,
    timeout: Duration,
    has_been_answered: bool,
    was_late: bool,
}

pub(super) struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

enum Miss {
    /// The service wants a pause, which the gate now knows of.
    PutOff(StatusCode),
    Late,
    Broken(String),
    Stopped(Stop),
}

impl Client {
    pub(super) fn new(
        origin: &Url,
        spec: &HttpSpec,
        final_statuses: Vec<u16>,
        timeout: Duration,
    ) -> Result<Self, Halt> {
        #[expect(deprecated, reason = "it lacks post-quantum key exchange, but the alternative takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder()
            .user_agent(format!("morphgrid/{VERSION}"))
            // Its own redirects and retries would pass the gate by.
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .http1_only()
            // A little less, so that a service which cannot be reached is not taken for a slow one.
            .connect_timeout(timeout.mul_f64(0.9));
        // Plain HTTP must work on a machine that has no authorities.
        let builder = if origin.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
        let unusable = |error| Halt::Unusable(format!("the target cannot start: {}", root_cause(&error)));
        Ok(Self {
            connections: builder.build().map_err(unusable)?,
            origin: origin.origin().ascii_serialization(),
            rate: spec.rate,
            final_statuses,
            timeout,
            has_been_answered: false,
            was_late: false,
        })
    }

    /// Whether a request has run out of time since this was last asked.
    pub(super) fn take_was_late(&mut self) -> bool {
        std::mem::take(&mut self.was_late)
    }

    /// Anywhere else, the request's secrets would go along and its rate would not.
    pub(super) fn within_origin(&self, url: Url, what: &str) -> Result<Url, Stop> {
        if url.has_host() && url.origin().ascii_serialization() == self.origin {
            return Ok(url);
        }
        Err(Stop::crash("another origin", format!("{what} leads away from {}, to {url}", self.origin)))
    }

    pub(super) async fn follow(&mut self, mut request: Request) -> Result<Response, Stop> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.insist(&request).await?;
            let status = response.status.as_u16();
            let location = headers::text(&response.headers, LOCATION).and_then(|to| response.url.join(to).ok());
            let is_followed = matches!(status, 301..=303 | 307 | 308) && !self.final_statuses.contains(&status);
            let Some(location) = location.filter(|_| is_followed) else { return Ok(response) };
            request.url = self.within_origin(location, "a redirect")?;
            if (status == 303 && request.method != Method::HEAD) || (status < 303 && request.method == Method::POST) {
                (request.method, request.body) = (Method::GET, None);
                request.headers.remove(CONTENT_TYPE);
            }
        }
        Err(Stop::crash(
            "too many redirects",
            format!("the service redirected more than {MOST_REDIRECTS} times in a row"),
        ))
    }

    /// Only a second miss of one sort is a finding: a kept connection may have been closed, or this machine stalled.
    async fn insist(&mut self, request: &Request) -> Result<Response, Stop> {
        let (mut pauses, mut was_late, mut was_broken) = (0, false, false);
        let named = || format!("{} {}", request.method, request.url);
        loop {
            match self.try_once(request, pauses).await {
                Ok(response) => return Ok(response),
                Err(Miss::Stopped(stop)) => return Err(stop),
                Err(Miss::PutOff(status)) if pauses + 1 == MOST_TRIES => {
                    let why = format!("{} gave {status} to {MOST_TRIES} tries of a request; lower `rate`", self.origin);
                    return Err(Stop::Halted(Halt::Machine(why)));
                }
                Err(Miss::PutOff(_)) => pauses += 1,
                Err(Miss::Late) if was_late => {
                    let message = format!("the service gave no answer within {:?} to {}", self.timeout, named());
                    return Err(Stop::Failed { kind: TIMEOUT, cause: None, message });
                }
                Err(Miss::Late) => (was_late, self.was_late) = (true, true),
                Err(Miss::Broken(why)) if was_broken => {
                    return Err(Stop::crash("broken response", format!("{why}, for {}", named())));
                }
                Err(Miss::Broken(_)) => {
                    was_broken = true;
                    tokio::time::sleep(PAUSE_AFTER_A_BREAK).await;
                }
            }
        }
    }

    async fn try_once(&mut self, request: &Request, pauses: u32) -> Result<Response, Miss> {
        let turn = Turn::take(&self.origin, self.rate).await.map_err(|closed_for| {
            let (origin, left, most) = (&self.origin, closed_for.as_secs(), LONGEST_WAIT.as_secs());
            let why =
                format!("by `Retry-After`, {origin} is closed for {left} s more, and the longest wait is {most} s");
            Miss::Stopped(Stop::Halted(Halt::Machine(why)))
        })?;
        tokio::time::timeout(self.timeout, self.exchange(request, turn, pauses)).await.unwrap_or(Err(Miss::Late))
    }

    async fn exchange(&mut self, request: &Request, mut turn: Turn, pauses: u32) -> Result<Response, Miss> {
        let mut sent = reqwest::Request::new(request.method.clone(), request.url.clone());
        (*sent.headers_mut(), *sent.body_mut()) = (request.headers.clone(), request.body.clone().map(Into::into));
        let mut response = self.connections.execute(sent).await.map_err(|error| self.miss(&error))?;
        self.has_been_answered = true;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let pause = pause_after(status, &headers, pauses);
        turn.pause = pause.unwrap_or_default();
        // The service has seen the request by now, however long the body takes.
        drop(turn);

        let body = self.read_body(response).await;
        if pause.is_some() && !self.final_statuses.contains(&status.as_u16()) {
            return Err(Miss::PutOff(status));
        }
        Ok(Response { url: request.url.clone(), status, headers, body: body? })
    }

    async fn read_body(&self, mut response: reqwest::Response) -> Result<Vec<u8>, Miss> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.miss(&error))? {
            if body.len() + chunk.len() > MAX_BYTES {
                return Err(Miss::Stopped(Stop::flooded()));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn miss(&self, error: &reqwest::Error) -> Miss {
        let why = explain_tls(&root_cause(error));
        if error.is_builder() {
            return Miss::Stopped(Stop::unfit_input(format!("no request can be made of the input: {why}")));
        }
        if !error.is_connect() {
            return Miss::Broken(why);
        }
        let why = format!("cannot connect to {}: {why}", self.origin);
        Miss::Stopped(Stop::Halted(match self.has_been_answered {
            true => Halt::Machine(why),
            false => Halt::Unusable(format!("the target cannot start: {why}")),
        }))
    }
}

/// A 503 that names no time may be the input's doing, and so is a status like any other.
fn pause_after(status: StatusCode, headers: &HeaderMap, pauses_so_far: u32) -> Option<Duration> {
    let guess = || (SHORTEST_PAUSE * 2u32.pow(pauses_so_far)).min(LONGEST_GUESSED_PAUSE);
    let pause = match status {
        StatusCode::TOO_MANY_REQUESTS => headers::retry_after(headers).unwrap_or_else(guess),
        StatusCode::SERVICE_UNAVAILABLE => headers::retry_after(headers)?,
        _ => return None,
    };
    Some(pause.max(SHORTEST_PAUSE))
}
