//! `paging`: where a page has its items, and how the next one is found.

use crate::campaign::Entry;
use crate::problem::Problem;

const USUAL_MAX_PAGES: u64 = 100;
const MOST_PAGES: u64 = 10_000;

#[derive(Clone, Debug)]
pub struct Paging {
    /// Empty if the whole body is the list.
    pub items: Vec<String>,
    pub next: NextPage,
    pub max_pages: u64,
}

#[derive(Clone, Debug)]
pub enum NextPage {
    Link,
    Url { field: Vec<String> },
    Cursor { field: Vec<String>, parameter: String },
    Page { parameter: String },
    Offset { parameter: String },
}

impl Paging {
    pub(super) fn read(entry: &Entry) -> Result<Self, Problem> {
        let table = entry.table()?;
        table.allow_only("`paging`", &["by", "items", "next", "parameter", "max_pages"])?;
        let ways = ["link", "url", "cursor", "page", "offset"].map(|way| (way, way));
        let by = table.read("by", |entry| entry.choice(&ways))?.ok_or_else(|| {
            let problem = table.place().problem("`paging` does not say how to find the next page");
            problem.help(r#"add by = "link", "url", "cursor", "page" or "offset""#)
        })?;
        let field = || {
            let problem = table.place().problem(format!("paging by {by} needs `next`"));
            table.read("next", read_path)?.ok_or_else(|| problem.help(format!("name the field that has the next {by}")))
        };
        let parameter = table.read("parameter", Entry::text)?.unwrap_or_else(|| by.into());
        let (next, needless): (_, &[&str]) = match by {
            "link" => (NextPage::Link, &["next", "parameter"]),
            "url" => (NextPage::Url { field: field()? }, &["parameter"]),
            "cursor" => (NextPage::Cursor { field: field()?, parameter }, &[]),
            "page" => (NextPage::Page { parameter }, &["next"]),
            _ => (NextPage::Offset { parameter }, &["next"]),
        };
        if let Some(Entry { key, .. }) = needless.iter().find_map(|key| table.get(key)) {
            return Err(key.place.problem(format!("paging by {by} takes no `{}`", key.value)).help("remove it"));
        }
        Ok(Self {
            items: table.read("items", read_path)?.unwrap_or_default(),
            next,
            max_pages: table.read("max_pages", |entry| entry.integer(1, MOST_PAGES))?.unwrap_or(USUAL_MAX_PAGES),
        })
    }
}

/// A list is for names that hold dots themselves, such as `@odata.nextLink`.
fn read_path(entry: &Entry) -> Result<Vec<String>, Problem> {
    match entry.list() {
        Ok(names) => names.iter().map(Entry::word).collect(),
        Err(_) => Ok(entry.text()?.split('.').map(str::to_owned).collect()),
    }
}
