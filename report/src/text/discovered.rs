//! What `discover` has found, as TOML that can be appended to the campaign file.

use morphgrid_engine::strategy::{Discovered, Proposal};
use morphgrid_engine::text::printable;

use super::{counted, percent, thousands};

fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {}", printable(line)).trim_end().to_owned() + "\n").collect()
}

pub fn render_discovered(Discovered { relations, near_misses, mutants, remarks }: &Discovered) -> String {
    // The file may lack its last line break.
    let mut blocks = vec![String::new()];
    blocks.push(comment(match relations.len() {
        0 => "No relation was found.",
        _ => "These are likely relations of the program as it is, its bugs included. Read each before you trust it.",
    }));
    if let Some((killed, valid @ 1..)) = *mutants {
        let share = percent(killed as f64 / valid as f64);
        blocks[1] +=
            &comment(&format!("Together they kill {} of {} ({share}).", thousands(killed), counted(valid, "mutant")));
    }
    for Proposal { toml, held, kills, .. } in relations {
        let kills = kills.map(|kills| format!(", and kills {}", counted(kills, "mutant"))).unwrap_or_default();
        blocks.push(comment(&format!("It held in {}{kills}.", counted(*held, "group"))) + toml);
    }
    blocks.extend(
        (!near_misses.is_empty())
            .then(|| comment("Near misses. Each nearly always holds, and where it does not there may be a bug.")),
    );
    for Proposal { toml, held, violated, counterexample, .. } in near_misses {
        let (all, counterexample) = (counted(held + violated, "group"), counterexample.as_deref().unwrap_or_default());
        blocks.push(comment(&format!(
            "It failed in {} of {all}, as where\n{counterexample}\n{toml}",
            thousands(*violated)
        )));
    }
    blocks.extend(remarks.iter().map(|remark| comment(remark)));
    blocks.join("\n")
}
