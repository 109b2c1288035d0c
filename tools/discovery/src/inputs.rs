//! The patterns of change that suit an input's shape.

use crate::draft::{Change, Sort};
use crate::shape::{Shape, Slot, literal};

/// `body` is about `V`, which stands for each number or text in turn, so many lists deep.
pub(crate) fn each(body: &str, of: &str, depth: usize) -> String {
    match depth {
        0 => body.replace('V', of),
        1 => format!("[{} for v in {of}]", body.replace('V', "v")),
        _ => format!("[[{} for v in row] for row in {of}]", body.replace('V', "v")),
    }
}

pub(crate) fn changes(shape: &Shape) -> Vec<Change> {
    let mut all = Vec::new();
    for slot in shape.slots() {
        for mut change in of_a_slot(&slot) {
            change.name += &slot.suffix();
            change.within.iter_mut().for_each(|name| *name += &slot.suffix());
            change.followups = change.followups.into_iter().map(|new| slot.replaced(new)).collect();
            all.push(change);
        }
    }
    all.extend(across_fields(shape));
    all
}

fn of_a_slot(slot: &Slot<'_>) -> Vec<Change> {
    let (it, called) = (slot.of("x"), slot.called("the input", "x"));
    let plain = |name: &str, phrase: &str, new: String| Change::new(name, phrase.replace('V', &called), new);
    let mut all = Vec::from_iter(slot.shape.numbers().into_iter().flat_map(|it| of_numbers(slot, it)));
    match slot.shape {
        Shape::Bool => all.push(plain("invert", "Inverting V", format!("not {it}"))),
        Shape::Text => all.extend(of_a_text(slot)),
        Shape::List { item, shortest, is_fixed, fields } if fields.is_empty() => {
            all.extend(of_a_list(slot, item, *shortest, *is_fixed))
        }
        Shape::List { item, fields, .. } if fields.len() > 2 && fields.iter().all(|field| field.is_like(item)) => {
            all.push(plain("permute", "Shuffling V", format!("shuffled({it})")));
        }
        Shape::Tensor { axes: 2 | 3 } => all.extend([
            plain("mirror", "Mirroring V", format!("image.flip({it})")),
            plain("brighten", "Brightening V a little", format!("image.brightness({it}, uniform(0, 5))")),
            plain("noise", "Adding a little noise to V", format!("image.noise({it}, 1)")),
            plain("move", "Moving V by a pixel", format!("image.translate({it}, choice([-1, 1]))")),
        ]),
        _ => {}
    }
    all
}

fn with_k(change: Change, sort: Sort, k: String) -> Change {
    Change { sort, lets: vec![("k".into(), k)], ..change }
}

fn amount(is_whole: bool, scale: f64) -> String {
    if is_whole {
        format!("randint(1, {})", scale.clamp(5.0, 1e9))
    } else {
        format!("uniform({:?}, {:?})", scale / 10.0, scale)
    }
}

fn factor(is_whole: bool) -> String {
    if is_whole { "randint(2, 5)" } else { "uniform(1.1, 3)" }.into()
}

fn of_numbers(slot: &Slot<'_>, (is_whole, scale, depth): (bool, f64, usize)) -> Vec<Change> {
    let (it, whole) = (slot.of("x"), slot.called("the input", "x"));
    let called = if depth == 0 { whole } else { format!("every number of {whole}") };
    let change = |name: &str, phrase: &str, body: &str| Change {
        list: (depth == 1).then(|| it.clone()),
        ..Change::new(name, phrase.replace('V', &called), each(body, &it, depth))
    };
    let mut all = vec![
        change("negate", "Negating V", "-V"),
        with_k(change("shift", "Adding k to V", "V + k"), Sort::Add, amount(is_whole, scale)),
        Change {
            within: vec!["shift".into()],
            ..with_k(change("scale", "Multiplying V by k", "k * V"), Sort::Multiply, factor(is_whole))
        },
    ];
    if !is_whole {
        let when = [format!("{it} != 0"), format!("all({it})"), format!("all([all(row) for row in {it}])")];
        all.push(Change { when: when.get(depth).cloned(), ..change("invert", "Inverting V", "1 / V") });
        let noisy = change("noise", "Adding a little noise to V", &format!("V + gauss(0, {:?})", scale / 1e3));
        all.push(Change { within: vec!["shift".into()], ..noisy });
    }
    if depth == 0 {
        let straddle = Change {
            followups: vec![format!("{it} - k"), format!("{it} + k")],
            ..change("curve", "Moving V by k either way", "")
        };
        all.push(Change { within: vec!["shift".into()], ..with_k(straddle, Sort::Straddle, amount(is_whole, scale)) });
    }
    if depth == 0 && slot.key.is_none() {
        for (name, phrase, operator, like) in
            [("sum", "Adding", "+", "shift"), ("product", "Multiplying", "*", "scale")]
        {
            let joined = Change::new(name, format!("{phrase} two inputs"), format!("xs[0] {operator} xs[1]"));
            all.iter_mut().filter(|it| it.name == like).for_each(|it| it.within.push(name.into()));
            all.push(Change { sort: Sort::Join, ..joined });
        }
    }
    all
}

fn of_a_list(slot: &Slot<'_>, item: &Shape, shortest: usize, is_fixed: bool) -> Vec<Change> {
    let (it, called) = (slot.of("x"), slot.called("the input", "x"));
    let change = |name: &str, phrase: &str, new: String, sort, within: &[&str]| Change {
        sort,
        list: Some(it.clone()),
        within: within.iter().map(|&name| name.into()).collect(),
        ..Change::new(name, phrase.replace('V', &called), new)
    };
    let mut all = vec![
        change("permute", "Shuffling V", format!("shuffled({it})"), Sort::Other, &[]),
        change("reverse", "Reversing V", format!("{it}[::-1]"), Sort::Other, &["permute"]),
    ];
    if !is_fixed {
        let at = [("at".into(), format!("randint(0, len({it}) - 1)")), ("item".into(), format!("{it}[at]"))];
        let exclude =
            change("exclude", "Taking an item out of V", format!("{it}[:at] + {it}[at + 1:]"), Sort::Item, &[]);
        let repeat = change("repeat", "Repeating an item of V", format!("{it} + [item]"), Sort::Item, &["exclude"]);
        all.extend([
            Change { when: Some(format!("len({it}) > {shortest}")), lets: at.into(), ..exclude },
            Change {
                when: Some(format!("len({it}) > 0")),
                lets: vec![("item".into(), format!("choice({it})"))],
                ..repeat
            },
            change(
                "duplicate",
                "Having every item of V twice",
                format!("{it} + {it}"),
                Sort::Resize,
                &["join", "repeat", "exclude"],
            ),
        ]);
        let (first, second) = (slot.of("xs[0]"), slot.of("xs[1]"));
        // With other fields beside it, the second source's output says nothing of this one.
        match slot.key {
            None => all.push(change("join", "Joining two inputs", format!("{first} + {second}"), Sort::Join, &[])),
            Some(_) => all.push(change(
                "include",
                "Adding another's items to V",
                format!("{first} + {second}"),
                Sort::Join,
                &["exclude"],
            )),
        }
    }
    if let Shape::Text = item {
        all.push(change("rename", "Renaming every word of V alike", each("\"z\" + V", &it, 1), Sort::Other, &[]));
    }
    if let Shape::List { fields, .. } = item
        && matches!(&fields[..], [a, b, ..] if a.is_like(b))
    {
        let turned = format!("[[v[1], v[0]] + v[2:] for v in {it}]");
        all.push(change("turn", "Changing the direction of every pair in V", turned, Sort::Other, &[]));
    }
    all
}

fn of_a_text(slot: &Slot<'_>) -> Vec<Change> {
    let (it, called) = (slot.of("x"), slot.called("the input", "x"));
    let change = |name: &str, phrase: &str, new: &str, sort, within: &[&str]| Change {
        sort,
        within: within.iter().map(|&name| name.into()).collect(),
        ..Change::new(name, phrase.replace('V', &called), new.replace('V', &it))
    };
    let extend = change("extend", "Adding a letter to V", "V + choice(V)", Sort::Resize, &[]);
    let mut all = vec![
        change("permute", "Shuffling the letters of V", "\"\".join(shuffled(V))", Sort::Other, &[]),
        change(
            "permute-words",
            "Shuffling the words of V",
            "\" \".join(shuffled(V.split(\" \")))",
            Sort::Other,
            &["permute"],
        ),
        change("reverse", "Reversing V", "V[::-1]", Sort::Other, &["permute"]),
        change("upper", "Putting V in upper case", "V.upper()", Sort::Other, &[]),
        change("lower", "Putting V in lower case", "V.lower()", Sort::Other, &["upper"]),
        change("pad", "Putting spaces around V", "\" \" + V + \" \"", Sort::Other, &[]),
        Change { when: Some(format!("len({it}) > 0")), ..extend },
        change("shorten", "Taking the last letter off V", "V[:-1]", Sort::Resize, &["extend"]),
        change("duplicate", "Having V twice", "V + V", Sort::Resize, &["join", "extend"]),
    ];
    all.extend(slot.key.is_none().then(|| change("join", "Joining two inputs", "xs[0] + xs[1]", Sort::Join, &[])));
    all
}

/// Swaps two arguments, or changes all that can take it alike.
fn across_fields(shape: &Shape) -> Vec<Change> {
    let (fields, mut all) = (shape.fields(), Vec::new());
    let (of, suffix) = (
        |key| format!("x[{}]", literal(key)),
        |key: &_| Slot { key: Some(Clone::clone(key)), shape, whole: shape }.suffix(),
    );
    for (second, (b, theirs)) in fields.iter().enumerate() {
        for (a, _) in fields[..second].iter().filter(|(_, ours)| ours.is_like(theirs)) {
            let swapped = shape.rebuilt(&[(a.clone(), of(b)), (b.clone(), of(a))]);
            let change = Change::new(
                &format!("swap{}{}", suffix(a), suffix(b)),
                format!("Swapping {} and {}", of(a), of(b)),
                swapped,
            );
            all.push(Change { within: vec!["permute".into()], ..change });
        }
    }
    let numeric = Vec::from_iter(fields.iter().filter_map(|(key, it)| Some((key, it.numbers()?))));
    if let ([(_, (_, scale, _)), _, ..], None) = (&numeric[..], shape.numbers()) {
        let is_whole = numeric.iter().any(|it| it.1.0);
        let together = |name, phrase: &str, body| {
            let changes = Vec::from_iter(numeric.iter().map(|(key, it)| ((*key).clone(), each(body, &of(key), it.2))));
            Change::new(name, phrase.into(), shape.rebuilt(&changes))
        };
        all.extend([
            together("negate", "Negating every number", "-V"),
            with_k(together("shift", "Adding k to every number", "V + k"), Sort::Add, amount(is_whole, *scale)),
            with_k(together("scale", "Multiplying every number by k", "k * V"), Sort::Multiply, factor(is_whole)),
        ]);
    }
    let depth_of_text = |shape: &Shape| match shape {
        Shape::Text => Some(0),
        Shape::List { item, .. } => matches!(**item, Shape::Text).then_some(1),
        _ => None,
    };
    let texts = Vec::from_iter(fields.iter().filter_map(|(key, it)| Some((key, depth_of_text(it)?))));
    for (name, phrase, body) in
        [("rename", "Renaming every letter alike", "V.upper()"), ("mirror", "Reversing every text", "V[::-1]")]
    {
        let changes = Vec::from_iter(texts.iter().map(|(key, depth)| ((*key).clone(), each(body, &of(key), *depth))));
        all.extend((texts.len() > 1).then(|| Change::new(name, phrase.into(), shape.rebuilt(&changes))));
    }
    all
}
