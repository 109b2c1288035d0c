//! Expressions given as `{ python = "module:function" }`.
//!
//! The hooks' interpreter is a target like any other, and takes two sorts of input:
//! `{"describe": FUNCTION, "names": […]}` gives the names that the function takes, and
//! `{"call": FUNCTION, "names": {…}, "state": N, "script": […] or null, "record": BOOL}` gives
//! `[value, state, [[value, low, high]…]]`, so that the group's stream goes on where the hook left it.

use super::Local;
use crate::campaign::{Expression, Function};
use crate::draws::{Choice, Number};
use crate::group::{Binding, Group, Name};
use crate::host::{Halt, Host};
use crate::problem::Placed;
use crate::target::{Answer, Pace};
use crate::value::Value;

/// Loads the function, and returns the part of the scope that it takes.
pub(super) fn describe(
    expression: &Expression,
    function: &Placed<Function>,
    host: &mut dyn Host,
) -> Result<Vec<(String, Name)>, Halt> {
    let offered = expression.scope.iter().map(|(name, _)| name.as_str().into()).collect();
    let request = Value::record([("describe", function.value.to_string().as_str().into()), ("names", offered)]);
    let reply = host.hooks()?.call(&[request], Pace::Everything)?.pop();
    let taken = output(reply.map(|reply| reply.answer))
        .map_err(|why| function.place.problem(format!("cannot use the hook {}: {why}", function.value)))?;
    let taken = taken.as_list().unwrap_or_default();
    Ok(expression
        .scope
        .iter()
        .filter(|(name, _)| taken.iter().any(|taken| taken.as_str() == Some(name)))
        .cloned()
        .collect())
}

pub(super) fn evaluate(
    function: &str,
    reads: &[(String, Name)],
    groups: Vec<&mut Group>,
    host: &mut dyn Host,
    mut conclude: impl FnMut(&mut Group, Result<Local, String>),
) -> Result<(), Halt> {
    let (mut asked, mut requests) = (Vec::new(), Vec::new());
    for group in groups {
        match request(function, reads, group) {
            Ok(request) => {
                requests.push(request);
                asked.push(group);
            }
            Err(why) => conclude(group, Err(why)),
        }
    }
    for (group, reply) in asked.into_iter().zip(host.hooks()?.call(&requests, Pace::Everything)?) {
        let value = output(Some(reply.answer))
            .and_then(|reply| absorb(&reply, group).ok_or_else(|| "the hook's reply is malformed".to_owned()));
        conclude(group, value.map(Local::Plain));
    }
    Ok(())
}

fn request(function: &str, reads: &[(String, Name)], group: &Group) -> Result<Value, String> {
    let mut names = Vec::new();
    for (spelling, name) in reads {
        let value = match group.lookup(*name) {
            Ok(Binding::One(value)) => value.clone(),
            Ok(Binding::Many(values)) => Value::List(values.into()),
            Ok(Binding::Let(local)) => local.clone().into_sendable()?,
            // A hook that takes every name must still work where there are no follow-ups.
            Err(_) => Value::Null,
        };
        names.push((spelling.as_str(), value));
    }
    let script =
        group.draws.unplayed().map_or(Value::Null, |numbers| numbers.iter().map(|number| number.to_value()).collect());
    Ok(Value::record([
        ("call", function.into()),
        ("names", Value::record(names)),
        ("state", i128::from(group.draws.state()).into()),
        ("script", script),
        ("record", Value::Bool(group.draws.choices().is_some())),
    ]))
}

fn output(answer: Option<Answer>) -> Result<Value, String> {
    match answer {
        Some(Answer::Output(value)) => Ok(value),
        Some(Answer::Failed(failure)) => Err(failure.message),
        _ => Err("the hook gave no answer".into()),
    }
}

fn absorb(reply: &Value, group: &mut Group) -> Option<Value> {
    let [value, state, choices] = reply.as_list()? else { return None };
    let choices = choices.as_list()?.iter().map(|choice| {
        match choice.as_list()?.iter().map(Number::from_value).collect::<Option<Vec<_>>>()?[..] {
            [Number::Int(value), Number::Int(low), Number::Int(high)] if low <= high => {
                Some(Choice::Int { value, low, high })
            }
            [Number::Float(value), Number::Float(low), Number::Float(high)] if low <= high => {
                Some(Choice::Float { value, low, high })
            }
            _ => None,
        }
    });
    group.draws.advance(state.to_bigint()?.try_into().ok()?, choices.collect::<Option<Vec<_>>>()?);
    Some(value.clone())
}
