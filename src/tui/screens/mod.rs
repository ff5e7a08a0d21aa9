//! The screens around Review. Each keeps its state, its actions and its drawing in one file.

mod agreement;
mod charts;
mod metrics;
mod runs;
mod task_page;
mod tasks;

pub use self::agreement::AgreementScreen;
pub use self::metrics::MetricsScreen;
pub use self::runs::RunsScreen;
pub use self::task_page::describe_task;
pub use self::tasks::TasksScreen;
use super::app::App;
use super::overlay::Choice;
use crate::ratings::Ratings;

impl App {
    /// Offers the fields to break a table down by.
    fn pick_grouping(&mut self, extra: &[&'static str], apply: fn(&mut Self, Option<String>)) {
        let free = self.ratings.free_fields();
        let fields = Ratings::GROUPINGS
            .iter()
            .chain(extra)
            .copied()
            .chain(free.iter().map(|name| name.as_str()))
            .map(Some);
        let choice = |field: Option<&'static str>| {
            Choice::new(field.unwrap_or("nothing"), "", move |app| {
                apply(app, field.map(String::from));
                Ok(())
            })
        };
        self.pick("Break down by", fields.chain([None]).map(choice).collect());
    }
}
