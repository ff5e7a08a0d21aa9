//! A table whose columns shrink or are dropped, in a fixed order, when the line is too narrow.

use runjury_model::text;

use super::Row;
use crate::tui::theme::Tone;

/// A name is not shortened below this.
const MIN_NAME_COLUMNS: usize = 6;
/// With less room than this, the last column is not worth showing.
const MIN_REST_COLUMNS: usize = 12;

/// How a column shrinks when the line is too narrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flexibility {
    /// Never shrinks, since a truncated figure would mislead.
    Never,
    /// Dropped entirely, before any name is shortened: the lowest rank first, and the rightmost among equals.
    Droppable { rank: u8 },
    /// Shortened to fit, the widest such column first.
    Shortened,
    /// Takes the leftover width, and at least `min_width` columns.
    Rest { min_width: usize },
}

/// A column's title, its width and how it shrinks.
#[derive(Clone, Debug)]
pub struct Column {
    title: String,
    /// The width, which is zero once the column has been dropped.
    width: usize,
    flexibility: Flexibility,
}

impl Column {
    fn new(title: &str, width: usize, flexibility: Flexibility) -> Self {
        let width = if width == 0 {
            0
        } else {
            width.max(text::width(title))
        };
        Self {
            title: title.into(),
            width,
            flexibility,
        }
    }

    /// A column that never shrinks. A width of zero hides it.
    pub fn fixed(title: &str, width: usize) -> Self {
        Self::new(title, width, Flexibility::Never)
    }

    pub fn optional(title: &str, width: usize, rank: u8) -> Self {
        Self::new(title, width, Flexibility::Droppable { rank })
    }

    pub fn name(title: &str, width: usize) -> Self {
        Self::new(title, width, Flexibility::Shortened)
    }

    pub fn rest(title: &str, min_width: usize) -> Self {
        Self {
            title: title.into(),
            width: min_width,
            flexibility: Flexibility::Rest { min_width },
        }
    }

    /// The width of the widest of these texts.
    pub fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> usize {
        let widths = texts.into_iter().map(|text| text::width(text.as_ref()));
        widths.max().unwrap_or(0)
    }
}

/// What a row has in one column.
pub enum Cell {
    /// A name, which is shortened in the middle if it is too long.
    Name(String, Tone),
    /// Text, which is cut at the end if it is too long.
    Text(Row),
}

impl Cell {
    pub fn name(name: impl ToString, tone: Tone) -> Self {
        Self::Name(name.to_string(), tone)
    }

    pub fn text(text: impl AsRef<str>, tone: Tone) -> Self {
        Self::Text(Row::of(text, tone))
    }

    pub fn plain(self) -> String {
        match self {
            Self::Name(name, _) => name,
            Self::Text(row) => String::from_iter(row.0.into_iter().map(|(text, _)| text))
                .trim_end()
                .into(),
        }
    }
}

/// Columns that have been fitted to a line.
#[derive(Clone, Debug, Default)]
pub struct Table(Vec<Column>);

impl Table {
    pub fn fit(columns: Vec<Column>, width: usize) -> Self {
        let mut table = Self(columns);
        while table.width() > width && table.drop_optional() {}
        let floor = |column: &Column| match column.flexibility {
            Flexibility::Shortened => MIN_NAME_COLUMNS,
            _ => column.width,
        };
        let floors = Vec::from_iter(table.0.iter().map(floor));
        let mut widths = Vec::from_iter(table.0.iter().map(|column| column.width));
        let gaps = widths.iter().filter(|&&width| width > 0).count();
        text::narrow_columns(&mut widths, &floors, width.saturating_sub(gaps));
        for (column, width) in table.0.iter_mut().zip(widths) {
            column.width = width;
        }

        let spare = width.saturating_sub(table.width());
        for column in &mut table.0 {
            match column.flexibility {
                Flexibility::Rest { min_width: 0 } if spare <= MIN_REST_COLUMNS => {}
                Flexibility::Rest { min_width: 0 } => column.width = spare - 1,
                Flexibility::Rest { .. } => column.width += spare,
                _ => {}
            }
        }
        table
    }

    /// The total width, including the space after each visible column.
    fn width(&self) -> usize {
        let shown = self.0.iter().filter(|column| column.width > 0);
        shown.map(|column| column.width + 1).sum()
    }

    fn drop_optional(&mut self) -> bool {
        let from_right = self.0.iter_mut().rev();
        let optional = from_right.filter_map(|column| match column.flexibility {
            Flexibility::Droppable { rank } if column.width > 0 => Some((rank, column)),
            _ => None,
        });
        let Some((_, column)) = optional.min_by_key(|(rank, _)| *rank) else {
            return false;
        };
        column.width = 0;
        true
    }

    pub fn shows(&self, column: usize) -> bool {
        self.0.get(column).is_some_and(|column| column.width > 0)
    }

    pub fn header(&self) -> Row {
        self.row(self.0.iter().map(|column| match column.flexibility {
            Flexibility::Shortened => Cell::name(&column.title, Tone::Dim),
            _ => Cell::text(&column.title, Tone::Dim),
        }))
    }

    /// Builds a row from one cell for each column, including the dropped columns.
    pub fn row(&self, cells: impl IntoIterator<Item = Cell>) -> Row {
        let mut row = Row::default();
        let cells = cells.into_iter().zip(&self.0);
        for (cell, column) in cells.filter(|(_, column)| column.width > 0) {
            row = match cell {
                Cell::Name(name, tone) => row.name(name, column.width, tone),
                Cell::Text(text) => row
                    .join(text.fit_to_width(column.width))
                    .put(" ", Tone::Plain),
            };
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn optional_columns_go_before_a_name_is_shortened() {
        for (line, widths) in [
            (60, [20, 5, 8, 8, 14]),
            (50, [20, 5, 8, 8, 0]),
            (40, [20, 5, 0, 8, 0]),
            (30, [20, 5, 0, 0, 0]),
            (20, [13, 5, 0, 0, 0]),
            (0, [6, 5, 0, 0, 0]),
        ] {
            let columns = vec![
                Column::name("task", 20),
                Column::fixed("calls", 3),
                Column::optional("a", 8, 0),
                Column::optional("b", 8, 1),
                Column::rest("text", 0),
            ];
            let table = Table::fit(columns, line);
            assert_eq!(
                Vec::from_iter(table.0.iter().map(|column| column.width)),
                widths,
                "{line}"
            );
        }
    }
}
