//! Reads `Retry-After` (RFC 9110) and `Link` (RFC 8288).

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use reqwest::header::{DATE, HeaderMap, HeaderName, LINK, RETRY_AFTER};

pub(super) fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(str::from_utf8(headers.get(name)?.as_bytes()).ok()?.trim())
}

/// A date is by the service's own clock, if it tells that.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(text(headers, name)?).ok();
    // Some services send fractions.
    match text(headers, RETRY_AFTER)?.parse::<f64>() {
        Ok(seconds) => (seconds >= 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        Err(_) => {
            Some(date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default())
        }
    }
}

/// The target of the first link whose `rel` has `next`.
pub(super) fn next_link(headers: &HeaderMap) -> Option<&str> {
    static LINKS: LazyLock<Regex> = LazyLock::new(|| compiled(r#"<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^,"])*)"#));
    static PARAMETERS: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#";\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^;]*)"#));

    let is_next = |parameters: &str| {
        let mut all = PARAMETERS.captures_iter(parameters).map(|found| found.extract().1);
        let relations = all.find(|[name, _]| name.eq_ignore_ascii_case("rel")).map_or("", |[_, value]| value);
        relations.trim_matches('"').split_whitespace().any(|relation| relation.eq_ignore_ascii_case("next"))
    };
    let values = headers.get_all(LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    let mut links = values.flat_map(|value| LINKS.captures_iter(value)).map(|found| found.extract().1);
    links.find(|[_, parameters]| is_next(parameters)).map(|[target, _]| target)
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests compile it")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(all: &[(HeaderName, &str)]) -> HeaderMap {
        all.iter().map(|(name, value)| (name.clone(), value.parse().unwrap())).collect()
    }

    #[test]
    fn the_next_link_is_found_among_others_whatever_their_titles_hold() {
        for (value, next) in [
            (r#"</a?p=1,2>; rel="prev", </b;c>; rel="next""#, Some("/b;c")),
            (r#"</a>; title="x, </b>; rel=next"; rel=last,</c> ; REL = "last Next""#, Some("/c")),
            ("</a>;rel=next", Some("/a")),
            (r#"</a>; rel="next-archive", </b>"#, None),
        ] {
            assert_eq!(next_link(&headers(&[(LINK, "</z>; rel=first"), (LINK, value)])), next, "{value}");
        }
    }

    #[test]
    fn a_pause_is_seconds_or_a_date_by_the_clock_of_the_service() {
        let pause = |value| retry_after(&headers(&[(DATE, "Sun, 06 Nov 1994 08:49:37 GMT"), (RETRY_AFTER, value)]));
        assert_eq!(["120", "0.5"].map(pause), [120_000, 500].map(|millis| Some(Duration::from_millis(millis))));
        assert_eq!(pause("Sun, 06 Nov 1994 08:49:40 GMT"), Some(Duration::from_secs(3)));
        assert_eq!(pause("Sun, 06 Nov 1994 08:00:00 GMT"), Some(Duration::ZERO));
        assert_eq!(["1e99", "-1", "soon", "nan"].map(pause), [Some(Duration::MAX), None, None, None]);
    }
}
