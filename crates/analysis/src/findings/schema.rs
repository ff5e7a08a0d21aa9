//! Checks arguments against a tool's JSON Schema. Nothing is ever fetched: the validator is built without
//! the means to, and a schema with an outside `$ref` is not checked.

use std::cell::RefCell;
use std::collections::HashMap;

use jsonschema::Validator;
use runjury_model::json::Value;
use runjury_model::{Matcher, Tool, text};

/// How many compiled schemas a thread keeps.
const MAX_COMPILED: usize = 2048;
const MESSAGE_COLUMNS: usize = 200;

fn to_serde(value: &Value) -> Option<serde_json::Value> {
    serde_json::from_str(&value.to_string()).ok()
}

/// The first way in which the arguments break the schema. A plan's matchers count as valid values.
pub fn violation(tool: &Tool, arguments: &Value) -> Option<String> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Option<Validator>>> = RefCell::default());
    let schema = tool.schema.as_ref()?;
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() > MAX_COMPILED {
            compiled.clear();
        }
        let validator = compiled
            .entry(schema.to_string())
            .or_insert_with(|| jsonschema::validator_for(&to_serde(schema)?).ok());
        first_violation(validator.as_ref()?, arguments)
    })
}

fn first_violation(validator: &Validator, arguments: &Value) -> Option<String> {
    let instance = to_serde(arguments)?;
    // Far quicker than looking for errors, and most calls are valid.
    if validator.is_valid(&instance) {
        return None;
    }
    let error = validator
        .iter_errors(&instance)
        .find(|error| !points_into_matcher(arguments, &error.instance_path().to_string()))?;
    let place = match error.instance_path().to_string().strip_prefix('/') {
        Some(path) => path.replace('/', "."),
        None => "The call".into(),
    };
    let why = text::clean_line(&error.to_string(), MESSAGE_COLUMNS);
    Some(format!(
        "{place} breaks the schema: {}",
        text::fit(&why, MESSAGE_COLUMNS)
    ))
}

/// Whether a JSON pointer leads to a matcher, or through one.
fn points_into_matcher(mut value: &Value, pointer: &str) -> bool {
    for key in pointer.split('/').skip(1) {
        if Matcher::of(value).is_some() {
            return true;
        }
        let item = || value.items().get(key.parse::<usize>().ok()?);
        let Some(inner) = value.get(key).or_else(item) else {
            return false;
        };
        value = inner;
    }
    Matcher::of(value).is_some()
}
