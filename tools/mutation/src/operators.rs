//! The swaps of operators and numbers that C, C++ and Rust share.

/// The mutation operator, and what it puts in place of an infix sign. Comparisons get their boundary moved and their
/// negation.
pub(crate) fn swaps(sign: &str) -> (&'static str, &'static [&'static str]) {
    match sign {
        "+" => ("arithmetic", &["-"]),
        "-" => ("arithmetic", &["+"]),
        "*" => ("arithmetic", &["/", "+"]),
        "/" => ("arithmetic", &["*"]),
        "%" => ("arithmetic", &["/"]),
        "<<" => ("arithmetic", &[">>"]),
        ">>" => ("arithmetic", &["<<"]),
        "&" => ("arithmetic", &["|"]),
        "|" | "^" => ("arithmetic", &["&"]),
        "+=" => ("arithmetic", &["-=", "="]),
        "-=" => ("arithmetic", &["+=", "="]),
        "*=" | "%=" => ("arithmetic", &["/=", "="]),
        "/=" => ("arithmetic", &["*=", "="]),
        "<<=" => ("arithmetic", &[">>="]),
        ">>=" => ("arithmetic", &["<<="]),
        "&=" => ("arithmetic", &["|=", "="]),
        "|=" | "^=" => ("arithmetic", &["&=", "="]),
        "++" => ("arithmetic", &["--"]),
        "--" => ("arithmetic", &["++"]),
        "<" => ("relational", &["<=", ">="]),
        "<=" => ("relational", &["<", ">"]),
        ">" => ("relational", &[">=", "<="]),
        ">=" => ("relational", &[">", "<"]),
        "==" => ("relational", &["!="]),
        "!=" => ("relational", &["=="]),
        "&&" | "and" => ("logical", &["||"]),
        "||" | "or" => ("logical", &["&&"]),
        _ => ("", &[]),
    }
}

/// A literal ± 1, with its radix and suffix, so that it keeps its type. `octal` is how the language begins such a number.
pub(crate) fn neighbours(literal: &str, octal: &str) -> Vec<String> {
    let (sign, digits) = literal.split_at(usize::from(literal.starts_with(['-', '+'])));
    let digits = digits.replace(['_', '\''], "");
    let is_decimal = |prefix: &str| prefix == "0" && !digits[1..].starts_with(|it: char| it.is_ascii_digit());
    let (prefix, radix) = [("0x", 16), ("0X", 16), ("0b", 2), ("0B", 2), (octal, 8)]
        .into_iter()
        .find(|(prefix, _)| digits.starts_with(prefix) && !is_decimal(prefix))
        .unwrap_or(("", 10));
    let rest = &digits[prefix.len()..];
    let (number, suffix) = rest.split_at(rest.find(|it: char| !it.is_digit(radix)).unwrap_or(rest.len()));
    let near = match u64::from_str_radix(number, radix) {
        _ if suffix.starts_with(['.', 'e', 'E', 'f']) && radix == 10 => near_a_float(rest),
        Ok(number) if suffix.is_empty() || suffix.starts_with(['u', 'U', 'l', 'L', 'i']) => {
            // Across these, it would become a number of another type, or of none.
            let is_an_edge = |number: u64| [7, 8, 15, 16, 31, 32, 63].iter().any(|bits| number == 1 << bits);
            let above = number.checked_add(1).filter(|&it| !is_an_edge(it));
            let below = number.checked_sub(1).filter(|_| number < 1 << 31 || !is_an_edge(number));
            let write = |number| match radix {
                16 => format!("{prefix}{number:X}{suffix}"),
                8 => format!("{prefix}{number:o}{suffix}"),
                2 => format!("{prefix}{number:b}{suffix}"),
                _ => format!("{number}{suffix}"),
            };
            above.into_iter().chain(below).map(write).collect()
        }
        _ => Vec::new(),
    };
    near.into_iter()
        .map(|it| if it.starts_with('-') { format!("({sign} {it})").replace("( ", "(") } else { format!("{sign}{it}") })
        .collect()
}

fn near_a_float(literal: &str) -> Vec<String> {
    let suffix = ["f32", "f64", "f", "F", "l", "L"].into_iter().find(|it| literal.ends_with(it)).unwrap_or_default();
    let near = match literal[..literal.len() - suffix.len()].parse::<f64>() {
        Ok(float) if float < 1e7 => [float + 1.0, float - 1.0],
        Ok(float) if float.is_finite() => [float / 2.0, 0.0],
        _ => return Vec::new(),
    };
    near.map(|float| format!("{float:?}{suffix}")).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_keeps_its_radix_and_its_type() {
        let (c, rust) = (|it| super::neighbours(it, "0").join(" "), |it| super::neighbours(it, "0o").join(" "));
        assert_eq!(
            [c("0"), c("10UL"), c("010"), c("0x1e"), c("-1")],
            ["1", "11UL 9UL", "011 07", "0x1F 0x1D", "-2 -0"]
        );
        assert_eq!(
            [c("0x7FFFFFFF"), c("0.5f"), c("1e3"), c("0x1p3")],
            ["0x7FFFFFFE", "1.5f (-0.5f)", "1001.0 999.0", ""]
        );
        assert_eq!(
            [rust("255u8"), rust("1_000"), rust("010"), rust("2f32")],
            ["254u8", "1001 999", "11 9", "3.0f32 1.0f32"]
        );
    }
}
