//! The priority of a line of syslog, in digits or in words.

use super::columns::is_digits;

const SEVERITIES: u8 = 8;
const FACILITIES: u8 = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Priority {
    pub facility: u8,
    pub severity: u8,
}

impl Priority {
    /// Reads eight times a facility plus a severity, such as `38`.
    pub fn from_digits(digits: &str) -> Option<Self> {
        let number: u8 = digits.parse().ok()?;
        if !is_digits(digits) || number >= FACILITIES * SEVERITIES {
            return None;
        }
        Some(Priority {
            facility: number / SEVERITIES,
            severity: number % SEVERITIES,
        })
    }

    /// Reads a word such as `auth.info`.
    pub fn from_names(word: &str) -> Option<Self> {
        let (facility, severity) = word.split_once('.')?;
        Some(Priority {
            facility: facility_named(facility)?,
            severity: severity_named(severity)?,
        })
    }
}

fn facility_named(name: &str) -> Option<u8> {
    const FIRST: [&str; 15] = [
        "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron",
        "authpriv", "ftp", "ntp", "security", "console",
    ];
    const LOCAL0: u8 = 16;
    if let Some(&[digit @ b'0'..=b'7']) = name.strip_prefix("local").map(str::as_bytes) {
        return Some(LOCAL0 + digit - b'0');
    }
    let position = FIRST.iter().position(|own| *own == name)?;
    Some(position as u8)
}

fn severity_named(name: &str) -> Option<u8> {
    Some(match name {
        "emerg" | "panic" => 0,
        "alert" => 1,
        "crit" => 2,
        "err" | "error" => 3,
        "warning" | "warn" => 4,
        "notice" => 5,
        "info" => 6,
        "debug" => 7,
        _ => return None,
    })
}
