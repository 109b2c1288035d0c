//! The criteria, as `[coverage]` names them.

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::problem::{Place, Placed, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Nc(f32),
    Kmnc(usize),
    Nbc,
    Snac,
    Tknc(usize),
    Tknp(usize),
    Pairs(f32),
    Novelty(f32),
    Lsa(usize),
    Dsa(usize),
    States(usize),
    Transitions(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Criterion {
    /// As it was written.
    pub name: String,
    pub kind: Kind,
}

const SPELLINGS: &str =
    "nc:T, kmnc:K, nbc, snac, tknc:K, tknp:K, pairs:T, novelty:D, lsa:K, dsa:K, states:M, transitions:M";

impl Criterion {
    /// `others` are further words that could have been meant.
    pub(crate) fn read(Placed { value: name, place }: &Placed<String>, others: &[&str]) -> Result<Self, Problem> {
        let (word, parameter) = name.split_once(':').map_or((&**name, None), |(word, rest)| (word, Some(rest.trim())));
        let needs = |what: &str, example: &str| {
            place
                .problem(format!("`{word}` takes {what} after a colon"))
                .help(format!(r#"write for example "{word}:{example}""#))
        };
        let count = |most: usize, default: Option<usize>| {
            let read = parameter.map_or(default, |text| text.parse().ok().filter(|count| (1..=most).contains(count)));
            read.ok_or_else(|| needs(&format!("a whole number from 1 to {most}"), "10"))
        };
        let number = |default| parameter.map_or(default, |text| text.parse::<f32>().ok().filter(|it| it.is_finite()));
        let threshold = || number(Some(0.0)).ok_or_else(|| needs("a threshold", "0.5"));
        let kind = match word {
            "nbc" | "snac" if parameter.is_some() => {
                return Err(place.problem(format!("`{word}` takes no number")).help("remove it"));
            }
            "nbc" => Kind::Nbc,
            "snac" => Kind::Snac,
            "nc" => Kind::Nc(threshold()?),
            "pairs" => Kind::Pairs(threshold()?),
            "kmnc" => Kind::Kmnc(count(1_000_000, None)?),
            "tknc" => Kind::Tknc(count(1_000_000, None)?),
            "tknp" => Kind::Tknp(count(1_000_000, None)?),
            "novelty" => {
                Kind::Novelty(number(None).filter(|&it| it > 0.0).ok_or_else(|| needs("a distance above 0", "2"))?)
            }
            "lsa" => Kind::Lsa(count(1_000_000, Some(1_000))?),
            "dsa" => Kind::Dsa(count(1_000_000, Some(1_000))?),
            "states" => Kind::States(count(1_000, Some(10))?),
            "transitions" => Kind::Transitions(count(1_000, Some(10))?),
            _ => {
                let known = SPELLINGS.split(", ").filter_map(|it| it.split(':').next()).chain(others.iter().copied());
                let all = others.iter().chain([&SPELLINGS]).copied().collect::<Vec<_>>().join(", ");
                return Err(place.problem(format!("`{word}` is no criterion")).suggest(
                    word,
                    known,
                    format!("choose from {all}"),
                ));
            }
        };
        Ok(Self { name: name.clone(), kind })
    }
}

impl Kind {
    pub(crate) fn needs_a_profile(self) -> bool {
        !matches!(self, Self::Nc(_) | Self::Tknc(_) | Self::Tknp(_) | Self::Pairs(_) | Self::Novelty(_))
    }

    /// Into how many parts it cuts each axis of the space of recurrent states, if it is about those.
    pub(crate) fn state_parts(self) -> Option<usize> {
        if let Self::States(parts) | Self::Transitions(parts) = self { Some(parts) } else { None }
    }
}

/// `[coverage]`, with the criterion that guides `[fuzz]` added.
pub(crate) struct Options {
    pub criteria: Vec<Criterion>,
    /// Empty for those that the network finds itself.
    pub layers: Vec<String>,
    pub place: Place,
}

impl Options {
    pub(crate) fn read(table: Option<&Table>, guide: Option<&Placed<Criterion>>) -> Result<Option<Self>, Problem> {
        let listed = table.map(|table| table.paths("criteria")).transpose()?.unwrap_or_default();
        let read = |name: &Placed<String>| Ok(Placed { value: Criterion::read(name, &[])?, place: name.place.clone() });
        let listed = listed.iter().map(read).collect::<Result<Vec<_>, Problem>>()?;
        let (mut criteria, has_profile) =
            (Vec::<Criterion>::new(), table.is_some_and(|it| it.get("profile").is_some()));
        for Placed { value: criterion, place } in listed.iter().chain(guide) {
            if criterion.kind.needs_a_profile() && !has_profile {
                let problem =
                    place.problem(format!("`{}` needs to know what is usual for the network", criterion.name));
                return Err(
                    problem.help(r#"add profile = "train.npy" to [coverage], with some of its training inputs"#)
                );
            }
            if criteria.iter().all(|known| known.name != criterion.name) {
                criteria.push(criterion.clone());
            }
        }
        let layers = table.map(|table| table.read("layers", Entry::strings)).transpose()?.flatten().unwrap_or_default();
        let layers = layers.into_iter().map(|layer| layer.value).collect();
        Ok(listed.iter().chain(guide).next().map(|first| Self { criteria, layers, place: first.place.clone() }))
    }
}
