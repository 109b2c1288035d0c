//! A relation in the making: a change to the input, claims about the output, and the TOML that they come to.

use morphgrid_engine::value::Value;
use serde::{Deserialize, Serialize};

/// In a claim, it stands for the tolerances of `close`.
pub(crate) const TOLERANCE: &str = "{tolerance}";

/// What sort of change it is, which decides what may be claimed of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sort {
    #[default]
    Other,
    Add,
    Multiply,
    /// It has a follow-up on either side of the source.
    Straddle,
    /// It makes a collection larger or smaller, by the `let` called `item`, or in some other way.
    Item,
    Resize,
    /// It is made of two sources.
    Join,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    pub name: String,
    /// As the subject of a sentence.
    pub phrase: String,
    pub sort: Sort,
    pub is_between_frames: bool,
    /// Whether it is one choice of constants, of which those that it is `within` allow any.
    pub is_one_of_many: bool,
    pub when: Option<String>,
    pub lets: Vec<(String, String)>,
    pub followups: Vec<String>,
    /// The list that it changes, if it does.
    pub list: Option<String>,
    /// The names of the changes that have it as a special case.
    pub within: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub expect: String,
    /// As the rest of a sentence.
    pub phrase: String,
    /// Which part of the output it is about, as the end of a name.
    pub part: String,
    pub strength: Strength,
    /// Of the floats that it compares.
    pub scale: f64,
}

/// Of one part of the output, a claim says all that a weaker one does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Strength {
    /// It says what the output is.
    Exact,
    /// It says what the items are.
    Items,
    Bound,
    Size,
}

fn quoted(text: &str) -> String {
    match text.contains('"') && !text.contains(|it: char| it == '\'' || it.is_control()) {
        true => format!("'{text}'"),
        false => Value::from(text).to_json().replace('\u{7f}', "\\u007f"),
    }
}

pub(crate) fn table(name: &str, keys: &[(String, String)]) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let lines = keys.iter().map(|(key, value)| format!("{key} = {value}\n"));
    format!("[relations.{}]\n{}", if is_bare { name.into() } else { quoted(name) }, String::from_iter(lines))
}

pub(crate) fn text_key(key: &str, text: &str) -> (String, String) {
    (key.into(), quoted(text))
}

pub(crate) fn list_of(texts: &[String]) -> String {
    format!("[{}]", Vec::from_iter(texts.iter().map(|text| quoted(text))).join(", "))
}

/// `name`, or else with the first number after it that makes it new.
pub(crate) fn fresh_name(name: &str, taken: &mut Vec<String>) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    let fresh = names.find(|it| !taken.contains(it)).unwrap_or_default();
    taken.push(fresh.clone());
    fresh
}

impl Change {
    pub(crate) fn new(name: &str, phrase: String, followup: String) -> Self {
        Self { name: name.into(), phrase, followups: vec![followup], ..Self::default() }
    }

    pub(crate) fn source_count(&self) -> usize {
        if self.sort == Sort::Join { 2 } else { 1 }
    }

    pub(crate) fn table(&self, name: &str, about: Option<&str>, expect: &str) -> String {
        let mut keys = Vec::from_iter(about.map(|about| text_key("about", about)));
        keys.extend((self.source_count() > 1).then(|| ("sources".into(), "2".into())));
        keys.extend(self.when.as_ref().map(|when| text_key("when", when)));
        keys.extend(self.lets.iter().map(|(name, value)| text_key(&format!("let.{name}"), value)));
        keys.push(match &self.followups[..] {
            [only] => text_key("followup", only),
            several => text_key("followups", &format!("[{}]", several.join(", "))),
        });
        keys.push(text_key("expect", expect));
        table(name, &keys)
    }
}
