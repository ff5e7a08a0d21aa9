use proptest::prelude::*;

use super::*;
use crate::testing::seeded_few;

fn agree(data: &Dataset, question: &str, raters: &[&str]) -> Agreement {
    let items = data.catalog.indexes().map(Item::Run);
    let sheets = Sheet::all(data, &Vec::from_iter(items), Selection::default());
    let sheet = sheets
        .iter()
        .find(|sheet| sheet.question == question.into())
        .unwrap();
    let request = Request {
        raters: raters.iter().map(|&name| name.into()).collect(),
        ..Request::default()
    };
    Agreement::of(sheet, &request, data)
}

/// One column of values for each of the raters `a`, `b` and `c`.
fn of_table(rows: &[Vec<String>], raters: &[&str]) -> Agreement {
    let row = |(at, row): (usize, &Vec<String>)| format!("i{at},q,{}\n", row.join(","));
    let text = format!(
        "item,question,a,b,c\n{}",
        rows.iter().enumerate().map(row).collect::<String>()
    );
    agree(
        &Folder::with(&[("r.csv", &text)]).ratings("me"),
        "q",
        raters,
    )
}

fn rows(text: &str) -> Vec<Vec<String>> {
    text.split(' ')
        .map(|row| row.split(',').map(String::from).collect())
        .collect()
}

#[test]
fn missing_ratings_and_abstentions_are_counted_and_not_scored() {
    let agreement = of_table(&rows("x,x, x,y, x, unsure,y,"), &["a", "b"]);
    let figures = ["n", "agreement", "n_left_out", "n_abstained"]
        .map(|name| value(&agreement, name).unwrap());
    assert_eq!(figures, [2.0, 0.5, 2.0, 1.0]);
}

#[test]
fn nobody_is_scored_against_a_majority_that_includes_them() {
    let agreement = of_table(&rows("x,x,y y,x,x x,x,x"), &["@majority", "a"]);
    assert_eq!(
        (value(&agreement, "n"), value(&agreement, "agreement")),
        (Some(2.0), Some(0.5))
    );
}

#[test]
fn a_share_near_the_top_gets_the_lower_end_of_wilsons_interval() {
    let agreement = of_table(
        &rows(&format!("{}x,y, x,y,", "x,x, ".repeat(65))),
        &["a", "b"],
    );
    assert_eq!(agreement.headlines[0].text(), "97.0% [89.8, 100.0]");
}

#[test]
fn ties_among_the_humans_are_counted_and_named() {
    let agreement = of_table(&rows("x,x,y x,x,x x,,"), &["@majority", "a"]);
    assert_eq!(
        ["n", "n_left_out", "n_tied"].map(|name| value(&agreement, name).unwrap()),
        [1.0, 2.0, 1.0]
    );
    assert!(
        agreement
            .warnings
            .concat()
            .contains("1 item left out since the humans are split")
    );
}

#[test]
fn readers_are_warned() {
    for (table, warning) in [
        ("0,1, 1,2,", "different labels"),
        ("x,x, x,x, x,x, x,y,", "high by chance"),
        ("x,y,", "only 1 item"),
    ] {
        assert!(
            of_table(&rows(table), &["a", "b"])
                .warnings
                .concat()
                .contains(warning),
            "{table}"
        );
    }
}

#[test]
fn a_ruling_settles_final_and_is_no_rating() {
    let folder = Folder::of_runs(1);
    folder.write("judge.csv", "item,rater,kind,value\nt0,j,judge,fail\n");
    folder.label("r1", RUN, "outcome=pass");
    folder.label("r2", RUN, "outcome=pass");
    folder.save(
        "r1",
        RUN,
        vec![edit(
            Slot {
                ruling: true,
                ..Slot::whole("outcome".into())
            },
            "fail",
        )],
        Exposure::default(),
    );
    let ratings = folder.ratings("r1");
    for (raters, agreement) in [
        (["@final", "j"], 1.0),
        (["@majority", "j"], 0.0),
        (["r1", "r2"], 1.0),
    ] {
        assert_eq!(
            value(&agree(&ratings, "outcome", &raters), "agreement"),
            Some(agreement),
            "{raters:?}"
        );
    }
}

#[test]
fn modes_are_compared_on_runs_that_both_failed() {
    let folder = Folder::of_runs(2);
    folder.label("r1", RUN, "outcome=fail failure:semantic_error=yes");
    folder.label("r2", RUN, "outcome=fail failure:syntactic_error=yes");
    ["r1", "r2"]
        .into_iter()
        .for_each(|reviewer| folder.label(reviewer, run_at(1), "outcome=pass"));
    let agreement = agree(
        &folder.ratings("r1"),
        "failure:semantic_error",
        &["r1", "r2"],
    );
    assert_eq!(
        (value(&agreement, "n"), value(&agreement, "agreement")),
        (Some(1.0), Some(0.0))
    );
}

#[test]
fn an_exported_blind_label_still_counts_as_blind() {
    let table =
        "item,rater,kind,value,blind,blind_value\nt0,a,human,fail,false,pass\nt0,j,judge,pass,,\n";
    for folder in [Folder::of_runs(1), Folder::of_runs(0)] {
        folder.write("labels.csv", table);
        assert_eq!(
            value(
                &agree(&folder.ratings("me"), "outcome", &["a", "j"]),
                "agreement"
            ),
            Some(1.0)
        );
    }
}

#[test]
fn labels_on_failures_alone_give_no_corrected_rate() {
    for (human, judge, reason) in [
        ("fail fail _ _", "fail pass pass pass", Some("all alike")),
        (
            "fail pass _ _",
            "fail fail pass pass",
            Some("one verdict from the judge"),
        ),
        ("fail pass _ _", "fail pass pass pass", None),
    ] {
        let mut table = String::from("item,rater,kind,value\n");
        for (at, (human, judge)) in human.split(' ').zip(judge.split(' ')).enumerate() {
            table += &format!(
                "i{at},a,human,{}\ni{at},j,judge,{judge}\n",
                human.replace('_', "")
            );
        }
        let agreement = agree(
            &Folder::with(&[("r.csv", &table)]).ratings("me"),
            "outcome",
            &["a", "j"],
        );
        assert_eq!(value(&agreement, "ppi_tuned").is_none(), reason.is_some());
        assert!(
            agreement.warnings[0].contains(reason.unwrap_or("not a drawn sample")),
            "{:?}",
            agreement.warnings
        );
    }
}

fn any_table() -> impl Strategy<Value = Vec<Vec<String>>> {
    prop::collection::vec(prop::collection::vec("[xyz]", 3), 2..12)
}

fn same(a: &Agreement, b: &Agreement, name: &str) -> bool {
    match (value(a, name), value(b, name)) {
        (Some(a), Some(b)) => (a - b).abs() < 1e-9,
        (a, b) => a == b,
    }
}

const SYMMETRIC: [&str; 5] = [
    "agreement",
    "cohen_kappa",
    "fleiss_kappa",
    "alpha_nominal",
    "gwet_ac1",
];

proptest! {
    #![proptest_config(seeded_few())]

    #[test]
    fn the_order_of_raters_changes_nothing(table in any_table()) {
        for (one, other) in [(&["a", "b"][..], &["b", "a"][..]), (&["a", "b", "c"], &["c", "a", "b"])] {
            let (one, other) = (of_table(&table, one), of_table(&table, other));
            prop_assert!(SYMMETRIC.iter().all(|name| same(&one, &other, name)));
        }
    }

    #[test]
    fn the_order_of_items_changes_not_even_an_interval(table in any_table()) {
        let reversed: Vec<_> = table.iter().rev().cloned().collect();
        let (one, other) = (of_table(&table, &["a", "b"]), of_table(&reversed, &["a", "b"]));
        prop_assert!(one.stats.iter().all(|(key, _)| same(&one, &other, &key.to_string())));
    }

    #[test]
    fn renaming_labels_changes_nothing(table in any_table()) {
        let renamed: Vec<_> = table.iter().map(|row| row.iter().map(|v| v.replace('x', "zz")).collect()).collect();
        let (one, other) = (of_table(&table, &["a", "b"]), of_table(&renamed, &["a", "b"]));
        prop_assert!(SYMMETRIC.iter().all(|name| same(&one, &other, name)));
    }
}
