//! Seeded simulations of whether each interval, test and budget keeps its promise.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

const TPR: f64 = 0.9;
const TNR: f64 = 0.75;
const PASS_RATE: f64 = 0.6;

type Random = Xoshiro256PlusPlus;

/// The share of so many trials in which something holds.
fn how_often(trials: u64, holds: impl Fn(&mut Random) -> bool) -> f64 {
    mean((0..trials).map(|seed| f64::from(holds(&mut Random::seed_from_u64(seed))))).unwrap()
}

/// A human's label and a judge's verdict on each item.
fn judged(random: &mut Random, items: usize) -> Vec<(bool, bool)> {
    let mut item = || {
        let human = random.random_bool(PASS_RATE);
        let judge = random.random_bool(if human { TPR } else { 1.0 - TNR });
        (human, judge)
    };
    (0..items).map(|_| item()).collect()
}

fn label(items: &[(bool, bool)], counts: [usize; 2]) -> Strata {
    Strata(
        [(true, counts[0]), (false, counts[1])].map(|(verdict, count)| {
            let own = items.iter().filter(|item| item.1 == verdict);
            let positive = mean(own.clone().take(count).map(|item| f64::from(item.0))).unwrap();
            Stratum {
                judged: own.count() as f64,
                labelled: count as f64,
                positive,
            }
        }),
    )
}

#[track_caller]
fn assert_about_95(coverage: f64) {
    assert!((0.92..=0.985).contains(&coverage), "{coverage}");
}

#[test]
fn wilson_covers_a_rate() {
    assert_about_95(how_often(1000, |random| {
        let hits = (0..40).map(|_| f64::from(random.random_bool(TPR))).sum();
        let (low, high) = wilson(hits, 40.0).unwrap();
        (low..=high).contains(&TPR)
    }));
}

#[test]
fn rates_from_labels_drawn_by_verdict_cover_the_truth() {
    for (at, truth) in [TPR, TNR].into_iter().enumerate() {
        assert_about_95(how_often(400, |random| {
            let rate = label(&judged(random, 600), [30, 90]).rates().unwrap()[at];
            (rate.low..=rate.high).contains(&truth)
        }));
    }
}

/// The coverage of the corrected rate. The items of a task share their label and the judge's mistake, and a
/// task is labelled with the chance that goes with the judge's verdict, pass or fail.
fn corrected_rate_coverage(items_per_task: usize, chances: [f64; 2]) -> f64 {
    how_often(400, |random| {
        let (mut labelled, mut rest) = (Vec::new(), Vec::new());
        for (cluster, (human, judge)) in judged(random, 600).into_iter().enumerate() {
            let chance = chances[usize::from(!judge)];
            let (human, judge, weight) = (human.into(), judge.into(), 1.0 / chance);
            if random.random_bool(chance) {
                labelled.extend(vec![
                    Labelled {
                        human,
                        judge,
                        weight,
                        cluster
                    };
                    items_per_task
                ]);
            } else {
                rest.extend(vec![Unlabelled { judge, cluster }; items_per_task]);
            }
        }
        let rate = prediction_powered(&labelled, &rest).unwrap();
        (rate.low..=rate.high).contains(&PASS_RATE)
    })
}

#[test]
fn the_corrected_rate_covers_the_truth_with_clusters_and_weights() {
    for (items_per_task, chances) in [
        (1, [0.17, 0.17]),
        (8, [0.1, 0.1]),
        (1, [0.15, 0.5]),
        (8, [0.15, 0.5]),
    ] {
        assert_about_95(corrected_rate_coverage(items_per_task, chances));
    }
}

#[test]
fn a_share_covers_the_truth_with_clusters_and_weights() {
    for (truth, runs_per_task, rare_weight) in [
        (0.1, 1, 1.0),
        (0.1, 4, 1.0),
        (0.3, 4, 1.0),
        (0.3, 1, 5.0),
        (0.3, 4, 5.0),
    ] {
        assert_about_95(how_often(1000, |random| {
            let mut units = Vec::new();
            for cluster in 0..40 {
                let value = f64::from(random.random_bool(truth));
                let weight = if cluster % 3 == 0 { rare_weight } else { 1.0 };
                units.extend(vec![
                    Unit {
                        cluster,
                        weight,
                        value
                    };
                    runs_per_task
                ]);
            }
            let rate = share(&units).unwrap();
            (rate.low..=rate.high).contains(&truth)
        }));
    }
}

#[test]
fn resampling_tasks_covers_a_rate_whose_items_share_their_mistakes() {
    assert_about_95(how_often(100, |random| {
        let task = |_| {
            vec![
                (0, if random.random_bool(0.5) { 4.0 } else { 1.0 }),
                (1, 5.0),
            ]
        };
        let interval = resample((0..48).map(task).collect(), 2, |sums| {
            vec![Some(sums[0] / sums[1])]
        })[0]
            .unwrap();
        (interval.low..=interval.high).contains(&0.5)
    }));
}

#[test]
fn the_budget_buys_about_the_precision_asked_for() {
    let within = |tolerance: f64| {
        how_often(100, |random| {
            let items = judged(random, 3000);
            let first = label(&items, [50, 30]);
            let [passes, fails] = first.budget(first.rates().unwrap(), 0.06).unwrap().more;
            let rates = label(&items, [50 + passes, 30 + fails]).rates().unwrap();
            rates.iter().all(|rate| rate.margin() <= 0.06 * tolerance)
        })
    };
    let (loose, tight) = (within(1.15), within(0.85));
    assert!(loose >= 0.9 && tight <= 0.1, "{loose} {tight}");
}

#[test]
fn equal_judges_are_seldom_told_apart_although_items_share_their_mistakes() {
    let told_apart = |lead: f64| {
        how_often(400, |random| {
            mcnemar_clustered((0..40).map(|_| if random.random_bool(lead) { 5.0 } else { -5.0 }))
                < 0.05
        })
    };
    assert!(told_apart(0.5) < 0.09 && told_apart(0.8) > 0.9);
}

#[test]
fn a_judge_just_worse_than_epsilon_allows_seldom_passes_the_alt_test() {
    let passes = |human_lead: f64| {
        how_often(200, |random| {
            let mut human =
                || Vec::from_iter((0..100).map(|_| f64::from(random.random_bool(human_lead))));
            AltTest::of(vec![human(), human(), human()], 0.2)
                .unwrap()
                .passes()
        })
    };
    assert!(passes(0.2) < 0.05 && passes(0.05) > 0.95);
}

#[test]
fn what_is_accepted_unread_is_as_accurate_as_promised() {
    let kept = how_often(200, |random| {
        let prediction = |_| {
            let chance = random.random_range(0.8..1.0);
            Prediction {
                confidence: chance,
                is_right: random.random_bool(chance),
                weight: 1.0,
            }
        };
        // Predictions that are as good as they claim average half way from the threshold to 1.
        confidence_threshold((0..1000).map(prediction).collect(), 0.95).is_some_and(
            |(threshold, rate)| (rate.low..=rate.high).contains(&((threshold + 1.0) / 2.0)),
        )
    });
    assert!(kept >= 0.92, "{kept}");
}

#[test]
fn logistic_regression_finds_the_shares_of_each_class() {
    let cases = [(&[0][..], [30, 10, 10]), (&[1], [5, 5, 40])];
    let mut examples = Vec::new();
    for (features, counts) in cases {
        for (class, count) in counts.into_iter().enumerate() {
            examples.extend((0..count).map(|_| Example {
                features,
                class,
                weight: 1.0,
            }));
        }
    }
    let model = Logistic::fit(&examples, 2, 3, 1e-6);
    let rounded = |(class, chance): (usize, f64)| (class, (chance * 100.0).round());
    assert_eq!(
        [rounded(model.predict(&[0])), rounded(model.predict(&[1]))],
        [(0, 60.0), (2, 80.0)]
    );
}
