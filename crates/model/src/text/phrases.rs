//! Numbers as people read them.

/// `1 run`, `2 runs`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `950`, `12.3k`, `4.5M`.
pub fn short_number(n: f64) -> String {
    match n.abs() {
        ..1e3 if n.fract() == 0.0 => format!("{n}"),
        ..1e3 => format!("{n:.1}"),
        ..1e6 => format!("{:.1}k", n / 1e3),
        _ => format!("{:.1}M", n / 1e6),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0}ms", seconds * 1e3),
        ..90.0 => format!("{seconds:.1}s"),
        ..5400.0 => format!("{:.0}min", seconds / 60.0),
        _ => format!("{:.1}h", seconds / 3600.0),
    }
}

/// Quotes an argument for a shell, if it needs quoting.
pub fn shell_word(argument: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:=@,+".contains(c);
    if !argument.is_empty() && argument.chars().all(is_plain) {
        return argument.into();
    }
    format!("'{}'", argument.replace('\'', r"'\''"))
}

/// The texts on lines of their own, or `None` if there are none.
pub fn joined_lines(texts: impl Iterator<Item = String>) -> Option<String> {
    texts.reduce(|all, text| all + "\n" + &text)
}
