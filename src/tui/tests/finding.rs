//! Finding runs and keys, and being led through a run.

use serde_json::json;

use super::*;

#[test]
fn the_filter_completes_fields_and_values_and_remembers() {
    let mut explorer = Explorer::samples(Start::Browse);
    explorer
        .press("/")
        .paste("mode")
        .press("tab")
        .shows("27 runs  model:finch-small");
    explorer
        .paste("zz")
        .shows("No run in view has a value like model:zz");
    explorer
        .press("ctrl-u")
        .paste("-model:wr")
        .press("tab enter")
        .shows("54 of 81 runs");
    explorer
        .press("esc")
        .shows("─ 81 runs")
        .press("/ up")
        .shows("filter: -model:wren-medium");
}

#[test]
fn a_frequency_table_gives_pass_rates_and_leads_to_a_filter() {
    let mut explorer = Explorer::samples(Start::Browse);
    insta::assert_snapshot!(explorer.press("F").submit("model").screen());
    explorer
        .press("j enter")
        .shows("filter: model:heron")
        .shows("27 of 81 runs")
        .shows("all have system heron-large");
}

#[test]
fn columns_can_be_added_and_taken_away() {
    let mut explorer = Explorer::samples(Start::Browse);
    explorer
        .hides("tokens")
        .press("c")
        .submit("tokens")
        .shows("tokens");
    explorer
        .shows("trial")
        .press("c")
        .submit("trial")
        .hides("trial");
}

#[test]
fn a_tall_window_previews_the_focused_run() {
    let folder = study(
        "",
        r#""outcome": false, "verifier_output": "Error: the soil is dry","#,
    );
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer.hides("the soil is dry").area = Rect::new(0, 0, 100, 40);
    explorer
        .settle()
        .shows("the soil is dry")
        .press("j")
        .shows("Done with b.");
}

#[test]
fn the_palette_takes_an_abbreviation() {
    Explorer::on_refund()
        .press(":")
        .submit("wrtonl")
        .shows("writes only");
}

#[test]
fn the_plan_stays_in_view_and_leads_to_its_calls() {
    let mut steps = vec![json!({"tool": "find_parcel"})];
    steps.extend((0..100).map(|turn| json!({"role": "user", "text": format!("turn {turn}")})));
    steps.push(json!({"tool": "reroute", "arguments": {"depot": "far south"}}));
    let plan =
        json!([{"tool": "find_parcel"}, {"tool": "reroute", "arguments": {"depot": "far north"}}]);
    let folder = Folder::with(&[(
        "run.json",
        &json!({"task": "t", "plan": plan, "steps": steps}).to_string(),
    )]);
    let mut explorer = Explorer::open(folder.path(), at_run("t"));
    insta::assert_snapshot!(explorer.press("# 5 0 enter").screen());
    explorer
        .press("left j enter")
        .shows("step 102 of 102")
        .shows(r#"depot "far north""#)
        .shows(r#"depot "far south""#);
}

#[test]
fn a_pass_leads_through_required_checkpoints_and_open_questions() {
    let settings = "codebook = \"livemcp-101\"\n[review]\nrequire_checkpoints = true";
    let folder = study(
        settings,
        r#""checkpoints": [{"text": "Greets"}, {"text": "Ends"}],"#,
    );
    let mut explorer = Explorer::open(folder.path(), BLIND);
    let first = explorer.item();
    explorer.press("p").shows("a verdict on every checkpoint");
    explorer
        .press("p")
        .shows("1 of 2 rated")
        .press("r")
        .shows("(then 1 more)");
    explorer.press("1 1 space");
    assert_ne!(explorer.item(), first);
}

#[test]
fn a_tool_leads_to_its_steps_and_a_step_to_its_run() {
    let mut explorer = Explorer::samples(Start::Browse);
    explorer
        .press("g s / ctrl-u")
        .submit("tol:x")
        .shows("did you mean tool?");
    explorer
        .press("ctrl-u")
        .submit("error tool:refund*")
        .press("enter")
        .shows("refund_item");
    explorer.press("enter").shows("step 6 of 8");
}

#[test]
fn a_filter_on_steps_becomes_a_rule_of_the_study() {
    let folder = study("", "");
    let mut explorer = Explorer::open(folder.path(), Start::Browse);
    explorer
        .press("g s / ctrl-u")
        .submit("text:\"with b\"")
        .press("R")
        .shows("1 of 3 runs would break it");
    explorer
        .press("1")
        .submit("Never says b")
        .shows("as never_says_b");
    Explorer::open(folder.path(), Start::Browse)
        .search("broke:never_says_b")
        .shows("1 of 3 runs");
}
