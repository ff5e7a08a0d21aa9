//! The order in which next-difference visits the lines of a run.

use runjury_analysis::compare::Status;

use super::reading::AnalysedRun;
use super::timeline::{SearchDirection, Timeline};

/// The suspects by rank, then the other lines that matter. If there are none, the lines that differ from the plan.
pub struct SuspectOrder {
    /// The indexes of the timeline's lines, in visiting order.
    stops: Vec<usize>,
    /// The stop that was last visited.
    visited: Option<usize>,
}

impl SuspectOrder {
    pub fn of(reading: &AnalysedRun, timeline: &Timeline) -> Self {
        let suspects = reading
            .suspects
            .iter()
            .filter_map(|suspect| timeline.line_of_step(suspect.at));
        let mut stops = Vec::from_iter(suspects);
        stops.extend(
            timeline.find_all(|line| reading.matters(line) && reading.suspect(line).is_none()),
        );
        if stops.is_empty() {
            stops = timeline.find_all(|line| {
                reading
                    .row(line)
                    .is_some_and(|row| row.status != Status::Match || row.moved)
            });
        }
        let visited = stops.iter().position(|&stop| stop == timeline.index());
        Self { stops, visited }
    }

    pub fn restart(&mut self) -> Option<usize> {
        self.visited = Some(0);
        self.stops.first().copied()
    }

    /// Moves to the next stop. If the cursor is not on a stop, continues from the last one visited.
    pub fn advance(&mut self, from_line: usize, direction: SearchDirection) -> Option<usize> {
        let here = self
            .stops
            .iter()
            .position(|&stop| stop == from_line)
            .or(self.visited);
        self.visited = match here {
            Some(here) => direction.cycle_from(here, self.stops.len()).next(),
            None => Some(0),
        };
        self.stops.get(self.visited?).copied()
    }
}
