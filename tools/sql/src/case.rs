//! An input of the `sql` target: a database, and what to ask it.

use std::sync::{Arc, LazyLock};

use morphgrid_engine::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub script: Arc<str>,
    /// Generated statements may break a constraint, and are then simply without effect.
    pub ignores_errors: bool,
}

impl PartialEq for Setup {
    /// A user's data can be megabytes, and is mostly the very same text.
    fn eq(&self, other: &Self) -> bool {
        self.ignores_errors == other.ignores_errors
            && (Arc::ptr_eq(&self.script, &other.script) || self.script == other.script)
    }
}

impl Setup {
    pub(crate) fn with(&self, query: &str) -> Value {
        static KEYS: LazyLock<[Value; 3]> = LazyLock::new(|| ["setup", "query", "ignore_errors"].map(Value::from));
        let fields = [Value::Str(self.script.clone()), query.into(), Value::Bool(true)];
        Value::Dict(KEYS.iter().cloned().zip(fields).take(2 + usize::from(self.ignores_errors)).collect())
    }
}

/// The error says what an input should be.
pub(crate) fn read(input: &Value) -> Result<(Setup, &str), String> {
    let ignores_errors = matches!(input.field("ignore_errors"), Some(Value::Bool(true)));
    match (input.field("setup"), input.field("query").unwrap_or(input)) {
        (Some(Value::Str(script)), Value::Str(query)) => Ok((Setup { script: script.clone(), ignores_errors }, query)),
        (None, Value::Str(query)) => Ok((Setup { script: "".into(), ignores_errors }, query)),
        _ => Err("an input of `sql` is a string, or a dict with the strings `setup` and `query`".into()),
    }
}
