//! Results made readable: tables, runs in words, and the HTML page.

mod page;
pub mod records;
pub mod remarks;
pub mod runs;
mod table;
pub mod tables;

pub use self::page::{Contents, page};
pub use self::table::Table;
