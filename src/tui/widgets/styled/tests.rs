use runjury_model::Language;

use super::*;

fn lines(styled: &Styled, width: usize) -> Vec<String> {
    let text = |row: Row| String::from_iter(row.0.into_iter().map(|(text, _)| text));
    styled
        .rows(width, None)
        .map(|row| text(row).trim_end().to_owned())
        .collect()
}

fn toned(styled: &Styled, wanted: Tone) -> Vec<String> {
    let spans = styled.rows(200, None).flat_map(|row| row.0);
    spans
        .filter(|(text, tone)| *tone == wanted && !text.is_empty())
        .map(|(text, _)| text)
        .collect()
}

#[test]
fn markdown_loses_its_marks_and_keeps_its_lines() {
    let styled = Styled::markdown(
        "# Plan\nSee `a.py`:\n\n1. **Old** lamp to be sent back\n   - red\n\n| a | b |\n|---|---|\n| 1 | two |",
        20,
    );
    assert_eq!(
        lines(&styled, 20),
        [
            "Plan",
            "See a.py:",
            "",
            "1. Old lamp to be",
            "   sent back",
            "   • red",
            "",
            "a  b",
            "1  two"
        ]
    );
    assert_eq!(toned(&styled, Tone::Strong), ["Plan", "Old", "a  b"]);
}

#[test]
fn what_only_looks_like_markdown_is_kept() {
    for text in [
        "__init__.py and 2*3*4",
        r"C:\_x\*.txt &amp; <tag>",
        "<system>\nbe kind\n</system>",
    ] {
        assert_eq!(Styled::markdown(text, 80).text(), text);
    }
}

#[test]
fn code_is_told_from_its_strings_and_comments() {
    let sql = Styled::code("select 'from' FROM t -- where", Language::Sql);
    assert_eq!(toned(&sql, Tone::Accent), ["select", "FROM"]);
    assert_eq!(toned(&sql, Tone::Dim), ["-- where"]);
    let shell = Styled::code("cd a && grep 'x | y' b | wc", Language::Shell);
    assert_eq!(toned(&shell, Tone::Accent), ["cd", "grep", "wc"]);
    assert_eq!(
        toned(
            &Styled::code("def f(): return 1", Language::Python),
            Tone::Accent
        ),
        ["def", "return"]
    );
    assert_eq!(
        toned(
            &Styled::code("let a = \"if\";", Language::Braces),
            Tone::Accent
        ),
        ["let"]
    );
}

#[test]
fn an_edit_is_a_diff() {
    let edit = Styled::edit("a\nb", "a\nc").trimmed();
    assert_eq!(lines(&edit, 20), ["  a", "- b", "+ c"]);
    assert_eq!(toned(&edit, Tone::Good), ["+ c"]);
}

#[test]
fn alike_records_are_a_table_that_loses_nothing() {
    let grid = Grid::of(&json(
        r#"[{"id":1,"note":"sent back by the buyer"},{"id":22,"note":null}]"#,
    ))
    .unwrap();
    let table = grid.fitted(18).unwrap().trimmed();
    assert_eq!(
        lines(&table, 18),
        ["id  note", "1   sent back by", "    the buyer", "22  null"]
    );
    assert!(grid.fitted(10).is_none());
    assert!(Grid::of(&json(r#"[{"a":1},{"b":1}]"#)).is_none());
}

fn json(text: &str) -> runjury_model::json::Value {
    runjury_model::json::Document::parse(text)
        .unwrap()
        .root()
        .to_value()
}
