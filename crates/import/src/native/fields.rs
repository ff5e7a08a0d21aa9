//! Reading one field of a hand-written record, with an error that names it.

use anyhow::{Result, anyhow, ensure};
use runjury_model::json::Node;
use runjury_model::text;

use crate::Imported;

fn wrong(key: &str, value: Node<'_>, wanted: &str) -> anyhow::Error {
    anyhow!(
        "\"{key}\" is {}, and must be {wanted}",
        text::fit(&text::clean_line(value.raw(), 40), 40)
    )
}

pub(super) fn list<'a>(
    record: Node<'a>,
    key: &str,
) -> Result<impl Iterator<Item = Node<'a>> + use<'a>> {
    let value = record.get(key);
    ensure!(
        value.is_array() || !value.is_some(),
        wrong(key, value, "a list")
    );
    Ok(value.items())
}

pub(super) fn number<'a, T>(
    record: Node<'a>,
    key: &str,
    read: fn(Node<'a>) -> Option<T>,
) -> Result<Option<T>> {
    // pandas writes a missing number as NaN.
    let given = record
        .get(key)
        .some()
        .filter(|value| !matches!(value.raw(), "NaN" | "\"\""));
    given
        .map(|value| read(value).ok_or_else(|| wrong(key, value, "a plain number")))
        .transpose()
}

pub(super) fn boolean(record: Node<'_>, key: &str) -> Result<bool> {
    let value = record.get(key);
    match value.text().trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" | "" => Ok(false),
        _ => Err(wrong(key, value, "true or false")),
    }
}

/// Warns about unknown keys that are one edit away from a known key. Other unknown keys are allowed.
pub(super) fn misspelt_keys(record: Node<'_>, known: &[&str], out: &mut Imported) {
    for (key, _) in record
        .members()
        .filter(|(key, _)| !known.contains(&key.as_ref()))
    {
        let tidy = key.trim().to_lowercase();
        let is_near = |known: &&&str| {
            tidy.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(&tidy, known) <= 1
        };
        if let Some(meant) = known
            .iter()
            .filter(is_near)
            .find(|known| !record.has(known))
        {
            out.warn(format!(
                "the key {key:?} is not read; did you mean {meant:?}?"
            ));
        }
    }
}
