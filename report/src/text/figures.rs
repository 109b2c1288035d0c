//! Numbers as a person reads them.

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A number with a noun that takes a plain `s`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// Never rounds to 0% or 100% what is neither.
pub fn percent(share: f64) -> String {
    let tenths = (share * 1000.0).round();
    let tenths = if share > 0.0 && share < 1.0 { tenths.clamp(1.0, 999.0) } else { tenths };
    format!("{}%", tenths / 10.0)
}

/// A length of time, to the precision that a person wants.
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0 => format!("{seconds:.2} s"),
        1..10 => format!("{seconds:.1} s"),
        whole @ 10..120 => format!("{whole} s"),
        whole @ 120..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", thousands(whole / 3600), whole % 3600 / 60),
    }
}
