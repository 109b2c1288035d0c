//! The relations beside one another, for the page.

use serde_json::{Value as Json, json};

use crate::Analysis;
use crate::text::analysis::{advice, cost};

pub(super) fn shown(analysis: &Analysis) -> Json {
    let relations = analysis.cost.iter().zip(&analysis.path_difference).enumerate().map(
        |(position, ((name, seconds), (_, paths)))| {
            json!({
                "name": name, "cost": seconds.map(cost), "paths": paths, "rate": analysis.mean_rate(position),
                "is_chosen": analysis.cheapest.as_ref().is_some_and(|cheapest| cheapest.relations.contains(name)),
            })
        },
    );
    json!({
        "relations": Json::from_iter(relations), "advice": advice(analysis),
        "order": analysis.order, "clusters": analysis.clusters, "pairs": analysis.pairs,
    })
}
