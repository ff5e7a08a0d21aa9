//! Calls written for people to read: Python literals, with `<placeholders>` for unknown values.

use runjury_model::PlanStep;
use runjury_model::json::{Value, python};

/// Reads `3. server:tool: name=value, …`. `None` means that the line is not of that shape.
pub fn plan_step(line: &str) -> Option<PlanStep> {
    let line = without_number(line);
    let (tool, arguments) = line
        .split_once(": ")
        .unwrap_or((line.trim_end_matches(':'), ""));
    if tool.is_empty() || tool.contains(|c: char| !c.is_ascii_alphanumeric() && !":_-.".contains(c))
    {
        return None;
    }
    let arguments = match arguments.trim() {
        "" => None,
        none if none.to_lowercase().starts_with("[no param") => Some(Value::Object(Vec::new())),
        pairs => Some(python::pattern(&format!("{{{pairs}}}"))?),
    };
    Some(PlanStep::call(tool, arguments))
}

/// A line of a numbered list without its number.
pub fn without_number(line: &str) -> &str {
    let line = line.trim();
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    match rest.strip_prefix(['.', ')', '、']) {
        Some(step) if rest.len() < line.len() => step.trim_start(),
        _ => line,
    }
}

/// A step as [`plan_step`] reads it, without a number.
pub fn line(step: &PlanStep) -> Option<String> {
    let [call] = &step.choices[..] else {
        return step.note.clone();
    };
    Some(match call.arguments.as_ref().map(Value::members) {
        None => call.tool.to_string(),
        Some([]) => format!("{}: [No parameters required]", call.tool),
        Some(members) => format!(
            "{}: {}",
            call.tool,
            listed(
                members
                    .iter()
                    .map(|(key, value)| format!("{key}={}", literal(value)))
            )
        ),
    })
}

fn literal(value: &Value) -> String {
    match (value, value.get("$any")) {
        (_, Some(name)) => format!("<{}>", name.text()),
        (Value::Array(items), _) => format!("[{}]", listed(items.iter().map(literal))),
        (Value::Object(members), _) => format!(
            "{{{}}}",
            listed(members.iter().map(|(key, member)| format!(
                "{}: {}",
                Value::from(key),
                literal(member)
            )))
        ),
        (scalar, _) => scalar.to_string(),
    }
}

fn listed(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(", ")
}

/// Reads calls in Python, such as `[a.play(artist="X"), stop()]`. Arguments without names are left out, as `None`.
pub fn python_calls(text: &str) -> Option<Vec<(String, Option<Value>)>> {
    let text = text
        .trim()
        .trim_start_matches("```python")
        .trim_matches(['`', '\n', ' ']);
    let mut rest = text
        .strip_prefix('[')
        .and_then(|inner| inner.strip_suffix(']'))
        .unwrap_or(text)
        .trim();
    let mut calls = Vec::new();
    while !rest.is_empty() {
        let (tool, after) = rest.split_once('(')?;
        if tool.is_empty() || tool.contains(|c: char| !c.is_alphanumeric() && !"._".contains(c)) {
            return None;
        }
        let end = closing_bracket(after)?;
        calls.push((
            tool.into(),
            python::literal(&format!("{{{}}}", &after[..end])),
        ));
        rest = after[end + 1..].trim_start_matches([',', ' ', '\n']);
    }
    Some(calls)
}

/// The offset of the bracket that closes one which is already open.
fn closing_bracket(text: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0, None);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, quote) {
            ('\\', Some(_)) => _ = chars.next(),
            (_, Some(open)) => quote = (c != open).then_some(open),
            ('"' | '\'', None) => quote = Some(c),
            ('(', None) => depth += 1,
            (')', None) if depth == 0 => return Some(at),
            (')', None) => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    fn json(text: &str) -> Value {
        Value::parse(text).unwrap()
    }

    #[test]
    fn plan_lines() {
        for (line, arguments) in [
            (
                r#"1. a-b:find: query="预算", tags=['q3'], n=1e3"#,
                r#"{"query":"预算","tags":["q3"],"n":1000}"#,
            ),
            (
                r#"2. a-b:find: data={"to": <id_of_1>, "ok": True}"#,
                r#"{"data":{"to":{"$any":"id_of_1"},"ok":true}}"#,
            ),
            (
                r#"3. a-b:find: text="Hi <user name>!", html="<b>""#,
                r#"{"text":{"$regex":"(?s)^Hi .*!$"},"html":"<b>"}"#,
            ),
            ("10. a-b:find: [No parameters required]", "{}"),
        ] {
            assert_eq!(
                plan_step(line),
                Some(PlanStep::call("a-b:find", Some(json(arguments)))),
                "{line}"
            );
        }
        assert_eq!(plan_step("4. Then summarise what was found"), None);
        assert_eq!(plan_step("5. a:find: query=whatever came back"), None);
    }
}
