//! The `[relations.NAME]` tables, and the expressions in them.

use std::sync::Arc;

use super::noise::MAX_SAMPLES;
use super::{Composite, Entry, Function, Table, ToolUse};
use crate::group::Name;
use crate::problem::{Place, Placed, Problem};

pub const MAX_SOURCES: u64 = 1_000;
/// Each has the names of all before it, so their cost grows with the square.
const MAX_LETS: usize = 256;

#[derive(Clone, Debug)]
pub struct RelationSpec {
    pub name: String,
    pub about: Option<String>,
    pub allow: f64,
    pub kind: RelationKind,
}

#[derive(Clone, Debug)]
pub enum RelationKind {
    Written(Arc<Written>),
    Tool(ToolUse),
    Composite(Composite),
}

/// A relation given as expressions.
#[derive(Clone, Debug)]
pub struct Written {
    pub sources: usize,
    pub when: Option<Expression>,
    pub lets: Vec<(String, Expression)>,
    pub followups: Option<(Followups, Expression)>,
    /// May be absent where `[target] against` does the judging.
    pub expect: Option<Expression>,
    pub cause: Option<Expression>,
    /// How often each input runs, if outputs are lists of samples.
    pub samples: Option<Placed<usize>>,
    /// Where it says that `expect` is about each rank.
    pub local: Option<Place>,
}

/// Whether an expression gives one follow-up or a list of them.
#[derive(Clone, Copy, Debug)]
pub enum Followups {
    One,
    Many,
}

#[derive(Clone, Debug)]
pub struct Expression {
    /// Its dotted key, which is unique in the campaign.
    pub key: String,
    pub code: Code,
    /// The names that have a value by the time that it is evaluated.
    pub scope: Arc<[(String, Name)]>,
}

#[derive(Clone, Debug)]
pub enum Code {
    Starlark(Placed<String>),
    Hook(Placed<Function>),
}

impl Expression {
    pub(super) fn read(entry: &Entry, key: String, scope: Vec<(String, Name)>) -> Result<Self, Problem> {
        let malformed =
            || entry.must_be("an expression").help(r#"write it in quotes, or as { python = "module:function" }"#);
        let code = match entry.table() {
            Ok(hook) => {
                hook.allow_only("a hook", &["python"])?;
                Code::Hook(hook.read("python", Function::read)?.ok_or_else(malformed)?)
            }
            Err(_) => Code::Starlark(entry.string().map_err(|_| malformed())?),
        };
        Ok(Self { key, code, scope: scope.into() })
    }

    /// The expression as reports show it.
    pub fn text(&self) -> String {
        match &self.code {
            Code::Starlark(text) => text.value.trim().to_owned(),
            Code::Hook(function) => format!("{{ python = \"{}\" }}", function.value),
        }
    }
}

/// What the rest of the campaign offers to its relations.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub has_labels: bool,
    pub has_rivals: bool,
}

impl RelationSpec {
    pub fn written(&self) -> Option<&Arc<Written>> {
        match &self.kind {
            RelationKind::Written(written) => Some(written),
            RelationKind::Tool(_) | RelationKind::Composite(_) => None,
        }
    }

    pub(crate) fn is_sampled(&self) -> bool {
        self.written().is_some_and(|written| written.samples.is_some())
    }

    /// Those that run, in the file's order. The parts of a composite with `replace` do not.
    pub(super) fn read_all(entries: &[Entry], around: Surroundings) -> Result<Vec<Self>, Problem> {
        let is_plain = |entry: &&Entry| entry.table().ok().is_none_or(|table| table.get("compose").is_none());
        let plain: Vec<_> =
            entries.iter().filter(is_plain).map(|it| Self::read(it, around, None)).collect::<Result<_, _>>()?;
        let (mut all, mut replaced, mut rest) = (Vec::new(), Vec::new(), plain.iter().cloned());
        for entry in entries {
            let Some((table, compose)) = entry.table().ok().and_then(|table| Some((table, table.get("compose")?)))
            else {
                all.extend(rest.next());
                continue;
            };
            table.allow_only("a relation with `compose`", &["compose", "replace", "about", "allow"])?;
            let composite = Composite::read(compose, &plain, entries)?;
            if table.flag("replace")? {
                replaced.extend(composite.links.iter().map(|link| link.name.clone()));
            }
            let parts = composite.links.iter().filter_map(|link| plain.iter().find(|it| it.name == link.name));
            let allow = table.read("allow", Entry::share)?.unwrap_or(parts.map(|it| it.allow).sum::<f64>().min(1.0));
            all.push(Self { allow, ..Self::read(entry, around, Some(composite))? });
        }
        all.retain(|relation| !replaced.contains(&relation.name));
        Ok(all)
    }

    /// What a group's `lets` are called.
    pub fn let_names(&self) -> Vec<String> {
        match &self.kind {
            RelationKind::Composite(composite) => composite.let_names(),
            _ => self.written().iter().flat_map(|written| &written.lets).map(|(name, _)| name.clone()).collect(),
        }
    }

    /// What its first draws are called, as far as its text tells.
    pub(crate) fn draw_names(&self) -> Vec<String> {
        let Some(Written { when, lets, followups, .. }) = self.written().map(Arc::as_ref) else { return Vec::new() };
        let lets = lets.iter().map(|(name, value)| (Some(name.as_str()), value));
        super::skim::draw_names(
            when.iter().map(|it| (None, it)).chain(lets).chain(followups.iter().map(|it| (None, &it.1))),
        )
    }

    pub(super) fn expressions(&self) -> Vec<&Expression> {
        match &self.kind {
            RelationKind::Written(written) => written.expressions().collect(),
            RelationKind::Composite(composite) => composite.expressions().collect(),
            RelationKind::Tool(_) => Vec::new(),
        }
    }

    fn read(entry: &Entry, around: Surroundings, composite: Option<Composite>) -> Result<Self, Problem> {
        let name = entry.key.value.clone();
        let table =
            entry.table().map_err(|problem| problem.help("each relation has a table of its own: [relations.NAME]"))?;
        let kind = match (composite, table.read("use", Entry::string)?) {
            (Some(composite), _) => RelationKind::Composite(composite),
            (_, Some(tool)) => {
                RelationKind::Tool(ToolUse { name: tool, options: table.without(&["use", "about", "allow"]) })
            }
            _ => RelationKind::Written(Arc::new(Written::read(&name, table, around)?)),
        };
        Ok(Self {
            name,
            about: table.read("about", Entry::text)?,
            allow: table.read("allow", Entry::share)?.unwrap_or(0.0),
            kind,
        })
    }
}

impl Written {
    fn read(relation: &str, table: &Table, around: Surroundings) -> Result<Self, Problem> {
        let title = format!("[relations.{relation}]");
        table.allow_only(
            &title,
            &[
                "sources",
                "when",
                "let",
                "followup",
                "followups",
                "expect",
                "cause",
                "about",
                "allow",
                "use",
                "compose",
                "samples",
                "local",
            ],
        )?;
        let expression = |entry: &Entry, prefix: &str, scope: &[(String, Name)]| {
            Expression::read(entry, format!("relations.{relation}.{prefix}{}", entry.key.value), scope.to_vec())
        };
        let spelled = |names: [(&str, Name); 4]| names.map(|(spelling, name)| (spelling.to_owned(), name));

        let mut scope = spelled(Name::OF_SOURCES).to_vec();
        scope.extend(around.has_labels.then(|| ("label".into(), Name::Label)));
        let when = table.read("when", |entry| expression(entry, "", &scope))?;
        let mut lets = Vec::new();
        for entry in table.read("let", Entry::table)?.map_or(&[][..], Table::entries) {
            if lets.len() == MAX_LETS {
                return Err(entry.key.place.problem(format!("a relation has at most {MAX_LETS} `let` names")));
            }
            check_let_name(&entry.key)?;
            lets.push((entry.key.value.clone(), expression(entry, "let.", &scope)?));
            scope.retain(|(name, _)| *name != entry.key.value);
            scope.push((entry.key.value.clone(), Name::Let(lets.len() - 1)));
        }
        let mut followups = None;
        if let Some(entry) = table.one_of(&["followup", "followups"])? {
            let shape = if entry.key.value == "followup" { Followups::One } else { Followups::Many };
            followups = Some((shape, expression(entry, "", &scope)?));
            scope.extend(spelled(Name::OF_FOLLOWUPS));
        }
        table.one_of(&["samples", "local"])?;
        let samples =
            |entry: &Entry| Ok(Placed { value: entry.integer(1, MAX_SAMPLES)? as usize, place: entry.place().clone() });
        let local = table.flag("local")?.then(|| table.get("local")).flatten().map(|entry| entry.key.place.clone());
        if local.is_some() {
            scope.retain(|(name, _)| name != "rank");
            scope.push(("rank".into(), Name::Let(lets.len())));
        }
        let expect = table.read("expect", |entry| expression(entry, "", &scope))?;
        if expect.is_none() && !around.has_rivals {
            let problem = table.place().problem(format!("{title} has no `expect`"));
            return Err(problem.help(r#"add what must be true, such as expect = "fy == fx""#));
        }
        Ok(Self {
            sources: table.read("sources", |entry| entry.integer(1, MAX_SOURCES))?.unwrap_or(1) as usize,
            when,
            lets,
            followups,
            expect,
            cause: table.read("cause", |entry| expression(entry, "", &scope))?,
            samples: table.read("samples", samples)?,
            local,
        })
    }

    /// In the order of evaluation.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let lets = self.lets.iter().map(|(_, expression)| expression);
        let followups = self.followups.iter().map(|(_, expression)| expression);
        self.when.iter().chain(lets).chain(followups).chain(&self.expect).chain(&self.cause)
    }
}

fn check_let_name(name: &Placed<String>) -> Result<(), Problem> {
    let Placed { value, place } = name;
    if Name::OF_SOURCES.iter().chain(&Name::OF_FOLLOWUPS).any(|(taken, _)| taken == value) {
        return Err(place
            .problem(format!("`{value}` already names an input or an output"))
            .help("choose another name"));
    }
    if !crate::expr::is_identifier(value) {
        return Err(place
            .problem(format!("`{value}` cannot be a name in an expression"))
            .help("use letters, digits and `_`, and no keyword"));
    }
    Ok(())
}
