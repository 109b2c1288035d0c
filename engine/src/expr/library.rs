//! Functions that tools add to expressions. They take and give plain values, so a tool knows no Starlark.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use allocative::Allocative;
use starlark::any::ProvidesStaticType;
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_simple_value;
use starlark::values::{NoSerialize, StarlarkPagablePanic, StarlarkValue, Value as Star, starlark_value};

use super::bridge::{thawed, to_value};
use super::random::Stream;
use crate::campaign::Media;
use crate::draws::Draws;
use crate::files::Files;
use crate::tool::Tool;
use crate::value::{Tensor, Value};

#[derive(Debug)]
pub struct Builtin {
    /// With its namespace, if it has one: `image.rotate`.
    pub name: &'static str,
    /// Each can be given by position or by name.
    pub parameters: &'static [&'static str],
    pub run: fn(&mut Call<'_>) -> Result<Value, String>,
}

pub struct Call<'a> {
    parameters: &'static [&'static str],
    arguments: Vec<Option<Value>>,
    pub draws: &'a mut Draws,
    pub setting: &'a Setting,
}

impl Call<'_> {
    /// Nothing if it was left out, or is `None`.
    pub fn given(&self, name: &str) -> Option<&Value> {
        let position = self.parameters.iter().position(|known| *known == name)?;
        self.arguments[position].as_ref().filter(|value| !matches!(value, Value::Null))
    }

    pub fn value(&self, name: &str) -> Result<&Value, String> {
        self.given(name).ok_or_else(|| format!("it needs `{name}`"))
    }

    pub fn tensor(&self, name: &str) -> Result<Arc<Tensor>, String> {
        match self.value(name)? {
            Value::Tensor(tensor) => Ok(tensor.clone()),
            other => Err(format!("`{name}` must be a tensor, and is of type `{}`", other.type_name())),
        }
    }

    /// A finite one. Without a `default`, it must be given.
    pub fn number(&self, name: &str, default: Option<f64>) -> Result<f64, String> {
        if let (None, Some(default)) = (self.given(name), default) {
            return Ok(default);
        }
        let value = self.value(name)?;
        let finite = value.as_f64().filter(|number| number.is_finite());
        finite.ok_or_else(|| format!("`{name}` must be a finite number, and is {}", value.preview(40)))
    }
}

/// The campaign around an expression.
pub struct Setting {
    pub files: Arc<dyn Files>,
    media: OnceLock<Media>,
    remembered: Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>,
}

impl Setting {
    pub(crate) fn new(files: Arc<dyn Files>) -> Self {
        Self { files, media: OnceLock::new(), remembered: Mutex::default() }
    }

    /// What the sources are, as declared or as found in their files.
    pub fn media(&self) -> Media {
        self.media.get().copied().unwrap_or_default()
    }

    pub(crate) fn set_media(&self, media: Media) {
        self.media.get_or_init(|| media);
    }

    pub fn recall<T: Any + Send + Sync>(&self, key: &str) -> Option<Arc<T>> {
        self.remembered.lock().expect("nothing panics under this lock").get(key)?.clone().downcast().ok()
    }

    /// Keeps what is dear to make, for as long as the campaign runs here.
    pub fn remember<T: Any + Send + Sync>(&self, key: &str, made: T) -> Arc<T> {
        let made = Arc::new(made);
        self.remembered.lock().expect("nothing panics under this lock").insert(key.into(), made.clone());
        made
    }
}

static LIBRARY: OnceLock<Vec<&'static Builtin>> = OnceLock::new();

/// Makes the tools' functions known to every expression of this process. It comes before any is read.
pub fn install(tools: &[Box<dyn Tool>]) {
    LIBRARY.get_or_init(|| tools.iter().flat_map(|tool| tool.builtins()).collect());
}

pub(super) fn register(builder: &mut GlobalsBuilder) {
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    for &builtin in LIBRARY.get_or_init(Vec::new) {
        match builtin.name.split_once('.') {
            Some((namespace, name)) => namespaces.entry(namespace).or_default().push((name, builtin)),
            None => builder.set(builtin.name, Function(builtin)),
        }
    }
    for (namespace, members) in namespaces {
        builder.namespace(namespace, |inner| members.iter().for_each(|&(name, it)| inner.set(name, Function(it))));
    }
}

#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative, StarlarkPagablePanic)]
struct Function(#[allocative(skip)] &'static Builtin);

starlark_simple_value!(Function);

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}({})", self.0.name, self.0.parameters.join(", "))
    }
}

#[starlark_value(type = "builtin")]
impl<'v> StarlarkValue<'v> for Function {
    fn invoke(
        &self,
        _me: Star<'v>,
        given: &Arguments<'v, '_>,
        evaluator: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Star<'v>> {
        let (Builtin { parameters, run, .. }, heap) = (self.0, evaluator.heap());
        let complaint = |why: &str| starlark::Error::new_other(anyhow::anyhow!("{self}: {why}"));
        let mut arguments = vec![None; parameters.len()];
        for (position, value) in given.positions(heap)?.enumerate() {
            *arguments.get_mut(position).ok_or_else(|| complaint("it got too many arguments"))? =
                Some(to_value(value, heap)?);
        }
        for (name, value) in given.names_map()? {
            let position = parameters.iter().position(|known| *known == name.as_str());
            let position = position.ok_or_else(|| complaint(&format!("it takes no `{}`", name.as_str())))?;
            if arguments[position].replace(to_value(value, heap)?).is_some() {
                return Err(complaint(&format!("it got `{}` twice", name.as_str())));
            }
        }
        let stream = evaluator.extra.and_then(|extra| extra.downcast_ref::<Stream>());
        let stream = stream.ok_or_else(|| complaint("a script can call it only inside its functions"))?;
        let made = run(&mut Call { parameters, arguments, draws: &mut stream.draws(), setting: &stream.setting });
        Ok(thawed(&made.map_err(|why| complaint(&why))?, heap))
    }
}
