//! What may be claimed of an output of some shape, after a change of some sort.

use crate::draft::{Change, Claim, Sort, Strength, TOLERANCE};
use crate::inputs::each;
use crate::shape::{Shape, Slot};

/// The strongest first. In these texts `X` and `Y` are the two outputs, `A` and `B` those of two sources, `N` is the
/// length of the list that is changed, and `O` is what a sentence calls them. All are replaced in one pass, as a field's
/// name may hold the same letters.
struct Claims<'a> {
    slot: &'a Slot<'a>,
    list: Option<&'a str>,
    all: Vec<Claim>,
}

pub(crate) fn claims(change: &Change, shape: &Shape) -> Vec<Claim> {
    let mut all = Vec::new();
    for slot in &shape.slots() {
        let mut own = Claims { slot, list: change.list.as_deref(), all: Vec::new() };
        match change.sort {
            Sort::Straddle => own.of_curves(),
            _ => own.of_any_change(change),
        }
        own.all.sort_by_key(|claim| claim.strength);
        all.append(&mut own.all);
    }
    all
}

impl Claims<'_> {
    fn add(&mut self, strength: Strength, expect: &str, phrase: &str) {
        let slot = self.slot;
        let named = |letter| match letter {
            'X' => slot.of("fx"),
            'Y' => slot.of("fy"),
            'A' => slot.of("fxs[0]"),
            'B' => slot.of("fxs[1]"),
            'L' => slot.of("fys[0]"),
            'H' => slot.of("fys[1]"),
            'N' => format!("len({})", self.list.unwrap_or_default()),
            other => other.to_string(),
        };
        self.all.push(Claim {
            expect: expect.chars().map(named).collect(),
            phrase: phrase.replace('O', &slot.called("the output", "fx")),
            part: slot.suffix(),
            strength,
            scale: slot.shape.float_scale().unwrap_or(1.0),
        });
    }

    fn exact(&mut self, value: &str, phrase: &str) {
        let has_floats = self.slot.shape.float_scale().is_some();
        self.add(
            Strength::Exact,
            &if has_floats { format!("close(Y, {value}{TOLERANCE})") } else { format!("Y == {value}") },
            phrase,
        );
    }

    /// Floats may be equal but for rounding.
    fn order(&mut self, left: &str, right: &str, phrases: [&str; 2]) {
        let slack =
            self.slot.shape.float_scale().map(|_| format!(" or close({left}, {right}{TOLERANCE})")).unwrap_or_default();
        for (operator, phrase) in [">=", "<="].into_iter().zip(phrases) {
            self.add(Strength::Bound, &format!("{left} {operator} {right}{slack}"), phrase);
        }
    }

    fn of_any_change(&mut self, change: &Change) {
        let is_ordered = change.sort != Sort::Other || change.is_between_frames;
        self.exact("X", "leaves O as it is");
        if let Some((_, _, depth)) = self.slot.shape.numbers() {
            self.of_numbers(change, depth);
        }
        if change.sort == Sort::Join {
            self.of_two_sources();
        }
        match self.slot.shape {
            Shape::Number { .. } if is_ordered && !["sum", "product"].contains(&&*change.name) => {
                self.order("Y", "X", ["never lowers O", "never raises O"]);
            }
            Shape::Bool => {
                self.exact("(not X)", "inverts O");
                self.add(Strength::Bound, "Y or not X", "never makes O false");
                self.add(Strength::Bound, "X or not Y", "never makes O true");
            }
            Shape::Text => {
                self.exact("X[::-1]", "reverses O");
                self.exact("X.upper()", "puts O in upper case");
                self.exact("X.lower()", "puts O in lower case");
                self.exact("X + X", "repeats O");
                self.add(Strength::Bound, "X in Y", "only adds to the ends of O");
                self.add(Strength::Bound, "Y in X", "only takes from the ends of O");
            }
            Shape::List { fields, .. } if fields.is_empty() => self.of_lists(change, is_ordered),
            Shape::List { .. } => self.exact("X[::-1]", "reverses O"),
            Shape::Tensor { axes: 1 } => {
                self.add(Strength::Items, "argmax(Y) == argmax(X)", "keeps the class that scores highest")
            }
            _ => {}
        }
    }

    fn of_numbers(&mut self, change: &Change, depth: usize) {
        let mut maps = vec![("-V".to_owned(), "negates O")];
        let counted = |body: &str| change.list.as_ref().map(|_| body.to_owned());
        let plain = |maps: &[(&str, &'static str)]| {
            Vec::from_iter(maps.iter().map(|(body, phrase)| ((*body).to_owned(), *phrase)))
        };
        match change.sort {
            Sort::Add => {
                maps.extend(plain(&[
                    ("V + k", "adds k to O"),
                    ("V - k", "takes k from O"),
                    ("V * math.exp(k)", "multiplies O by e to the k"),
                ]));
                maps.extend(counted("V + k * N").map(|body| (body, "adds k to O for each")));
            }
            Sort::Multiply => {
                maps.extend(plain(&[
                    ("k * V", "multiplies O by k"),
                    ("k * k * V", "multiplies O by k squared"),
                    ("k * k * k * V", "multiplies O by k cubed"),
                    ("V / k", "divides O by k"),
                    ("math.sqrt(k) * V", "multiplies O by the root of k"),
                    ("V + math.log(k)", "adds the logarithm of k to O"),
                ]));
                maps.extend(counted("pow(k, N) * V").map(|body| (body, "multiplies O by k for each")));
            }
            Sort::Item if depth == 0 => maps.extend(plain(&[
                ("V + item", "adds it to O"),
                ("V - item", "takes it from O"),
                ("V * item", "multiplies O by it"),
                ("V + 1", "adds one to O"),
                ("V - 1", "takes one from O"),
            ])),
            _ => maps.extend(plain(&[
                ("2 * V", "doubles O"),
                ("1 / V", "inverts O"),
                ("V * V", "squares O"),
                ("1 - V", "takes O from one"),
            ])),
        }
        for (body, phrase) in maps {
            self.exact(&each(&body, "X", depth), phrase);
        }
        if depth == 1 {
            self.exact(&each("-V", "X[::-1]", 1), "negates O and reverses it");
        }
    }

    fn of_two_sources(&mut self) {
        match self.slot.shape {
            Shape::Number { .. } => {
                self.exact("A + B", "adds their outputs");
                self.exact("A * B", "multiplies their outputs");
                self.exact("max(A, B)", "gives the greater of their outputs");
                self.exact("min(A, B)", "gives the lesser of their outputs");
                let slack =
                    self.slot.shape.float_scale().map(|_| format!(" or close(Y, A{TOLERANCE})")).unwrap_or_default();
                self.add(
                    Strength::Bound,
                    &format!("(min(A, B) <= Y and Y <= max(A, B)){slack}"),
                    "gives something between their outputs",
                );
                self.order(
                    "Y",
                    "A + B",
                    ["gives at least the sum of their outputs", "gives at most the sum of their outputs"],
                );
            }
            Shape::Bool => {
                self.exact("(A and B)", "gives true where both do");
                self.exact("(A or B)", "gives true where either does");
            }
            Shape::Text => self.exact("A + B", "joins their outputs"),
            Shape::List { .. } => {
                self.exact("A + B", "joins their outputs");
                self.add(Strength::Items, "complete([A, B], Y)", "gives the items of both outputs");
            }
            _ => {}
        }
    }

    fn of_lists(&mut self, change: &Change, is_ordered: bool) {
        self.exact("X[::-1]", "reverses O");
        self.exact("X + X", "repeats O");
        self.add(Strength::Items, "same_items(Y, X)", "keeps the items of O");
        self.add(Strength::Items, "complete([X, X], Y)", "has every item of O twice");
        if let (Shape::List { item, .. }, true) = (self.slot.shape, change.name.starts_with("rename"))
            && let Shape::Text = **item
        {
            self.exact(&each("\"z\" + V", "X", 1), "renames O likewise");
            self.exact(&each("V.upper()", "X", 1), "renames O likewise");
        }
        if change.sort == Sort::Item {
            self.add(
                Strength::Items,
                "subset(Y, X) and subset(difference(X, Y), [item])",
                "takes at most that item out of O",
            );
            self.add(
                Strength::Items,
                "subset(X, Y) and subset(difference(Y, X), [item])",
                "adds at most that item to O",
            );
        }
        self.add(Strength::Bound, "subset(Y, X)", "only takes items out of O");
        self.add(Strength::Bound, "subset(X, Y)", "only adds items to O");
        self.add(Strength::Bound, "disjoint(X, Y)", "leaves none of the items of O");
        self.add(Strength::Size, "len(Y) == len(X)", "keeps the length of O");
        if is_ordered {
            self.add(Strength::Size, "len(Y) >= len(X)", "never shortens O");
            self.add(Strength::Size, "len(Y) <= len(X)", "never lengthens O");
        }
    }

    /// Inequalities of the first and second degree over three runs. `L` and `H` are the outputs on either side.
    fn of_curves(&mut self) {
        if let Shape::Number { .. } = self.slot.shape {
            self.order("L + H", "2 * X", ["shows that O is convex", "shows that O is concave"]);
            self.order(
                "L * H",
                "X * X",
                ["gives a product of at least the square of O", "gives a product of at most the square of O"],
            );
            self.add(Strength::Bound, "(H - L) * (H - L) <= 4.000001 * k * k", "moves O by no more than that");
        }
    }
}
