//! Extracts spans from OTLP JSON, Tempo, Jaeger and SDK dumps.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;
use runjury_model::json::{Document, Node, Value};
use runjury_model::text::starts_with_any;

use crate::messages;

pub struct Span<'a> {
    pub source: Node<'a>,
    pub trace: String,
    pub id: String,
    pub parent: String,
    /// Nanoseconds since 1970, which do not fit a float.
    pub start: i128,
    pub end: i128,
    pub failed: bool,
    attributes: Vec<(Cow<'a, str>, Node<'a>)>,
    /// The attributes that are OTLP typed lists or maps, converted to plain JSON.
    structured: Vec<(Cow<'a, str>, Document<'static>)>,
    /// The log records that were written during the span, and exported apart from it.
    pub logged: Vec<Node<'a>>,
}

/// Each span's parent, by their ids.
pub struct Tree<'a>(HashMap<&'a str, &'a str>);

impl<'a> Tree<'a> {
    pub fn of(spans: &'a [Span<'_>]) -> Self {
        let links = spans.iter().map(|span| (&*span.id, &*span.parent));
        Self(links.collect())
    }

    pub fn ancestors(&self, span: &'a Span<'_>) -> impl Iterator<Item = &'a str> {
        // The limit guards against a cycle of parents.
        let line = std::iter::successors(Some(&*span.parent), |id| self.0.get(id).copied());
        line.take(64).filter(|id| !id.is_empty())
    }
}

pub fn is_container(record: Node<'_>) -> bool {
    let span = record.get("spans").first().or(record);
    let (batch, trace) = (record.get("batches").first(), record.get("data").first());
    record.has_any(&["resourceSpans", "resourceLogs"])
        || is_flat(span)
        || batch
            .any(&["scopeSpans", "instrumentationLibrarySpans"])
            .is_some()
        || trace.get("spans").first().has("operationName")
        || span.at("context.trace_id").is_some()
}

/// A span with its ids at the top, as databases and simple exporters write it.
fn is_flat(span: Node<'_>) -> bool {
    span.any(&["trace_id", "traceId"]).is_some()
        && span.any(&["span_id", "spanId"]).is_some()
        && span.has("attributes")
}

pub fn log_records_of(record: Node<'_>) -> impl Iterator<Item = Span<'_>> {
    let scopes = record
        .get("resourceLogs")
        .items()
        .flat_map(|resource| resource.get("scopeLogs").items());
    scopes
        .flat_map(|scope| scope.get("logRecords").items())
        .map(Span::new)
}

pub fn spans_of(record: Node<'_>) -> impl Iterator<Item = Span<'_>> {
    let resources = record.any(&["resourceSpans", "batches"]).items();
    let scopes = resources.flat_map(|resource| {
        resource
            .any(&["scopeSpans", "instrumentationLibrarySpans"])
            .items()
    });
    let holders = scopes.chain(record.get("data").items()).chain([record]);
    let lone = record
        .some()
        .filter(|record| record.has("context") || is_flat(*record));
    holders
        .flat_map(|holder| holder.get("spans").items())
        .chain(lone)
        .map(Span::new)
}

fn nanoseconds(time: Node<'_>) -> i128 {
    let exact = time.text().parse::<i64>().ok().map(i128::from);
    exact
        .or_else(|| Some(i128::from((messages::seconds(time)? * 1e9) as i64)))
        .unwrap_or_default()
}

fn untyped(value: Node<'_>) -> Value {
    match value.members().next() {
        Some((kind, list)) if kind == "arrayValue" => {
            Value::list(list.get("values").items().map(untyped))
        }
        Some((kind, map)) if kind == "kvlistValue" => Value::from_members(
            map.get("values")
                .items()
                .map(|entry| (entry.get("key").text(), untyped(entry.get("value")))),
        ),
        Some((kind, number)) if kind == "intValue" => {
            Value::parse(&number.text()).unwrap_or_default()
        }
        other => other.map_or(value, |(_, plain)| plain).to_value(),
    }
}

impl<'a> Span<'a> {
    fn new(source: Node<'a>) -> Self {
        let listed = source.any(&["attributes", "tags"]);
        let keyed = listed.items().filter_map(|entry| {
            let value = entry.get("value");
            Some((
                entry.get("key").str()?,
                value.members().next().map_or(value, |(_, typed)| typed),
            ))
        });
        let structured = listed.items().filter_map(|entry| {
            let value = entry
                .get("value")
                .some()
                .filter(|value| value.any(&["arrayValue", "kvlistValue"]).is_some())?;
            Some((
                entry.get("key").str()?,
                Document::parse(untyped(value).to_string()).ok()?,
            ))
        });
        let is_jaeger = source.has("operationName");
        let jaeger_start = source.get("startTime").some().filter(|_| is_jaeger);
        let (start, end) = match jaeger_start {
            Some(start) => (
                nanoseconds(start) * 1000,
                (nanoseconds(start) + nanoseconds(source.get("duration"))) * 1000,
            ),
            None => (
                nanoseconds(source.any(&[
                    "startTimeUnixNano",
                    "start_time",
                    "start_time_unix_nano",
                    "startTime",
                    "timeUnixNano",
                ])),
                nanoseconds(source.any(&[
                    "endTimeUnixNano",
                    "end_time",
                    "end_time_unix_nano",
                    "endTime",
                ])),
            ),
        };
        let parent = source
            .any(&["parentSpanId", "parent_id", "parent_span_id"])
            .or(source.at("parent.span_id"));
        let status = source
            .get("status")
            .any(&["code", "status_code"])
            .text()
            .to_uppercase();
        let mut span = Self {
            source,
            trace: source
                .any(&["traceId", "traceID", "trace_id"])
                .or(source.at("context.trace_id"))
                .text(),
            id: source
                .any(&["spanId", "spanID", "span_id"])
                .or(source.at("context.span_id"))
                .text(),
            parent: parent
                .or(source.get("references").first().get("spanID"))
                .text(),
            start,
            end,
            failed: status == "2" || status.ends_with("ERROR"),
            attributes: keyed.chain(listed.members()).collect(),
            structured: structured.collect(),
            logged: Vec::new(),
        };
        let raised = source
            .any(&["events", "span_events"])
            .items()
            .any(|event| event.get("name").is("exception"));
        span.failed |=
            raised || span.get(&["error.type"]).is_some() || span.get(&["error"]).is_true();
        span
    }

    /// The first of these attributes that the span has.
    pub fn get(&self, keys: &[&str]) -> Node<'_> {
        let find = |key: &&str| {
            let structured = self
                .structured
                .iter()
                .find(|(own, _)| own == key)
                .map(|(_, value)| value.root());
            structured.or_else(|| self.attributes.iter().find(|(own, _)| own == key)?.1.some())
        };
        keys.iter().find_map(find).unwrap_or_default()
    }

    /// The span's events and log records, each read as a span.
    pub fn events(&self) -> impl Iterator<Item = Self> + use<'a> {
        let own = self.source.any(&["events", "span_events"]).items();
        own.chain(self.logged.clone()).map(Self::new)
    }

    /// The name of a span, an event or a log record.
    pub fn name(&self) -> String {
        let named = self
            .source
            .any(&["name", "eventName", "event_name", "operationName"]);
        named.or(self.get(&["event.name"])).text()
    }

    /// What a log record says, as plain JSON.
    pub fn body(&self) -> Option<Document<'static>> {
        Document::parse(untyped(self.source.get("body").some()?).to_string()).ok()
    }

    /// The prefixes `{prefix}.0`, `{prefix}.1`, … that some attribute has, in numeric order.
    pub fn numbered(&self, prefix: &str) -> Vec<String> {
        let number = |key: &str| {
            let rest = key.strip_prefix(prefix)?.strip_prefix('.')?;
            rest.split('.').next()?.parse::<usize>().ok()
        };
        let numbers = self.attributes.iter().filter_map(|(key, _)| number(key));
        let numbers = numbers.sorted_unstable().dedup();
        numbers.map(|number| format!("{prefix}.{number}")).collect()
    }

    pub fn is_of_kind(&self, kinds: &[&str]) -> bool {
        let own = self.get(&["gen_ai.operation.name", "openinference.span.kind"]);
        kinds.iter().any(|kind| own.is(kind))
    }

    pub fn is_agent(&self) -> bool {
        self.is_of_kind(&["invoke_agent", "AGENT"])
    }

    pub fn is_tool(&self) -> bool {
        // ADK adds a span that only sums up a parallel batch.
        self.is_of_kind(&["execute_tool", "TOOL"])
            && !self
                .get(&["gen_ai.tool.name"])
                .text()
                .starts_with("(merged")
    }

    pub fn is_generative(&self) -> bool {
        self.attributes
            .iter()
            .any(|(key, _)| starts_with_any(key, &["gen_ai.", "llm.", "openinference."]))
    }
}
