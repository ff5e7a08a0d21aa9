//! Keys, tokens and passwords, masked in what leaves the machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};

/// Each pattern's one group is the secret.
const PATTERNS: [&str; 7] = [
    // Tokens that their issuers mark with a prefix.
    r"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abeprs]-|xapp-|hf_|npm_|pypi-|ntn_|secret_|gsk_|AIza|ya29\.)[A-Za-z_-]*[0-9][A-Za-z0-9_-]{14,}|(?:AKIA|ASIA)[A-Z0-9]{16})",
    r"\b(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$))",
    r#"://[^\s/:@"]*:([^\s/"]+)@"#,
    r#"(?:\bBearer|(?i:authorization)[\\"': ]+(?:Basic|Token)) ([A-Za-z0-9._~+/=-]{12,})"#,
    // A password in quotes, after `=` or after a flag; or after a colon, if it is not a plain word.
    r#"(?i:pass(?:word|wd|phrase))(?:\\?["']?\s?[:=]\s?\\?["']|=)([^\s"'\\<$*{&,;)][^\s"'\\&,;]{3,})"#,
    r#"(?i:password|api[_-]?key|(?:access|secret|private)[_-]?key|secret|(?:\b|(?:access|auth|api|refresh|session|bot)[_-]?)token|(?-i:_TOKEN))[\\"']*\s?[:= ]\s?[\\"']*([A-Za-z_./+!@#-]*[0-9][A-Za-z0-9_./+=!@#-]*)"#,
];

/// A shorter secret is masked only where a pattern finds it, since it could stand anywhere by chance.
const MIN_UNIQUE_LENGTH: usize = 8;

#[expect(
    clippy::expect_used,
    reason = "the patterns are constant, and masking must never be skipped"
)]
static REGEXES: LazyLock<[Regex; 7]> =
    LazyLock::new(|| PATTERNS.map(|pattern| Regex::new(pattern).expect("a valid pattern")));

/// The secrets of one prompt or page. Each has a numbered placeholder, so that a reader can still tell which
/// are the same.
#[derive(Default)]
pub struct Secrets(IndexSet<String>);

impl Secrets {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Notes the secrets in a text. All texts are searched before any is masked, since a secret may recur
    /// with nothing around it that gives it away.
    pub fn find_in(&mut self, text: &str) {
        for (number, regex) in REGEXES.iter().enumerate() {
            let min_length = if number + 1 == PATTERNS.len() {
                MIN_UNIQUE_LENGTH
            } else {
                1
            };
            for found in regex.captures_iter(text) {
                if found[1].len() >= min_length && !found[1].starts_with(['$', '<', '{', '*']) {
                    self.0.insert(found[1].to_owned());
                }
            }
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let mut secrets = Vec::from_iter(self.0.iter().zip(1..));
        // One secret may hold another.
        secrets.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        for (secret, number) in secrets {
            let placeholder = format!("[secret {number}]");
            if secret.len() >= MIN_UNIQUE_LENGTH {
                text = text.replace(secret, &placeholder);
            } else if text.contains(secret) {
                text = mask_matches(text, secret, &placeholder);
            }
        }
        text
    }
}

/// Masks a secret only where a pattern finds it.
fn mask_matches(mut text: String, secret: &str, placeholder: &str) -> String {
    for regex in REGEXES.iter() {
        let masked = |found: &Captures<'_>| match found[0].rsplit_once(secret) {
            Some((before, after)) if found[1] == *secret => format!("{before}{placeholder}{after}"),
            _ => found[0].to_owned(),
        };
        if let Cow::Owned(changed) = regex.replace_all(&text, masked) {
            text = changed;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.find_in(text);
        secrets.mask(text)
    }

    #[test]
    fn secrets_are_masked_and_the_same_one_alike() {
        let token = format!("ghp_{}", "a1B2".repeat(9));
        for (text, expected) in [
            (
                &*format!("GITHUB_TOKEN={token} and {token}"),
                "GITHUB_TOKEN=[secret 1] and [secret 1]",
            ),
            (
                "postgres://app:s3cr3t-pa55@db/shop, or s3cr3t-pa55",
                "postgres://app:[secret 1]@db/shop, or [secret 1]",
            ),
            (
                r#"{"password": "test"} is a test"#,
                r#"{"password": "[secret 1]"} is a test"#,
            ),
            (
                r#"{\"api_key\": \"k3y-0f-mine\"}"#,
                r#"{\"api_key\": \"[secret 1]\"}"#,
            ),
            (
                "Authorization: Bearer abc.DEF-123456",
                "Authorization: Bearer [secret 1]",
            ),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok",
                "[secret 1] ok",
            ),
        ] {
            assert_eq!(masked(text), expected);
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "Reset your password: click the link.",
            r#"{"max_tokens": 40960000, "page_token": "next-000002", "password": "<password>"}"#,
            "task-runner-for-the-year-2024 and https://example.com:8080/a@b",
            "DB_PASSWORD=$SECRET order O-2291",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
