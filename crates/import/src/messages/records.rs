//! What providers record beside the messages: tool definitions, token counts and times.

use runjury_model::Tool;
use runjury_model::json::Node;

/// Reads tool definitions. `None` if there are none, so that another source may supply them.
pub fn tool_list<'a>(definitions: impl IntoIterator<Item = Node<'a>>) -> Option<Vec<Tool>> {
    let mut seen = ustr::UstrSet::default();
    let tools: Vec<_> = definitions
        .into_iter()
        .flat_map(members_of)
        .filter_map(tool)
        .filter(|tool| seen.insert(tool.name))
        .collect();
    (!tools.is_empty()).then_some(tools)
}

/// The tools in a namespace or a group of declarations, or else the one tool.
fn members_of(definition: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let group = definition.any(&["tools", "function_declarations", "functionDeclarations"]);
    if group.is_array() {
        group.one_or_many()
    } else {
        definition.one_or_many()
    }
}

fn tool(definition: Node<'_>) -> Option<Tool> {
    let inner = definition.any(&["function", "custom", "toolSpec"]);
    let tool = if inner.is_object() { inner } else { definition };
    let built_in = || {
        let kind = tool.get("type").str()?;
        Some(kind.trim_end_matches("_call").to_owned().into())
    };
    let name = tool
        .str()
        .or_else(|| tool.get("name").str())
        .or_else(built_in)?;
    let schema = tool.any(&[
        "inputSchema",
        "input_schema",
        "parameters_json_schema",
        "parametersJsonSchema",
        "parameters",
        "params",
    ]);
    // Gemini's own dialect of schemas writes its types in capitals, and no validator takes it.
    let is_json_schema = !schema.get("type").is("OBJECT");
    Some(Tool {
        name: name.trim().into(),
        description: tool.any(&["description", "doc"]).filled(),
        schema: if is_json_schema {
            schema.get("json").or(schema).value()
        } else {
            None
        },
        annotations: tool.get("annotations").value(),
    })
}

pub fn total_tokens(usage: Node<'_>) -> Option<u64> {
    const TOTALS: [&str; 5] = [
        "total_tokens",
        "totalTokens",
        "total_token_count",
        "totalTokenCount",
        "total",
    ];
    const PARTS: [&str; 8] = [
        "inputTokens",
        "outputTokens",
        "prompt_tokens",
        "completion_tokens",
        "input_tokens",
        "output_tokens",
        // Anthropic counts these apart from the input.
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ];
    let sum = || {
        PARTS
            .iter()
            .filter_map(|part| usage.get(part).u64())
            .reduce(u64::saturating_add)
    };
    usage
        .some()
        .and_then(|usage| usage.any(&TOTALS).u64().or_else(sum))
}

/// Seconds since 1970, from a number or an ISO 8601 time with or without a zone.
pub fn seconds(time: Node<'_>) -> Option<f64> {
    time.f64().or_else(|| {
        let text = time.str()?;
        let zoneless = || {
            text.parse::<jiff::civil::DateTime>()
                .ok()?
                .to_zoned_datetime(jiff::tz::TimeZone::UTC)
                .ok()
        };
        let moment = text
            .parse::<jiff::Timestamp>()
            .ok()
            .or_else(|| Some(zoneless()?.timestamp()))?;
        Some(moment.as_duration().as_secs_f64())
    })
}

pub fn elapsed(start: Node<'_>, end: Node<'_>) -> Option<f64> {
    between(seconds(start)?, seconds(end)?)
}

/// The seconds from `start` to `end`, to the millisecond. `None` if the clock went backwards.
pub fn between(start: f64, end: f64) -> Option<f64> {
    Some(((end - start) * 1e3).round() / 1e3).filter(|seconds| *seconds >= 0.0)
}
