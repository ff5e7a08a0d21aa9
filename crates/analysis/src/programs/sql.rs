//! The tables that SQL writes to.

use std::sync::LazyLock;

use regex::Regex;

/// Comments and strings, in which a keyword means nothing.
static COMMENT_OR_STRING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'").ok());

static WRITE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?ix) \b (?:
          (?: (?:insert|replace|merge) (?:\s+or\s+\w+)? \s+ into
            | delete \s+ from
            | truncate (?:\s+table)?
            | (?:create|alter|drop) (?:\s+(?:or\s+replace|temp|temporary|unlogged|materialized))* \s+ (?:table|view)
            | create (?:\s+unique)? \s+ (?:index|policy|trigger) \s [^;(]*? \b on
          ) \s+ (?:if\s+(?:not\s+)?exists\s+)? (?:only\s+)? (NAME)
        | update \s+ (?:only\s+)? (NAME) (?:\s+(?:as\s+)?\w+)? \s+ set \b
    )"#;
    let part = r#"(?:"[^"]+"|`[^`]+`|\w+)"#;
    Regex::new(&pattern.replace("NAME", &format!(r"{part}(?:\.{part})*"))).ok()
});

pub fn tables_written(sql: &str) -> Vec<String> {
    let (Some(inert), Some(write)) = (COMMENT_OR_STRING.as_ref(), WRITE.as_ref()) else {
        return Vec::new();
    };
    let code = inert.replace_all(sql, " ");
    let names = write
        .captures_iter(&code)
        .filter_map(|found| found.get(1).or(found.get(2)));
    names
        .map(|name| name.as_str().replace(['"', '`'], ""))
        .collect()
}

/// Whether every statement starts as a query does.
pub fn starts_with_queries(sql: &str) -> bool {
    const VERBS: [&str; 6] = ["select", "with", "explain", "show", "describe", "values"];
    let Some(inert) = COMMENT_OR_STRING.as_ref() else {
        return false;
    };
    let code = inert.replace_all(sql, " ").to_lowercase();
    let mut verbs = code
        .split(';')
        .filter_map(|statement| statement.split_whitespace().next());
    verbs.all(|verb| VERBS.contains(&verb)) && !code.split_whitespace().any(|word| word == "into")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_counts_where_it_is_written() {
        let cases: [(&str, &[&str]); 7] = [
            (
                "-- delete from a\nUPDATE orders o SET paid = true",
                &["orders"],
            ),
            ("SELECT 'drop table a' FROM b FOR UPDATE", &[]),
            (
                r#"insert into "My Table" values (1) on conflict do update set a = 1"#,
                &["My Table"],
            ),
            (
                "CREATE TABLE IF NOT EXISTS hr.pay (a int REFERENCES b ON DELETE CASCADE)",
                &["hr.pay"],
            ),
            (
                "WITH x AS (DELETE FROM a RETURNING *) INSERT INTO b SELECT * FROM x",
                &["a", "b"],
            ),
            ("CREATE UNIQUE INDEX i ON people (name)", &["people"]),
            ("CREATE OR REPLACE VIEW v AS SELECT 1", &["v"]),
        ];
        for (sql, expected) in cases {
            assert_eq!(tables_written(sql), expected, "{sql}");
        }
    }
}
