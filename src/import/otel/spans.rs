//! Spans out of their containers: OTLP JSON, Tempo, Jaeger and SDK dumps.

use std::borrow::Cow;

use crate::import::messages;
use crate::json::Node;

pub struct Span<'a> {
    pub source: Node<'a>,
    pub trace: String,
    pub id: String,
    pub parent: String,
    /// Nanoseconds since 1970, which do not fit a float.
    pub start: i128,
    pub end: i128,
    pub failed: bool,
    pub attributes: Vec<(Cow<'a, str>, Node<'a>)>,
}

pub fn is_container(record: Node<'_>) -> bool {
    record.has("resourceSpans")
        || record.get("batches").first().any(&["scopeSpans", "instrumentationLibrarySpans"]).is_some()
        || record.get("data").first().get("spans").first().has("operationName")
        || record.get("spans").first().or(record).at("context.trace_id").is_some()
}

pub fn spans_of(record: Node<'_>) -> impl Iterator<Item = Span<'_>> {
    let resources = record.any(&["resourceSpans", "batches"]).items();
    let scopes =
        resources.flat_map(|resource| resource.any(&["scopeSpans", "instrumentationLibrarySpans"]).items());
    let holders = scopes.chain(record.get("data").items()).chain([record]);
    let lone = record.some().filter(|record| record.has("context"));
    holders.flat_map(|holder| holder.get("spans").items()).chain(lone).map(Span::new)
}

fn nanoseconds(time: Node<'_>) -> i128 {
    let exact = time.text().parse::<i64>().ok().map(i128::from);
    exact.or_else(|| Some(i128::from((messages::seconds(time)? * 1e9) as i64))).unwrap_or_default()
}

impl<'a> Span<'a> {
    fn new(source: Node<'a>) -> Self {
        let listed = source.any(&["attributes", "tags"]);
        let keyed = listed.items().filter_map(|entry| {
            let value = entry.get("value");
            Some((entry.get("key").str()?, value.members().next().map_or(value, |(_, typed)| typed)))
        });
        let (start, end) = match source.get("startTime").some() {
            Some(start) => {
                (nanoseconds(start) * 1000, (nanoseconds(start) + nanoseconds(source.get("duration"))) * 1000)
            }
            None => (
                nanoseconds(source.any(&["startTimeUnixNano", "start_time"])),
                nanoseconds(source.any(&["endTimeUnixNano", "end_time"])),
            ),
        };
        let parent = source.any(&["parentSpanId", "parent_id"]).or(source.at("parent.span_id"));
        let status = source.get("status").any(&["code", "status_code"]).text().to_uppercase();
        let mut span = Self {
            source,
            trace: source.any(&["traceId", "traceID"]).or(source.at("context.trace_id")).text(),
            id: source.any(&["spanId", "spanID"]).or(source.at("context.span_id")).text(),
            parent: parent.or(source.get("references").first().get("spanID")).text(),
            start,
            end,
            failed: status == "2" || status.ends_with("ERROR"),
            attributes: keyed.chain(listed.members()).collect(),
        };
        let raised = source.get("events").items().any(|event| event.get("name").is("exception"));
        span.failed |= raised || span.get(&["error.type"]).is_some() || span.get(&["error"]).is_true();
        span
    }

    /// The first of these attributes that the span has.
    pub fn get(&self, keys: &[&str]) -> Node<'a> {
        let find = |key: &&str| {
            self.attributes.iter().find(|(own, _)| own == key).and_then(|(_, value)| value.some())
        };
        keys.iter().find_map(find).unwrap_or_default()
    }

    /// The prefixes `{prefix}.0`, `{prefix}.1`, … that some attribute has, in numeric order.
    pub fn numbered(&self, prefix: &str) -> Vec<String> {
        let number =
            |key: &str| key.strip_prefix(prefix)?.strip_prefix('.')?.split('.').next()?.parse::<usize>().ok();
        let numbers: std::collections::BTreeSet<_> =
            self.attributes.iter().filter_map(|(key, _)| number(key)).collect();
        numbers.into_iter().map(|number| format!("{prefix}.{number}")).collect()
    }

    pub fn is_tool(&self) -> bool {
        let kind = self.get(&["gen_ai.operation.name", "openinference.span.kind"]);
        // ADK adds a span that only sums up a parallel batch.
        (kind.is("execute_tool") || kind.is("TOOL"))
            && !self.get(&["gen_ai.tool.name"]).text().starts_with("(merged")
    }

    pub fn is_generative(&self) -> bool {
        self.attributes
            .iter()
            .any(|(key, _)| ["gen_ai.", "llm.", "openinference."].iter().any(|start| key.starts_with(start)))
    }
}
