use super::*;

fn assert_near(figure: Figure, expected: f64, tolerance: f64) {
    assert!(
        (figure.unwrap() - expected).abs() <= tolerance,
        "{figure:?} is not {expected}"
    );
}

fn table(levels: usize, counts: &[f64]) -> Confusion {
    Confusion {
        levels,
        counts: counts.into(),
    }
}

/// The plain kappa of a two-by-two table.
fn kappa(counts: [f64; 4]) -> Figure {
    table(2, &counts).kappa(Weights::Plain)
}

#[test]
fn cohen_kappa() {
    // The two tables with which Feinstein and Cicchetti (1990) open their first paradox.
    assert_near(kappa([40.0, 9.0, 6.0, 45.0]), 0.70, 0.005);
    assert_near(kappa([80.0, 10.0, 5.0, 5.0]), 0.32, 0.005);
    // By hand: observed 3/4 and chance 1/2 with linear weights; 7/8 and 19/32 with quadratic ones.
    let ordered = table(3, &[1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    assert_near(ordered.kappa(Weights::Linear), 0.5, 1e-12);
    assert_near(ordered.kappa(Weights::Quadratic), 9.0 / 13.0, 1e-12);
}

#[test]
fn an_undefined_figure_says_why() {
    let why = kappa([9.0, 0.0, 0.0, 0.0]).unwrap_err();
    assert!(why.contains("same label"));
    assert_eq!(table(2, &[0.0; 4]).agreement(), Err(NO_ITEMS));
    assert_near(kappa([9.0, 0.0, 1.0, 0.0]), 0.0, 1e-12);
    assert!(
        Moments::of([((1.0, 1.0), 1.0), ((1.0, 2.0), 1.0)])
            .pearson()
            .is_err()
    );
    assert!(alpha(&[unweighted(vec![1.0, 1.0])], Distance::Nominal).is_err());
}

#[test]
fn krippendorff_alpha() {
    // Four observers and twelve units, from Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011).
    let units = [
        "111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3",
    ];
    let items = units
        .map(|unit| unit.bytes().map(|digit| f64::from(digit - b'0')).collect())
        .map(unweighted);
    for (distance, expected) in [
        (Distance::Nominal, 0.743),
        (Distance::Ordinal, 0.815),
        (Distance::Interval, 0.849),
    ] {
        assert_near(alpha(&items, distance), expected, 0.0005);
    }
}

#[test]
fn intraclass_correlation() {
    // Six targets and four judges, from Shrout and Fleiss (1979).
    let targets = [
        [9, 2, 5, 8],
        [6, 1, 3, 2],
        [8, 4, 6, 8],
        [7, 1, 2, 6],
        [10, 5, 6, 9],
        [6, 2, 4, 7],
    ];
    let items = targets.map(|target| target.map(f64::from).into());
    assert_near(icc2(&items), 0.29, 0.005);
}

#[test]
fn fleiss_kappa_and_gwet_ac1() {
    // By hand: pairs agree 7/9 of the time, and the labels' shares are 5/9 and 4/9.
    let items = [vec![0, 0, 0], vec![0, 0, 1], vec![1, 1, 1]].map(unweighted);
    assert_near(fleiss_kappa(&items, 2), 22.0 / 40.0, 1e-12);
    assert_near(gwet_ac1(&items, 2), 23.0 / 41.0, 1e-12);
}

#[test]
fn correlations_allow_for_ties() {
    let pairs = [(1.0, 1.0), (2.0, 3.0), (2.0, 2.0), (3.0, 2.0)];
    assert_eq!(
        ranks(&pairs.map(|pair| pair.0), &[1.0; 4]),
        [1.0, 2.5, 2.5, 4.0]
    );
    assert_near(kendall_tau_b(&pairs), 0.4, 1e-12);
    assert_near(
        Moments::of(pairs.map(|pair| (pair, 1.0))).pearson(),
        0.5,
        1e-12,
    );
    assert_near(
        Moments::of(pairs.map(|pair| (pair, 1.0))).mean_absolute_error(),
        0.5,
        1e-12,
    );
}

#[test]
fn tests_and_intervals() {
    assert_near(Ok(mcnemar_exact(1, 9)), 22.0 / 1024.0, 1e-12);
    assert_eq!(mcnemar_exact(0, 0), 1.0);
    let (low, _) = wilson(10.0, 10.0).unwrap();
    assert_near(Ok(low), 10.0 / (10.0 + Z * Z), 1e-12);
    assert_near(Ok(pass_all(4, 3, 2)[1]), 0.5, 1e-12);
    assert_near(Ok(pass_any(4, 1, 2)[1]), 0.5, 1e-12);
}

#[test]
fn the_corrected_rate_leans_on_a_judge_only_as_far_as_it_tracks_the_humans() {
    let estimate = |labelled: &[_], rest: &[f64]| Ok(corrected(labelled, rest).unwrap().value);
    let blind_guess = [
        (1.0, 1.0, 1.0),
        (1.0, 0.0, 1.0),
        (0.0, 1.0, 1.0),
        (0.0, 0.0, 1.0),
    ];
    assert_near(estimate(&blind_guess, &[1.0; 8]), 0.5, 1e-12);
    // By hand: the covariance is 1/4 and the variance 1/4, so the judge is trusted by one half.
    let exact = [(1.0, 1.0, 1.0), (0.0, 0.0, 1.0)];
    assert_near(estimate(&exact, &[1.0, 1.0]), 0.75, 1e-12);
    let weighted = [(1.0, 1.0, 3.0), (0.0, 1.0, 1.0)];
    assert_near(estimate(&weighted, &[1.0]), 0.75, 1e-12);
}

#[test]
fn mcnemar_stays_exact_where_the_terms_would_overflow() {
    // From sums of whole binomial coefficients.
    for (only_a, only_b, p) in [
        (0, 40, 1.8189894035458565e-12),
        (600, 500, 0.0028195449914364275),
        (100, 1100, 1.6267567006299407e-213),
        (20000, 20500, 0.013153825113143827),
    ] {
        assert_near(Ok(mcnemar_exact(only_a, only_b) / p), 1.0, 1e-12);
    }
    assert_near(Ok(mcnemar_exact(500_000, 500_001)), 1.0, 1e-11);
    assert_eq!(mcnemar_exact(3, 1_000_000), 0.0);
}

#[test]
fn human_labels_of_one_class_give_no_corrected_rate() {
    for human in [0.0, 1.0] {
        let labelled = [0.0, 1.0, 0.0].map(|judge| (human, judge, 1.0));
        assert_eq!(corrected(&labelled, &[1.0, 0.0]), None);
    }
}

#[test]
fn resampling_whole_tasks_widens_the_interval() {
    let width = |tasks: usize, each: f64| {
        let clusters = (0..tasks)
            .map(|task| vec![(0, (task % 2) as f64 * each), (1, each)])
            .collect();
        let interval = resample(clusters, 2, |sums| vec![Some(sums[0] / sums[1])])[0].unwrap();
        Ok(interval.high - interval.low)
    };
    assert_near(width(400, 1.0), 2.0 * Z * 0.5 / 20.0, 0.01);
    assert_near(width(25, 16.0), 2.0 * Z * 0.5 / 5.0, 0.04);
}

fn unweighted<T>(values: Vec<T>) -> Given<T> {
    Given {
        values,
        weight: 1.0,
    }
}

/// Each of a human's label, a judge's verdict and a weight is an item of its own.
fn corrected(labelled: &[(f64, f64, f64)], rest: &[f64]) -> Option<Rate> {
    let item = |(&(human, judge, weight), cluster)| Labelled {
        human,
        judge,
        weight,
        cluster,
    };
    let other = |(&judge, cluster)| Unlabelled { judge, cluster };
    prediction_powered(
        &Vec::from_iter(labelled.iter().zip(0..).map(item)),
        &Vec::from_iter(rest.iter().zip(1000..).map(other)),
    )
}

#[test]
fn a_weight_counts_as_that_many_copies() {
    let items = [
        (vec![0, 0, 1], 1),
        (vec![1, 1, 1], 3),
        (vec![2, 1, 2], 2),
        (vec![0, 0, 0], 1),
    ];
    let weighted = items.clone().map(|(values, times)| Given {
        values,
        weight: times as f64,
    });
    let copied = Vec::from_iter(
        items
            .into_iter()
            .flat_map(|(values, times)| vec![unweighted(values); times]),
    );
    for figure in [fleiss_kappa, gwet_ac1] {
        assert_near(figure(&weighted, 3), figure(&copied, 3).unwrap(), 1e-12);
    }
    let numbers = |items: &[Given<usize>]| {
        Vec::from_iter(items.iter().map(|item| Given {
            values: item.values.iter().map(|&level| level as f64).collect(),
            weight: item.weight,
        }))
    };
    for distance in [Distance::Nominal, Distance::Ordinal, Distance::Interval] {
        assert_near(
            alpha(&numbers(&weighted), distance),
            alpha(&numbers(&copied), distance).unwrap(),
            1e-12,
        );
    }
}

#[test]
fn a_share_seen_only_in_one_task_is_still_above_zero() {
    let unit = |at: usize| Unit {
        cluster: at / 4,
        weight: 1.0,
        value: f64::from(at < 4),
    };
    let rate = share(&Vec::from_iter((0..40).map(unit))).unwrap();
    assert!(
        rate.value == 0.1 && rate.low > 0.01 && rate.high > 0.4,
        "{rate:?}"
    );
}
