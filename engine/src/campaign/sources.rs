//! The `[sources]` table.

use super::{Entry, Expression, MAX_COUNT, Media, StrategySpec, Table, ToolUse, media, strategy};
use crate::corpus;
use crate::problem::{Placed, Problem};

/// As `labels`, it says that each file's folder is its class.
pub const BY_FOLDER: &str = "folders";

#[derive(Clone, Debug)]
pub struct SourcesSpec {
    pub kind: SourcesKind,
    /// Absent where it defaults to the number of cases in the files.
    pub count: Option<u64>,
    /// Whether cases read from files may be shrunk.
    pub shrink: bool,
    /// A file, or [`BY_FOLDER`].
    pub labels: Option<Placed<String>>,
    pub media: Media,
    pub strategy: Option<StrategySpec>,
    /// The corpus whose cases come first, and the one that takes this campaign's.
    pub corpus: Option<Placed<String>>,
    pub save: Option<Placed<String>>,
}

#[derive(Clone, Debug)]
pub enum SourcesKind {
    Generate(Expression),
    File(Placed<String>),
    Files(Placed<String>),
    Tool(ToolUse),
    /// There is nothing but `corpus`.
    Corpus,
}

impl SourcesSpec {
    /// With no other key set.
    pub(super) fn of(kind: SourcesKind) -> Self {
        let (count, shrink, labels, media, strategy, corpus, save) = Default::default();
        Self { kind, count, shrink, labels, media, strategy, corpus, save }
    }

    pub(super) fn read(table: &Table, for_a_network: bool) -> Result<Self, Problem> {
        if table.get("use").is_none() {
            let own = ["generate", "file", "files", "use", "count", "shrink", "labels", "corpus", "save"];
            table.allow_only("[sources]", &[&own[..], &strategy::KEYS, &media::KEYS].concat())?;
        }
        let entry = table.one_of(&["generate", "file", "files", "use"])?.or(table.get("corpus")).ok_or_else(|| {
            table
                .place()
                .problem("[sources] does not say where the cases come from")
                .help("add `generate` with `count`, or `file`, or `files`")
        })?;
        let count = table.read("count", |entry| entry.integer(1, MAX_COUNT))?;
        let kind = match entry.key.value.as_str() {
            "generate" if count.is_none() => {
                return Err(entry.key.place.problem("`generate` needs a `count`").help("add count = 1000"));
            }
            "generate" => SourcesKind::Generate(Expression::read(entry, "sources.generate".into(), Vec::new())?),
            "file" => SourcesKind::File(entry.string()?),
            "files" => SourcesKind::Files(entry.string()?),
            "corpus" => SourcesKind::Corpus,
            _ => SourcesKind::Tool(ToolUse {
                name: entry.string()?,
                options: table.without(&["use", "count", "shrink", "corpus", "save"]),
            }),
        };
        let keys = if matches!(kind, SourcesKind::Tool(_)) {
            &table.without(&[&media::KEYS[..], &strategy::KEYS].concat())
        } else {
            table
        };
        let (strategy, corpus) = (StrategySpec::read(keys)?, table.read("corpus", corpus_name)?);
        let labels = keys.read("labels", Entry::string)?;
        match (&labels, &kind) {
            (Some(labels), _) if strategy.is_some() || corpus.is_some() => {
                let problem = labels.place.problem("the cases of a `strategy` or a `corpus` have no labels");
                return Err(problem.help("remove `labels`"));
            }
            (Some(labels), SourcesKind::Generate(_) | SourcesKind::Tool(_)) => {
                return Err(labels.place.problem("only cases from files can have labels").help("remove `labels`"));
            }
            (Some(labels), SourcesKind::File(_)) if labels.value == BY_FOLDER => {
                return Err(labels.place.problem("labels by folder need `files`").help("name a file of labels"));
            }
            _ => {}
        }
        if let Some(stray) =
            ["size", "channels"].iter().find_map(|key| keys.get(key)).filter(|_| entry.key.value != "files")
        {
            let problem = stray.key.place.problem(format!("`{}` applies only to pictures in `files`", stray.key.value));
            return Err(problem.help("remove it"));
        }
        let (shrink, save) = (table.flag("shrink")?, table.read("save", corpus_name)?);
        Ok(Self { kind, count, shrink, labels, media: Media::read(keys, for_a_network)?, strategy, corpus, save })
    }
}

pub(super) fn corpus_name(entry: &Entry) -> Result<Placed<String>, Problem> {
    let name = entry.string()?;
    corpus::check_name(&name.value).map_err(|why| name.place.problem(why))?;
    Ok(name)
}
