//! A run with its comparison and its findings.

use runjury_model::{Run, Settings};

use crate::compare::{self, Comparison, Toolbox};
use crate::findings::{self, Finding};

/// A run's comparison with its plan, and its findings.
#[derive(Default)]
pub struct Examined {
    pub comparison: Option<Comparison>,
    pub findings: Vec<Finding>,
}

impl Examined {
    pub fn of(run: &Run, settings: &Settings) -> Self {
        let toolbox = Toolbox::new(settings, &run.task);
        let plan = run.task.plan.as_ref();
        let comparison = plan.map(|plan| compare::compare(plan, run, &toolbox));
        Self {
            findings: findings::findings(run, comparison.as_ref(), &toolbox),
            comparison,
        }
    }
}
