//! Rendering results as JSON, CSV, tables, sentences and the HTML page.

pub mod causes;
pub mod decision;
mod diff;
mod explanation;
mod exports;
mod figures;
pub(crate) mod json;
mod listings;
mod methods;
mod page;
pub mod remarks;
pub mod runs;
pub(crate) mod signs;
pub(crate) mod source;
mod table;
pub mod tables;
pub mod tasks;

pub use self::diff::Diff;
pub use self::explanation::Explanation;
pub use self::exports::{NoteRow, RatingRow, RatingSet, ReviewedTask, export_table};
pub use self::json::flatten;
pub use self::listings::{RunRow, files_table, progress_table};
pub use self::methods::is_own_page;
pub(crate) use self::page::{Contents, page};
pub use self::table::{Alignment, Overflow, Table};
