//! The parts that screens are built from.

mod bar;
mod canvas;
mod cursor;
mod outline;
mod pager;
mod reader;
mod row;
mod scroll;
mod styled;
mod table;

use ratatui::layout::Rect;

pub use self::bar::{bar, shade};
pub use self::canvas::{Canvas, Focus};
pub use self::cursor::{Click, Cursor};
pub use self::outline::{Fold, Outline};
pub use self::pager::Pager;
pub use self::reader::{Reader, Start};
pub use self::row::Row;
pub use self::scroll::Scroll;
pub use self::styled::{Grid, Rendering, Styled};
pub use self::table::{Cell, Column, Table};

/// Splits an area into its first `lines` lines and the rest.
pub fn split_top(area: Rect, lines: u16) -> (Rect, Rect) {
    let lines = lines.min(area.height);
    let (mut top, mut rest) = (area, area);
    top.height = lines;
    rest.y += lines;
    rest.height -= lines;
    (top, rest)
}

/// Splits an area into its first `columns` columns and the rest.
pub fn split_left(area: Rect, columns: u16) -> (Rect, Rect) {
    let columns = columns.min(area.width);
    let (mut left, mut rest) = (area, area);
    left.width = columns;
    rest.x += columns;
    rest.width -= columns;
    (left, rest)
}
