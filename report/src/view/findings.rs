//! A finding, with each source beside its follow-up.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use morphgrid_engine::text::printable;
use morphgrid_engine::value::Value;
use serde_json::{Value as Json, json};

use super::View;
use super::marks::{self, Marked};
use super::picture;
use crate::text::{counted, thousands};
use crate::{Example, Finding, Report};

const PREVIEW_WIDTH: usize = 120;

/// Its row in the list.
pub(super) fn listed(report: &Report, finding: &Finding) -> Json {
    let cause = finding.cause.as_ref().map(|cause| match cause.as_str() {
        Some(text) if text.len() <= 4 * PREVIEW_WIDTH => printable(text),
        _ => cause.preview(PREVIEW_WIDTH),
    });
    let source = match &finding.sources[..] {
        [] => None,
        [only @ Value::Tensor(tensor)] if tensor.size() > PREVIEW_WIDTH => Some(format!("x is a {}", kind(only))),
        [only] => Some(format!("x = {}", only.preview(PREVIEW_WIDTH))),
        several => Some(format!("xs = {}", Value::List(several.into()).preview(PREVIEW_WIDTH))),
    };
    json!({
        "id": finding.id, "relation": finding.relation, "place": report.place_of(finding), "kind": finding.kind, "count": finding.count,
        "class": finding.class.as_deref().map(printable),
        "cause": cause, "is_external": report.external.is_some(),
        "source": source,
        "fails": report.fails_on(finding),
        "remark": report.remark_on(finding),
    })
}

fn examples(finding: &Finding) -> impl Iterator<Item = Example> {
    [finding.witness()].into_iter().chain(finding.examples.iter().cloned())
}

/// With the names of the parts that hold whole what it had to cut.
pub(super) fn shown(view: &View<'_>, finding: &Finding) -> (Json, Vec<String>) {
    let (relation, mut cut) = (view.report.relation_of(finding), Vec::new());
    let examples = examples(finding).enumerate().map(|(position, example)| {
        Writer { prefix: format!("values/{}/{position}", finding.id), cut: &mut cut }.example(&example)
    });
    let mut shown = listed(view.report, finding);
    shown["examples"] = examples.collect();
    shown["about"] = json!(relation.and_then(|relation| relation.about.as_ref()));
    shown["expect"] = json!(relation.and_then(|relation| relation.expect.as_ref()));
    shown["files"] = finding.files.iter().map(|(name, text)| json!({"name": name, "text": text})).collect();
    shown["schedule"] = json!(finding.schedule.map(crate::text::chance::schedule));
    shown["shrunk"] = finding.shrunk.into();
    shown["replay"] = json!(view.report.input_file_of(finding).is_none().then(|| (view.replay)(&finding.id)));
    (shown, cut)
}

/// One value as a file to save. `key` is as [`Writer::value`] made it.
pub(super) fn whole(finding: &Finding, example: usize, key: &str) -> Option<Json> {
    let (group, (role, position)) = (examples(finding).nth(example)?, key.split_once('-')?);
    let position: usize = position.parse().ok()?;
    let value = match (role, &group.lets) {
        ("x", _) => group.sources.get(position)?,
        ("y", _) => group.followups.get(position)?,
        ("fx", _) => group.source_outputs.get(position)?,
        ("fy", _) => group.followup_outputs.get(position)?,
        ("let", Value::Dict(lets)) => &lets.get(position)?.1,
        _ => return None,
    };
    let name = |extension: &str| format!("{}-{key}.{extension}", finding.id);
    Some(match value {
        Value::Str(text) => json!({"name": name("txt"), "text": &**text}),
        Value::Bytes(bytes) => {
            json!({"name": name(picture::format_of(bytes).unwrap_or("bin")), "base64": BASE64.encode(bytes)})
        }
        other => json!({"name": name("json"), "text": other.to_json()}),
    })
}

struct Writer<'a> {
    prefix: String,
    cut: &'a mut Vec<String>,
}

/// Some inputs or outputs. `of` is how many there would be, had every call given one.
struct Side<'a> {
    role: &'static str,
    values: &'a [Value],
    of: usize,
}

impl Writer<'_> {
    fn example(&mut self, example: &Example) -> Json {
        let Example { index, source: _, label, sources, followups, source_outputs, followup_outputs, lets, message } =
            example;
        let lets = if let Value::Dict(lets) = lets { &lets[..] } else { &[] };
        let lets: Vec<_> = (lets.iter().enumerate())
            .map(|(at, (name, value))| {
                self.value(name.as_str().unwrap_or_default(), &format!("let-{at}"), value, None, marks::alone(value))
            })
            .collect();
        let side = |role, values, of: &[Value]| Side { role, values, of: of.len() };
        json!({
            "index": index.to_string(),
            "label": label.as_ref().map(|label| label.preview(PREVIEW_WIDTH)),
            "message": message.as_deref().map(printable),
            "lets": lets,
            "inputs": self.pair(side("x", sources, sources), side("y", followups, followups)),
            "outputs": self.pair(side("fx", source_outputs, sources), side("fy", followup_outputs, followups)),
        })
    }

    /// A follow-up is compared with the only source, or with the one at its own position.
    fn pair(&mut self, left: Side<'_>, right: Side<'_>) -> Json {
        let is_one_to_one = left.of == right.of;
        let lefts = left.values.iter().enumerate().map(|(at, value)| {
            let partner = right.values.get(at).filter(|_| is_one_to_one);
            let marked = partner.map_or_else(|| marks::alone(value), |partner| marks::between(value, partner).0);
            self.value(&left.name(at), &left.key(at), value, partner, marked)
        });
        let lefts: Vec<_> = lefts.collect();
        let rights = right.values.iter().enumerate().map(|(at, value)| {
            let partner_at = if is_one_to_one { Some(at) } else { (left.of == 1).then_some(0) };
            let partner = partner_at.and_then(|at| left.values.get(at));
            let marked = partner.map_or_else(|| marks::alone(value), |partner| marks::between(partner, value).1);
            let is_unmarked = marked.is_cut && marked.pieces.len() < 2;
            let mut shown = self.value(&right.name(at), &right.key(at), value, partner, marked);
            if let Some((partner_at, partner)) = partner_at.zip(partner) {
                let name = left.name(partner_at);
                shown["partner"] = partner_at.into();
                shown["note"] = json!(
                    difference(partner, value, &name).or(is_unmarked.then(|| format!("unlike {name} further on")))
                );
            }
            shown
        });
        json!({"left": lefts, "right": Json::from_iter(rights)})
    }

    fn value(&mut self, name: &str, key: &str, value: &Value, partner: Option<&Value>, marked: Marked) -> Json {
        let picture = picture::of(value, partner);
        let whole = (marked.is_cut || picture.is_some()).then(|| format!("{}/{key}", self.prefix));
        self.cut.extend(whole.clone());
        json!({
            "name": name, "kind": kind(value), "pieces": marked.pieces, "is_cut": marked.is_cut,
            "is_a_file": matches!(value, Value::Bytes(_)), "picture": picture, "whole": whole,
        })
    }
}

impl Side<'_> {
    fn name(&self, position: usize) -> String {
        if self.of == 1 { self.role.into() } else { format!("{}s[{position}]", self.role) }
    }

    fn key(&self, position: usize) -> String {
        format!("{}-{position}", self.role)
    }
}

fn kind(value: &Value) -> String {
    match value {
        Value::Str(text) => format!("string of {}", counted(text.chars().count() as u64, "character")),
        Value::Bytes(bytes) => counted(bytes.len() as u64, "byte"),
        Value::List(items) => format!("list of {}", thousands(items.len() as u64)),
        Value::Tensor(tensor) => format!("{} tensor {:?}", tensor.dtype().name(), tensor.shape()),
        other => other.type_name().into(),
    }
}

/// What the marks cannot show at a glance.
fn difference(left: &Value, right: &Value, left_name: &str) -> Option<String> {
    let size = |gap: f64| if (1e-3..1e6).contains(&gap.abs()) { format!("{gap:.4}") } else { format!("{gap:.3e}") };
    match (left, right) {
        _ if left.is_identical(right) => Some(format!("the same as {left_name}")),
        (Value::Float(left), Value::Float(right)) if left != right && (right - left).is_finite() => Some(format!(
            "{} {} than {left_name}",
            size((right - left).abs()),
            if right > left { "more" } else { "less" }
        )),
        (Value::Tensor(left), Value::Tensor(right)) if left.shape() == right.shape() => {
            let unlike = left.elements().zip(right.elements()).filter(|(left, right)| !left.is_identical(right));
            let gaps =
                unlike.map(|(left, right)| left.as_f64().zip(right.as_f64()).map_or(1.0, |(a, b)| (a - b).abs()));
            let (count, widest) = gaps.fold((0, 0.0), |(count, widest), gap| (count + 1, gap.max(widest)));
            Some(format!("unlike {left_name} in {}, by at most {}", counted(count, "element"), size(widest)))
        }
        _ => None,
    }
}
