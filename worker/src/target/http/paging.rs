//! Gathers the items of a result's pages, and finds each next page.

use std::collections::HashSet;

use morphgrid_engine::campaign::http::{NextPage, Paging};
use morphgrid_engine::value::{MAX_BYTES, Value};
use reqwest::{StatusCode, Url};

use super::request::{percent_encoded, plain};
use super::{Response, Stop, field_at, headers};

pub(super) struct Pages<'a> {
    paging: &'a Paging,
    items: Vec<Value>,
    bytes: usize,
    asked: HashSet<Url>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(paging: &'a Paging, first: &Url) -> Self {
        Self { paging, items: Vec::new(), bytes: 0, asked: [first.clone()].into() }
    }

    /// Takes the page that was fetched for `url`, and gives the address of the next.
    pub(super) fn add(&mut self, url: &Url, response: &Response, page: &Value) -> Result<Option<Url>, Stop> {
        let Paging { items, next, max_pages } = self.paging;
        let items = field_at(page, items).and_then(Value::as_list).ok_or_else(|| {
            let place = if items.is_empty() { "its body".into() } else { format!("`{}`", items.join(".")) };
            Stop::crash("unreadable output", format!("`paging` finds no list as {place}, in the page {url}"))
        })?;
        self.bytes += response.body.len();
        if self.bytes > MAX_BYTES {
            return Err(Stop::flooded());
        }
        self.items.extend_from_slice(items);

        let Some(next) = next_page(next, url, response, page, items.len())? else { return Ok(None) };
        if self.asked.contains(&next) {
            return Err(Stop::crash("endless paging", format!("the page {url} leads back to {next}")));
        }
        // With some of the items missing, any relation over them could be violated.
        if self.asked.len() as u64 == *max_pages {
            return Err(Stop::Rejected(format!("more than {max_pages} pages")));
        }
        self.asked.insert(next.clone());
        Ok(Some(next))
    }

    /// Whether `response` says that counting has gone past the last page.
    pub(super) fn lie_before(&self, response: &Response) -> bool {
        let counts = matches!(self.paging.next, NextPage::Page { .. } | NextPage::Offset { .. });
        counts && self.asked.len() > 1 && response.status == StatusCode::NOT_FOUND
    }

    pub(super) fn into_items(self) -> Value {
        Value::List(self.items.into())
    }
}

fn next_page(way: &NextPage, url: &Url, response: &Response, page: &Value, items: usize) -> Result<Option<Url>, Stop> {
    let told = |field| {
        field_at(page, field).filter(|it| !matches!(it, Value::Null | Value::Bool(false)) && it.as_str() != Some(""))
    };
    let linked = |link: Option<&str>| {
        let unreadable = || Stop::crash("unreadable output", format!("the next page of {url} is no URL"));
        link.and_then(|link| response.url.join(link).ok()).ok_or_else(unreadable)
    };
    let counted = |parameter: &str, first: u64, step: u64| {
        let written = url.query_pairs().find(|(name, _)| name == parameter);
        let number = written.map_or(Ok(first), |(_, number)| number.parse::<u64>());
        let number = number.map_err(|_| Stop::unfit_input(format!("`{parameter}` is no whole number in {url}")))?;
        Ok(with_parameter(url, parameter, number.saturating_add(step).to_string().as_bytes()))
    };
    match way {
        NextPage::Link => headers::next_link(&response.headers).map(|link| linked(Some(link))),
        NextPage::Url { field } => told(field).map(|link| linked(link.as_str())),
        NextPage::Cursor { field, parameter } => {
            told(field).map(|cursor| Ok(with_parameter(url, parameter, &plain(cursor))))
        }
        NextPage::Page { parameter } => (items > 0).then(|| counted(parameter, 1, 1)),
        NextPage::Offset { parameter } => (items > 0).then(|| counted(parameter, 0, items as u64)),
    }
    .transpose()
}

/// The other parameters stay spelt as they were.
fn with_parameter(url: &Url, name: &str, value: &[u8]) -> Url {
    let written = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
    let others = written.zip(url.query_pairs()).filter(|(_, (own, _))| own != name).map(|(pair, _)| pair);
    let (mut url, new) = (url.clone(), format!("{}={}", percent_encoded(name.as_bytes()), percent_encoded(value)));
    url.set_query(Some(&Vec::from_iter(others.chain([new.as_str()])).join("&")));
    url
}
