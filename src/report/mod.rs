//! Results made readable: exact records, tables, runs in words, and the HTML page.

pub mod causes;
pub mod decision;
mod explanation;
pub mod files;
pub mod labels;
mod methods;
mod page;
pub mod records;
pub mod remarks;
pub mod runs;
pub mod source;
mod table;
pub mod tables;
pub mod tasks;

pub use self::explanation::Explanation;
pub use self::page::{Contents, page};
pub use self::table::{Alignment, Overflow, Table};
