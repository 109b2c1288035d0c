//! The Gregorian calendar. Its tests try neither December nor the end of a month, and so some mutants survive.

#[derive(Debug, PartialEq)]
pub enum Year {
    Common,
    Leap,
}

pub fn kind_of(year: u32) -> Year {
    if year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)) {
        Year::Leap
    } else {
        Year::Common
    }
}

pub fn days_in(year: u32, month: u32) -> u32 {
    match month {
        2 if kind_of(year) == Year::Leap => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

pub fn day_of_year(year: u32, month: u32, day: u32) -> Option<u32> {
    if month > 12 || day > days_in(year, month) {
        return None;
    }
    Some((1..month).map(|earlier| days_in(year, earlier)).sum::<u32>() + day)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_centuries_are_common_years() {
        assert_eq!([2023, 2024, 1900].map(kind_of), [Year::Common, Year::Leap, Year::Common]);
    }

    #[test]
    fn days_are_counted_from_new_year() {
        assert_eq!(day_of_year(2023, 3, 1), Some(60));
        assert_eq!(day_of_year(2024, 7, 4), Some(186));
        assert_eq!(day_of_year(2023, 2, 29), None);
    }
}
