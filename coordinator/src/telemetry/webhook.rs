//! Posts JSON to the operator's URL. That may be a secret, so no message repeats it.

use std::time::Duration;

use morphgrid_engine::text::{clipped, printable};
use morphgrid_proto::VERSION;
use morphgrid_proto::link::root_cause;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, Url, redirect};

const ANSWER_LIMIT: Duration = Duration::from_secs(10);
const MOST_TEXT_BYTES: usize = 1_000;

pub struct Webhook {
    url: Url,
    client: Client,
}

pub(crate) struct Undelivered {
    pub why: String,
    /// Whether trying again may help.
    pub may_pass: bool,
}

impl Webhook {
    pub fn new(url: &str) -> Result<Self, String> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("it must be a URL that begins with http:// or https://")?;
        super::install_tls();
        // A redirect would turn the POST into a GET, and pass for a delivery.
        let client = Client::builder().redirect(redirect::Policy::none()).timeout(ANSWER_LIMIT);
        let client = client.user_agent(format!("morphgrid/{VERSION}")).build();
        Ok(Self { url, client: client.map_err(|error| root_cause(&error))? })
    }

    pub(crate) async fn send(&self, notice: &serde_json::Value) -> Result<(), Undelivered> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        match request.body(notice.to_string()).send().await.map(|response| response.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) => Err(Undelivered {
                why: format!("it answered {status}"),
                may_pass: status.is_server_error()
                    || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS),
            }),
            Err(error) => Err(Undelivered { why: root_cause(&error.without_url()), may_pass: true }),
        }
    }
}

/// Chat services take `<…>` for a link or a call to everyone, and `@` for a mention.
pub(crate) fn for_chat(text: &str) -> String {
    let line = clipped(&printable(text).replace('\n', " "), MOST_TEXT_BYTES);
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', "@\u{200b}")
}
