//! Text that is safe to show, measured in terminal columns.

mod clean;
mod layout;
mod matching;
mod phrases;
mod word_diff;

pub use clean::{clean, clean_line, elide_binary};
pub use layout::{fit, fit_name, narrow_columns, pad, width, wrap};
pub use matching::{
    closest, compiled, glob, keyword, natural_order, search_pattern, starts_with_any, words,
};
pub use phrases::{count, duration, joined_lines, percent, shell_word, short_number};
pub use word_diff::word_diff;
