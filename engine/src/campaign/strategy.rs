//! The keys of `[sources]` that say how its first cases are chosen.

use super::{Entry, Expression, Table};
use crate::group::Name;
use crate::problem::{Placed, Problem};

pub(super) const KEYS: [&str; 8] =
    ["strategy", "runs", "method", "goal", "depth", "categories", "constraints", "combine"];
const DEFAULT_RUNS: u64 = 20_000;
const MAX_RUNS: u64 = 1_000_000_000;
const MAX_CATEGORIES: usize = 32;
const MAX_CHOICES: usize = 64;

#[derive(Clone, Debug)]
pub struct StrategySpec {
    /// In the order in which they run. `random` is not among them.
    pub names: Vec<Placed<String>>,
    pub runs: u64,
    pub categories: Vec<Category>,
    /// Each reads the categories by name, as the names of their choices.
    pub constraints: Vec<Expression>,
    /// All of `[sources]`, for the tool to read its own keys from.
    pub table: Table,
}

#[derive(Clone, Debug)]
pub struct Category {
    pub name: String,
    /// A case has the first whose expression is true of it.
    pub choices: Vec<(String, Expression)>,
}

impl StrategySpec {
    pub(super) fn read(table: &Table) -> Result<Option<Self>, Problem> {
        let mut names = table.paths("strategy")?;
        if table.get("strategy").is_none()
            && let Some(stray) = KEYS.iter().find_map(|key| table.get(key))
        {
            let problem = stray.key.place.problem(format!("`{}` needs a `strategy`", stray.key.value));
            return Err(problem.help(r#"add one, such as strategy = "search""#));
        }
        names.retain(|name| name.value != "random");
        if names.is_empty() {
            return Ok(None);
        }
        let categories = table.read("categories", read_categories)?.unwrap_or_default();
        let scope: Vec<_> = (0..).zip(&categories).map(|(at, it)| (it.name.clone(), Name::Let(at))).collect();
        let constraints = table.get("constraints").map(|it| it.list().unwrap_or(std::slice::from_ref(it)));
        let constraints = (0..).zip(constraints.unwrap_or_default()).map(|(position, entry)| {
            Expression::read(entry, format!("sources.constraints[{position}]"), scope.clone())
        });
        Ok(Some(Self {
            names,
            runs: table.read("runs", |entry| entry.integer(1, MAX_RUNS))?.unwrap_or(DEFAULT_RUNS),
            constraints: constraints.collect::<Result<_, _>>()?,
            categories,
            table: table.clone(),
        }))
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.categories.iter().flat_map(|it| &it.choices).map(|(_, expression)| expression).chain(&self.constraints)
    }
}

fn read_categories(entry: &Entry) -> Result<Vec<Category>, Problem> {
    let categories = entry.table()?.entries();
    if categories.len() > MAX_CATEGORIES {
        return Err(entry.must_be(&format!("a table of at most {MAX_CATEGORIES} categories")));
    }
    let read = |category: &Entry| {
        let name = category.key.value.clone();
        if !crate::expr::is_identifier(&name) {
            let problem = category.key.place.problem(format!("`{name}` cannot be a name in an expression"));
            return Err(problem.help("use letters, digits and `_`, and no keyword"));
        }
        let choices = category.table().ok().map(Table::entries).filter(|it| (1..=MAX_CHOICES).contains(&it.len()));
        let choices = choices.ok_or_else(|| {
            let problem = category.must_be(&format!("a table of 1 to {MAX_CHOICES} choices"));
            problem.help(r#"write { empty = "len(x) == 0", some = "len(x) > 0" }"#)
        })?;
        let choices = choices.iter().map(|choice| {
            let key = format!("sources.categories.{name}.{}", choice.key.value);
            Ok((choice.key.value.clone(), Expression::read(choice, key, vec![("x".into(), Name::X)])?))
        });
        Ok(Category { choices: choices.collect::<Result<_, Problem>>()?, name })
    };
    categories.iter().map(read).collect()
}
