//! Regular languages with intersection and complement, which the usual libraries lack.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::value::{MAX_DEPTH, Value};

#[derive(Debug)]
pub(super) struct Regex {
    shape: Shape,
    parts: Vec<Rc<Regex>>,
    depth: u32,
}

#[derive(Debug)]
enum Shape {
    Word(Rc<[u32]>),
    Range(u32, u32),
    Sequence,
    Union,
    Intersection,
    Complement,
    /// At least and at most so many times.
    Repeat(u32, u32),
}

fn language(shape: Shape, parts: Vec<Rc<Regex>>) -> Option<Rc<Regex>> {
    let depth = parts.iter().map(|part| part.depth + 1).max().unwrap_or(0);
    (depth <= MAX_DEPTH).then(|| Rc::new(Regex { shape, parts, depth }))
}

pub(super) fn apply(name: &str, indices: &[u32], arguments: &[Value]) -> Option<Value> {
    let leaf = |shape| language(shape, Vec::new());
    let parts = arguments.iter().map(|it| if let Value::Language(part) = it { Some(part.clone()) } else { None });
    let parts: Option<Vec<_>> = parts.collect();
    let made = match (name, indices, arguments) {
        ("str.to_re", [], [Value::Text(word)]) => leaf(Shape::Word(word.clone())),
        ("re.range", [], [Value::Text(low), Value::Text(high)]) => match (&**low, &**high) {
            (&[low], &[high]) => leaf(Shape::Range(low, high)),
            _ => leaf(Shape::Union),
        },
        ("re.none", [], []) => leaf(Shape::Union),
        ("re.allchar", [], []) => leaf(Shape::Range(0, u32::MAX)),
        ("re.all", [], []) => language(Shape::Complement, vec![leaf(Shape::Union)?]),
        ("re.++", [], _) => language(Shape::Sequence, parts?),
        ("re.union", [], _) => language(Shape::Union, parts?),
        ("re.inter", [], [_, ..]) => language(Shape::Intersection, parts?),
        ("re.comp", [], [_]) => language(Shape::Complement, parts?),
        ("re.diff", [], [_, ..]) => {
            let mut parts = parts?;
            let others = language(Shape::Complement, vec![language(Shape::Union, parts.split_off(1))?])?;
            language(Shape::Intersection, [parts, vec![others]].concat())
        }
        ("re.*", [], [_]) => language(Shape::Repeat(0, u32::MAX), parts?),
        ("re.+", [], [_]) => language(Shape::Repeat(1, u32::MAX), parts?),
        ("re.opt", [], [_]) => language(Shape::Repeat(0, 1), parts?),
        ("re.^", &[times], [_]) => language(Shape::Repeat(times, times), parts?),
        ("re.loop", &[least, most], [_]) => language(Shape::Repeat(least, most), parts?),
        _ => None,
    };
    made.map(Value::Language)
}

type Positions = BTreeSet<usize>;

impl Regex {
    pub(super) fn matches(&self, text: &[u32], fuel: &mut u64) -> Option<bool> {
        Some(self.ends(text, 0, fuel)?.contains(&text.len()))
    }

    /// Where the matches that begin at `start` end.
    fn ends(&self, text: &[u32], start: usize, fuel: &mut u64) -> Option<Positions> {
        let mut parts = self.parts.iter();
        let ends: Positions = match self.shape {
            Shape::Word(ref word) => {
                text[start..].starts_with(word).then_some(start + word.len()).into_iter().collect()
            }
            Shape::Range(low, high) => {
                text.get(start).filter(|code| (low..=high).contains(code)).map(|_| start + 1).into_iter().collect()
            }
            Shape::Sequence => parts.try_fold([start].into(), |starts, part| part.ends_from(text, &starts, fuel))?,
            Shape::Union => {
                parts.try_fold(Positions::new(), |ends, part| Some(&ends | &part.ends(text, start, fuel)?))?
            }
            Shape::Intersection => {
                let first = parts.next()?.ends(text, start, fuel)?;
                parts.try_fold(first, |ends, part| Some(&ends & &part.ends(text, start, fuel)?))?
            }
            Shape::Complement => &Positions::from_iter(start..=text.len()) - &parts.next()?.ends(text, start, fuel)?,
            Shape::Repeat(least, most) if least > most => Positions::new(),
            Shape::Repeat(least, most) => {
                let (part, mut ends) = (parts.next()?, Positions::from([start]));
                for _ in 0..least {
                    ends = part.ends_from(text, &ends, fuel)?;
                }
                // An end that is reached again, by more turns, leads to nothing new.
                let (mut newest, mut turns) = (ends.clone(), least);
                while turns < most && !newest.is_empty() {
                    newest = part.ends_from(text, &newest, fuel)?.into_iter().filter(|&end| ends.insert(end)).collect();
                    turns += 1;
                }
                ends
            }
        };
        *fuel = fuel.checked_sub(1 + ends.len() as u64)?;
        Some(ends)
    }

    fn ends_from(&self, text: &[u32], starts: &Positions, fuel: &mut u64) -> Option<Positions> {
        *fuel = fuel.checked_sub(1)?;
        let mut ends = Positions::new();
        for &start in starts {
            ends.extend(self.ends(text, start, fuel)?);
        }
        Some(ends)
    }
}
