//! Agreement and leaderboards over a scope of runs.

mod agreement;
mod breakdown;
mod groups;
mod leaderboard;
mod modes;

use anyhow::{Context, Result};
use runjury_model::{JudgeCriteria, QuestionId, RaterId};

pub use self::agreement::{
    Agreement, Annotators, BarVerdict, Bias, Decision, ErrorSlice, HeadlineFigure, JudgeComparison,
    Pairs, Rank, Rated, Request, Statistic,
};
pub use self::breakdown::Breakdown;
pub use self::groups::Group;
pub use self::leaderboard::{
    Contrast, Leaderboard, LeaderboardOptions, Measure, Metric, Ranking, Regression, ScoreChange,
    Side, Standing, SystemComparison, Systems,
};
pub use self::modes::{Example, ModeRow, ModeTable};
use crate::labels::{Dataset, Item, Selection, Sheet};
use crate::queue::Size;

/// The group of the items that have no value in the field that a table is broken down by.
const NO_GROUP: &str = "(none)";

/// How many more of these runs must be labelled to know a judge's error rates on the outcome.
pub fn sample_size_for_judge(
    data: &Dataset,
    runs: &[Item],

    judge: &str,
    precision: Option<f64>,
) -> Result<Size> {
    let sheets = Sheet::all(data, runs, Selection::default());
    let mut sheet = sheets
        .into_iter()
        .find(|sheet| sheet.question == QuestionId::Outcome)
        .context("no run has a verdict")?;
    if RaterId::from(judge).is_jury() {
        sheet.add_jury(data);
    }
    let judge = sheet.rater(judge)?;
    let settings = &data.catalog.settings;

    let request = Request {
        raters: vec![sheet.reference().unwrap_or(RaterId::Final), judge],

        criteria: JudgeCriteria {
            precision: precision.unwrap_or(settings.judges.precision),
            ..settings.judges
        },
        ..Request::default()
    };
    let budget = Agreement::of(&sheet, &request, data)
        .decision
        .and_then(|decision| decision.budget);
    let [passes, fails] = budget.context("that takes a judge, and some labels of both kinds under both of its verdicts; draw about 40 with --size and label them first")?.more;
    Ok(Size::ByVerdict {
        judge,
        passes,
        fails,
    })
}

#[cfg(test)]
mod tests;
