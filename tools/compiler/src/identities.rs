//! `c.identities`: rewrites that keep a program's meaning on any input, and add no undefined behaviour.

use morphgrid_engine::draws::Draws;

use crate::edit::Edit;
use crate::sites::{Role, Sites, Statement};

/// A volatile is read only in a statement of its own, as two reads in one expression would be unsequenced.
const ALWAYS: [&str; 6] = [
    "1",
    "morphgrid_one",
    "!morphgrid_volatile_zero",
    "morphgrid_zero < morphgrid_one",
    "(unsigned)morphgrid_one * 2u % 2u == 0",
    "(morphgrid_volatile_zero | 1)",
];

/// Each is a block, so that it takes no `else` that follows. A jump into one still leaves it where it would have.
const GUARDS: [&str; 3] = ["{ if (#) { @ } }", "{ if (!(#)) { } else { @ } }", "{ if (!(#)) for (;;) { } @ }"];

/// These would catch a `break` or `continue`, and the last a `case`.
const LOOPS: [&str; 4] = [
    "{ do { @ } while (0); }",
    "{ do { @ } while (!(#)); }",
    "{ for (;;) { @ break; } }",
    "{ switch (#) { default: @ } }",
];

const CONDITIONS: [&str; 5] =
    ["(!!(@))", "((@) ? 1 : 0)", "(morphgrid_one && (@))", "((@) || morphgrid_zero)", "(!(@) == morphgrid_zero)"];

/// Beside an `int`, an integer is promoted as it would have been anyway. None of these can overflow.
const INTEGERS: [&str; 9] = [
    "((@) + 0)",
    "((@) + morphgrid_zero)",
    "((@) * morphgrid_one)",
    "((@) / morphgrid_one)",
    "((@) | morphgrid_zero)",
    "((@) ^ morphgrid_zero)",
    "((@) & ~morphgrid_zero)",
    "((@) - morphgrid_zero)",
    "(~~(@))",
];

/// Adding zero would turn -0.0 into 0.0.
const FACTORS: [&str; 3] = ["((@) - morphgrid_zero)", "((@) * morphgrid_one)", "((@) * 1)"];

pub(crate) fn draw(source: &str, sites: &Sites, count: usize, draws: &mut Draws) -> Vec<Edit> {
    let statements = Vec::from_iter(sites.statements.iter().filter(|it| it.can_go_in_a_block()));
    let parts = Vec::from_iter(
        sites.parts.iter().filter(|it| it.role != Role::Operator && !source[it.span.clone()].contains('#')),
    );
    let edits = (0..count).filter_map(|_| {
        if parts.is_empty() || draws.index(2) == 0 {
            return statements
                .get(draws.index(statements.len().max(1)))
                .map(|statement| guarded(source, statement, draws));
        }
        let part = parts[draws.index(parts.len())];
        let forms: &[&str] = match part.role {
            Role::Condition => &CONDITIONS,
            Role::Factor => &FACTORS,
            _ => &INTEGERS,
        };
        Some(Edit::new(&part.span, draws.one_of(forms)))
    });
    edits.collect()
}

fn guarded(source: &str, Statement { span, holds, is_an_expression, .. }: &Statement, draws: &mut Draws) -> Edit {
    let (text, always) = (&source[span.clone()], draws.one_of(&ALWAYS));
    let form = match draws.index(4) {
        0 if *is_an_expression && !text.contains(['\n', '{']) => {
            return Edit::new(span, &format!("{{ if (!({always})) {text} @ }}"));
        }
        1 if !holds.jump && !holds.label => draws.one_of(&LOOPS),
        _ => draws.one_of(&GUARDS),
    };
    Edit::new(span, &form.replace('#', always))
}
