//! What some values have in common, and the places in them where a change can be made.

use morphgrid_engine::value::Value;

/// A list of one length up to this is taken for arguments, which may each mean something else.
const MOST_ARGUMENTS: usize = 6;
const MOST_SLOTS: usize = 12;

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// With the middle one of their sizes, as a power of ten.
    Number {
        is_whole: bool,
        scale: f64,
    },
    Bool,
    Text,
    /// `fields` is empty unless all have one short length.
    List {
        item: Box<Shape>,
        shortest: usize,
        is_fixed: bool,
        fields: Vec<Shape>,
    },
    Record(Vec<(Value, Shape)>),
    Tensor {
        axes: usize,
    },
    Other,
}

impl Shape {
    pub(crate) fn of(values: &[&Value]) -> Self {
        let all = |is: fn(&Value) -> bool| values.iter().all(|value| is(value));
        match values.first() {
            Some(_) if all(|it| it.as_f64().is_some()) => {
                let mut sizes = Vec::from_iter(
                    values.iter().filter_map(|it| it.as_f64()).map(f64::abs).filter(|it| it.is_normal()),
                );
                sizes.sort_by(f64::total_cmp);
                let scale = sizes.get(sizes.len() / 2).map_or(1.0, |&it| libm::pow(10.0, libm::log10(it).round()));
                Self::Number { is_whole: all(|it| !matches!(it, Value::Float(_))), scale }
            }
            Some(_) if all(|it| matches!(it, Value::Bool(_))) => Self::Bool,
            Some(_) if all(|it| it.as_str().is_some()) => Self::Text,
            Some(_) if all(|it| it.as_list().is_some()) => {
                let lists = Vec::from_iter(values.iter().filter_map(|it| it.as_list()));
                let shortest = lists.iter().map(|it| it.len()).min().unwrap_or(0);
                let is_fixed = lists.iter().all(|it| it.len() == shortest);
                let field = |at: usize| Self::of(&Vec::from_iter(lists.iter().map(|it| &it[at])));
                let fields = (0..shortest).filter(|_| is_fixed && shortest <= MOST_ARGUMENTS).map(field).collect();
                let item = Self::of(&Vec::from_iter(lists.iter().flat_map(|it| it.iter().take(32))));
                Self::List { item: Box::new(item), shortest, is_fixed, fields }
            }
            Some(Value::Dict(entries)) => {
                let field = |(key, _): &(Value, Value)| {
                    let values: Vec<_> = values.iter().map(|it| child(it, key)).collect::<Option<_>>()?;
                    Some((key.clone(), Self::of(&values)))
                };
                entries.iter().take(MOST_SLOTS).map(field).collect::<Option<_>>().map_or(Self::Other, Self::Record)
            }
            Some(Value::Tensor(first)) if all(|it| matches!(it, Value::Tensor(_))) => {
                Self::Tensor { axes: first.shape().len() }
            }
            _ => Self::Other,
        }
    }

    /// For a number, or for lists of numbers, with how deeply those nest.
    pub(crate) fn numbers(&self) -> Option<(bool, f64, usize)> {
        match self {
            &Self::Number { is_whole, scale } => Some((is_whole, scale, 0)),
            Self::List { item, .. } => {
                item.numbers().filter(|it| it.2 < 2).map(|(is_whole, scale, depth)| (is_whole, scale, depth + 1))
            }
            _ => None,
        }
    }

    /// The scale of the largest floats in it, if it has any.
    pub(crate) fn float_scale(&self) -> Option<f64> {
        match self {
            &Self::Number { is_whole, scale } => (!is_whole).then_some(scale),
            Self::List { item, fields, .. } => {
                fields.iter().chain([&**item]).filter_map(Self::float_scale).reduce(f64::max)
            }
            Self::Record(fields) => fields.iter().filter_map(|(_, it)| it.float_scale()).reduce(f64::max),
            Self::Tensor { .. } => Some(1.0),
            _ => None,
        }
    }

    pub(crate) fn fields(&self) -> Vec<(Value, &Self)> {
        match self {
            Self::List { fields, .. } => (0..).map(Value::Int).zip(fields).collect(),
            Self::Record(fields) => fields.iter().map(|(key, shape)| (key.clone(), shape)).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number { is_whole: a, .. }, Self::Number { is_whole: b, .. }) => a == b,
            (Self::List { item: a, .. }, Self::List { item: b, .. }) => a.is_like(b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// The whole, and then its fields.
    pub(crate) fn slots(&self) -> Vec<Slot<'_>> {
        let fields = self.fields().into_iter().map(|(key, shape)| Slot { key: Some(key), shape, whole: self });
        [Slot { key: None, shape: self, whole: self }].into_iter().chain(fields).collect()
    }
}

fn child<'v>(value: &'v Value, key: &Value) -> Option<&'v Value> {
    match value {
        Value::List(items) => items.get(key.as_i64()? as usize),
        Value::Dict(entries) => entries.iter().find(|(own, _)| own == key).map(|(_, item)| item),
        _ => None,
    }
}

pub(crate) fn literal(value: &Value) -> String {
    match value {
        // JSON's escapes are Starlark's too.
        Value::Str(_) => value.to_json(),
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Dict(entries) => {
            let pairs = entries.iter().map(|(key, item)| format!("{}: {}", literal(key), literal(item)));
            format!("{{{}}}", Vec::from_iter(pairs).join(", "))
        }
        _ => value.preview(usize::MAX),
    }
}

/// A value, or one field of it.
#[derive(Clone)]
pub(crate) struct Slot<'s> {
    pub key: Option<Value>,
    pub shape: &'s Shape,
    pub whole: &'s Shape,
}

impl Slot<'_> {
    /// The expression for it, in the value that `name` stands for.
    pub(crate) fn of(&self, name: &str) -> String {
        self.key.as_ref().map_or(name.into(), |key| format!("{name}[{}]", literal(key)))
    }

    /// How a sentence calls it.
    pub(crate) fn called(&self, whole: &str, name: &str) -> String {
        if self.key.is_some() { self.of(name) } else { whole.into() }
    }

    /// For the name of a relation.
    pub(crate) fn suffix(&self) -> String {
        self.key
            .as_ref()
            .map(|key| format!("-{}", key.as_str().map_or_else(|| literal(key), str::to_owned)))
            .unwrap_or_default()
    }

    pub(crate) fn replaced(&self, new: String) -> String {
        match &self.key {
            Some(key) => self.whole.rebuilt(&[(key.clone(), new)]),
            None => new,
        }
    }

    pub(crate) fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        self.key.as_ref().map_or(Some(value), |key| child(value, key))
    }

    pub(crate) fn put(&self, value: &Value, new: Value) -> Value {
        let pick = |own: &Value, old: &Value| if Some(own) == self.key.as_ref() { new.clone() } else { old.clone() };
        match value {
            _ if self.key.is_none() => new,
            Value::List(items) => (0..).zip(items.iter()).map(|(at, item)| pick(&Value::Int(at), item)).collect(),
            Value::Dict(entries) => {
                Value::Dict(entries.iter().map(|(key, item)| (key.clone(), pick(key, item))).collect())
            }
            other => other.clone(),
        }
    }
}

impl Shape {
    /// The expression for `x` with some fields replaced.
    pub(crate) fn rebuilt(&self, changes: &[(Value, String)]) -> String {
        if let Self::Record(_) = self {
            let pairs = Vec::from_iter(changes.iter().map(|(key, new)| format!("{}: {new}", literal(key))));
            return format!("x | {{{}}}", pairs.join(", "));
        }
        let field = |(key, _): (Value, _)| {
            changes.iter().find(|it| it.0 == key).map_or_else(|| format!("x[{}]", literal(&key)), |it| it.1.clone())
        };
        format!("[{}]", Vec::from_iter(self.fields().into_iter().map(field)).join(", "))
    }
}
