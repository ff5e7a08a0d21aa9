use proptest::prelude::*;
use runjury_testing::seeded;

use super::*;

pub fn json(text: &str) -> Value {
    Value::parse(text).unwrap()
}

#[test]
fn reads_what_python_and_people_write() {
    for (text, strict) in [
        ("[NaN, -Infinity]", r#"["NaN","-Infinity"]"#),
        (r#""\ud83d x \ud83d\ude00""#, "\"\u{fffd} x 😀\""),
        ("[1000000000000000000000001]", "[1000000000000000000000001]"),
        (r#"{"a": 1, "b": [2,], "a": 3,}"#, r#"{"b":[2],"a":3}"#),
        (r#""\u001b\u009b""#, r#""\u001b\u009b""#),
    ] {
        assert_eq!(json(text).to_string(), strict);
    }
}

#[test]
fn keys_are_found_behind_escapes_and_the_last_counts() {
    let document = Document::parse(r#"{"ab": 1, "ac": 2, "\u0061b": 3, "d": {"e": 4}}"#).unwrap();
    let found = ["ab", "ac", "ad", "e"].map(|key| document.root().get(key).raw());
    assert_eq!(found, ["3", "2", "", ""]);
}

#[test]
fn faults_name_their_cause() {
    let deep = "[".repeat(200);
    for (text, cause) in [
        ("{'a': 1}", "double quotes"),
        ("{“a”: 1}", "curly"),
        (r#"{"a": True}"#, "true, false and null"),
        (r#""C:\data""#, "backslash"),
        (r#"{"a": [1"#, "ends in the middle"),
        ("[01]", "expected a value"),
        (deep.as_str(), "limit of 128"),
    ] {
        let fault = Document::parse(text).unwrap_err();
        assert!(fault.reason.contains(cause), "{text}: {fault}");
    }
}

#[test]
fn numbers_compare_by_exact_value() {
    for (a, b, equal) in [
        ("1", "1.0", true),
        ("100", "1e2", true),
        ("0.50", "5E-1", true),
        ("-0.0", "0", true),
        ("107505301260286111", "107505301260286110", false),
        ("1", "\"1\"", false),
        ("1", "true", false),
        ("10", "100", false),
        ("-0", "0", true),
    ] {
        assert_eq!(json(a) == json(b), equal, "{a} and {b}");
    }
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let leaf = prop_oneof![
        any::<i64>().prop_map(serde_json::Value::from),
        any::<bool>().prop_map(serde_json::Value::from),
        "[\\PC\"\\\\\n]{0,40}".prop_map(serde_json::Value::from),
        // Runs of backslashes that cross the blocks in which strings are examined.
        r#"([a"\n\x01]|\\{1,40}){0,20}"#.prop_map(serde_json::Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(serde_json::Value::from),
            prop::collection::btree_map("\\PC{0,4}", inner, 0..4)
                .prop_map(|m| m.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn agrees_with_serde_json(value in any_json()) {
        let text = format!("{value:#}");
        let written = json(&text).to_string();
        prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&written).unwrap(), value);
        prop_assert_eq!(value_length(format!("{text},").as_bytes()), Some(text.len()));
    }
}

#[test]
fn escapes_are_read_wherever_they_fall_among_the_blocks() {
    for (written, meant) in [
        ("", ""),
        ("é", "é"),
        (r"\\", "\\"),
        (r"\n\/", "\n/"),
        (r#"\\\""#, "\\\""),
        (r"\\u00e9", "\\u00e9"),
        (r"\u00e9\t", "é\t"),
        (r"\ud83d\ude00", "😀"),
        (r"\ud83d\u0041", "\u{fffd}A"),
    ] {
        for shift in 0..140 {
            for after in ["", "z", &"\"k\": \"v\", ".repeat(9)] {
                let before = &"\"a\":\"b\",".repeat(20)[..shift];
                let [start, end] = [before, after].map(|text| text.replace('"', "\\\""));
                let document = Document::parse(format!("\"{start}{written}{end}\"")).unwrap();
                assert_eq!(document.root().text(), format!("{before}{meant}{after}"));
            }
        }
    }
}
