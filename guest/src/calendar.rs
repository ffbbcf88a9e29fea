//! Instants as text.

use time::UtcDateTime;
use time::format_description::well_known::Rfc3339;

/// An RFC 3339 time, or one as a person types it: year first, with a zone unless it is a date alone.
pub fn parse(written: &str) -> Option<UtcDateTime> {
    let strictly = |text: &str| time::OffsetDateTime::parse(text, &Rfc3339).ok();
    strictly(written).or_else(|| strictly(&in_rfc3339(written)?))?.checked_to_utc()
}

fn in_rfc3339(written: &str) -> Option<String> {
    let upper = written.to_ascii_uppercase().replace('/', "-");
    let (date, rest) = upper.split_at_checked("2026-03-10".len())?;
    let rest = if rest.is_empty() { "00:00Z" } else { rest.trim_start_matches(['T', ' ']) };
    let (clock, zone) = rest.split_at(rest.find(['Z', 'U', 'G', '+', '-'])?);
    let zone = match (zone, zone.split_at_checked(3)) {
        ("Z" | "UTC" | "GMT", _) => "Z".to_owned(),
        (_, Some((hours, ""))) => [hours, ":00"].concat(),
        (_, split) => {
            split.map(|(hours, rest)| [hours, ":", rest.trim_start_matches(':')].concat())?
        }
    };
    let seconds = if clock.trim().len() == "12:00".len() { ":00" } else { "" };
    Some([date, "T", clock.trim(), seconds, &zone].concat())
}

/// In UTC and whole seconds; none if it is beyond the calendar.
pub fn spell(unix_seconds: i64) -> Option<String> {
    let at = UtcDateTime::from_unix_timestamp(unix_seconds).ok().filter(|at| at.year() >= 0)?;
    let ((year, month, day), (hour, minute, second)) = (at.to_calendar_date(), at.as_hms());
    Some(format!("{year:04}-{:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z", u8::from(month)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_spellings_agree_and_unclear_ones_are_refused() {
        let typed = |text| parse(text).and_then(|at| spell(at.unix_timestamp()));
        for clear in [
            "2026-03-10",
            "2026/03/10",
            "2026-03-10t00:00z",
            "2026-03-10 00:00:00 UTC",
            "2026-03-10T01:00:00.250+01",
            "2026-03-10 05:30:00 +0530",
            "2026-03-09T16:00-08:00",
        ] {
            assert_eq!(typed(clear).as_deref(), Some("2026-03-10T00:00:00Z"), "{clear}");
        }
        for unclear in
            ["03/10/2026", "10.03.2026", "2026-03-10T00:00:00", "2026-02-30", "2026-03-1é"]
        {
            assert_eq!(typed(unclear), None, "{unclear}");
        }
    }
}
