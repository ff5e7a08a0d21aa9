//! An owned JSON value with ordered keys and exact numbers.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;
use ustr::Ustr;

use super::{Document, Number, strings};

/// Equality ignores the order of keys and the spelling of numbers. `Display` writes strict JSON,
/// indented under `{:#}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Value>),
    Object(Vec<(String, Value)>),
}

/// Writes plain JSON with numbers as they were spelled, or an ordinary enum in the binary cache.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return Self::serialize(self, serializer);
        }
        RawValue::from_string(self.to_string())
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

/// Only the cache is read this way.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

impl Value {
    pub fn object<const N: usize>(members: [(&str, Self); N]) -> Self {
        Self::Object(members.map(|(key, value)| (key.to_owned(), value)).into())
    }

    pub fn parse(text: &str) -> Option<Self> {
        Some(Document::parse(text).ok()?.root().to_value())
    }

    /// The object or list that a string holds as JSON.
    pub fn unpack(text: &str) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        Self::parse(text)
    }

    /// Replaces every string that holds JSON with the parsed value, up to `times` levels deep.
    pub fn unpacked(self, times: usize) -> Self {
        match self {
            Self::String(text) if times > 0 => {
                Self::unpack(&text).map_or(Self::String(text), |inner| inner.unpacked(times - 1))
            }
            Self::Array(items) => Self::list(items.into_iter().map(|item| item.unpacked(times))),
            Self::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(key, value)| (key, value.unpacked(times)))
                    .collect(),
            ),
            other => other,
        }
    }

    /// An object in which the last of repeated keys counts.
    pub fn from_members(members: impl IntoIterator<Item = (String, Self)>) -> Self {
        let members: Vec<_> = members.into_iter().collect();
        // Most objects are small and have no repeats, which is quickest to see without hashing.
        let repeats = |at: usize| members[..at].iter().any(|(key, _)| *key == members[at].0);
        if members.len() <= 16 && !(0..members.len()).any(repeats) {
            return Self::Object(members);
        }
        let last: HashMap<_, _> = members
            .iter()
            .enumerate()
            .map(|(at, (key, _))| (key.clone(), at))
            .collect();
        let mut kept = Vec::with_capacity(last.len());
        for (at, (key, value)) in members.into_iter().enumerate() {
            if last[&key] == at {
                kept.push((key, value));
            }
        }
        Self::Object(kept)
    }

    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }

    pub fn members(&self) -> &[(String, Self)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members()
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    /// A member to change, which starts as null if it is missing. Anything but an object first becomes an empty one.
    pub fn entry(&mut self, key: &str) -> &mut Self {
        let Self::Object(members) = self else {
            *self = Self::Object(Vec::new());
            return self.entry(key);
        };
        let at = members
            .iter()
            .position(|(name, _)| name == key)
            .unwrap_or_else(|| {
                members.push((key.into(), Self::Null));
                members.len() - 1
            });
        &mut members[at].1
    }

    /// Sets a member, if there is a value to set it to.
    pub fn set(&mut self, key: &str, value: Option<impl Into<Self>>) -> Option<()> {
        *self.entry(key) = value?.into();
        Some(())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// A string's content, nothing for null, and anything else as JSON.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::String(text) => text.into(),
            other => {
                // Quicker than `to_string`, and writing to a string cannot fail.
                let mut text = String::with_capacity(128);
                _ = other.write(&mut text, None);
                text.into()
            }
        }
    }

    /// Appends the members of another object.
    pub fn merged(mut self, other: Self) -> Self {
        if let (Self::Object(members), Self::Object(more)) = (&mut self, other) {
            members.extend(more);
        }
        self
    }

    pub fn without_nulls(mut self) -> Self {
        if let Self::Object(members) = &mut self {
            members.retain(|(_, value)| !matches!(value, Self::Null));
        }
        self
    }

    /// Every scalar inside, with its path, such as `items[0].qty`.
    pub fn leaves(&self) -> Vec<(String, &Self)> {
        fn walk<'a>(value: &'a Value, path: String, found: &mut Vec<(String, &'a Value)>) {
            match value {
                Value::Array(items) => {
                    for (at, item) in items.iter().enumerate() {
                        walk(item, format!("{path}[{at}]"), found);
                    }
                }
                Value::Object(members) => {
                    let dot = if path.is_empty() { "" } else { "." };
                    for (key, item) in members {
                        walk(item, format!("{path}{dot}{key}"), found);
                    }
                }
                _ => found.push((path, value)),
            }
        }
        let mut found = Vec::new();
        walk(self, String::new(), &mut found);
        found
    }

    /// Visits every scalar inside until `test` holds for one.
    pub fn any_scalar<'a>(&'a self, test: &mut impl FnMut(&'a Self) -> bool) -> bool {
        match self {
            Self::Array(items) => items.iter().any(|item| item.any_scalar(test)),
            Self::Object(members) => members.iter().any(|(_, item)| item.any_scalar(test)),
            _ => test(self),
        }
    }

    /// `indent` is that of the line on which the value starts, and `None` writes it all on one line.
    fn write(&self, out: &mut impl Write, indent: Option<usize>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(n) if n.0.ends_with(|c: char| c.is_ascii_digit()) => out.write_str(&n.0),
            // Strict JSON has no NaN or Infinity.
            Self::Number(n) => strings::write_quoted(out, &n.0),
            Self::String(text) => strings::write_quoted(out, text),
            Self::Array(items) => {
                out.write_char('[')?;
                write_entries(out, items.iter().map(|item| (None, item)), indent)?;
                out.write_char(']')
            }
            Self::Object(members) => {
                out.write_char('{')?;
                let entries = members
                    .iter()
                    .map(|(key, value)| (Some(key.as_str()), value));
                write_entries(out, entries, indent)?;
                out.write_char('}')
            }
        }
    }
}

/// Looks up an object's members by key. A large object is indexed on the first lookup.
pub struct Lookup<'a> {
    members: &'a [(String, Value)],
    index: OnceCell<HashMap<&'a str, &'a Value>>,
}

impl<'a> Lookup<'a> {
    const MAX_SEARCHED: usize = 32;

    pub fn of(members: &'a [(String, Value)]) -> Self {
        Self {
            members,
            index: OnceCell::new(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        let mut entries = self
            .members
            .iter()
            .map(|(name, value)| (name.as_str(), value));
        if self.members.len() <= Self::MAX_SEARCHED {
            return entries
                .find(|&(name, _)| name == key)
                .map(|(_, value)| value);
        }
        self.index
            .get_or_init(|| entries.collect())
            .get(key)
            .copied()
    }
}

/// Writes what stands between a container's brackets: values, each with its key if it has one.
fn write_entries<'a>(
    out: &mut impl Write,
    entries: impl ExactSizeIterator<Item = (Option<&'a str>, &'a Value)>,
    indent: Option<usize>,
) -> fmt::Result {
    if entries.len() == 0 {
        return Ok(());
    }
    let inner = indent.map(|width| width + 2);
    for (at, (key, value)) in entries.enumerate() {
        if at > 0 {
            out.write_char(',')?;
        }
        break_line(out, inner)?;
        if let Some(key) = key {
            strings::write_quoted(out, key)?;
            out.write_str(if indent.is_some() { ": " } else { ":" })?;
        }
        value.write(out, inner)?;
    }
    break_line(out, indent)
}

fn break_line(out: &mut impl Write, indent: Option<usize>) -> fmt::Result {
    match indent {
        Some(width) => write!(out, "\n{:width$}", ""),
        None => Ok(()),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, out.alternate().then_some(0))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Object(a), Self::Object(b)) if a.len() == b.len() => {
                // Keys are mostly in the same order, which saves looking them up.
                let same_order = a
                    .iter()
                    .zip(b)
                    .take_while(|((key, _), (other_key, _))| key == other_key)
                    .count();
                let rest = Lookup::of(&b[same_order..]);
                a[..same_order] == b[..same_order]
                    && a[same_order..]
                        .iter()
                        .all(|(key, value)| rest.get(key) == Some(value))
            }
            _ => false,
        }
    }
}

macro_rules! convert {
    ($($($source:ty),+ => |$value:ident| $result:expr;)+) => {
        $($(impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $result
            }
        })+)+
    };
}

convert! {
    bool => |value| Self::Bool(value);
    String => |text| Self::String(text);
    &str, &String, Ustr, Cow<'_, str> => |text| Self::String(text.to_string());
    i64, u32, u64, usize => |n| Self::Number(Number(n.to_string().into()));
    f64 => |n| if n.is_finite() { Self::Number(Number(n.to_string().into())) } else { Self::Null };
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
