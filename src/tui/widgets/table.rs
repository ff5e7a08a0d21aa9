//! Columns that share a line, and give way in a known order when it is too short.

use runjury_model::text;

use super::Row;
use crate::tui::theme::Tone;

/// A name is not shortened below this.
const MIN_NAME_COLUMNS: usize = 6;
/// With less room than this, the last column is not worth showing.
const MIN_REST_COLUMNS: usize = 12;

/// How a column gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flexibility {
    /// It never does, since a cut figure would mislead.
    Never,
    /// It goes whole, before any name is shortened. The lowest rank goes first, and of equals the last.
    Whole { rank: u8 },
    /// The widest name is shortened first.
    Shortened,
    /// It takes what is left over, and claims at least this much of the line.
    Rest { claim: usize },
}

/// A column's title and its claim on the line.
#[derive(Clone, Debug)]
pub struct Column {
    title: String,
    /// Zero once it has been dropped.
    width: usize,
    give: Flexibility,
}

impl Column {
    fn new(title: &str, width: usize, give: Flexibility) -> Self {
        let width = if width == 0 {
            0
        } else {
            width.max(text::width(title))
        };
        Self {
            title: title.into(),
            width,
            give,
        }
    }

    /// A width of zero leaves a column out.
    pub fn fixed(title: &str, width: usize) -> Self {
        Self::new(title, width, Flexibility::Never)
    }

    pub fn optional(title: &str, width: usize, rank: u8) -> Self {
        Self::new(title, width, Flexibility::Whole { rank })
    }

    pub fn name(title: &str, width: usize) -> Self {
        Self::new(title, width, Flexibility::Shortened)
    }

    pub fn rest(title: &str, claim: usize) -> Self {
        Self {
            title: title.into(),
            width: claim,
            give: Flexibility::Rest { claim },
        }
    }

    /// The width of the widest of these texts.
    pub fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> usize {
        texts
            .into_iter()
            .map(|text| text::width(text.as_ref()))
            .max()
            .unwrap_or(0)
    }
}

/// What a row has in one column.
pub enum Cell {
    /// If it is too long, it keeps both of its ends.
    Name(String, Tone),
    /// If it is too long, it loses its end.
    Text(Row),
}

impl Cell {
    pub fn name(name: impl ToString, tone: Tone) -> Self {
        Self::Name(name.to_string(), tone)
    }

    pub fn text(text: impl AsRef<str>, tone: Tone) -> Self {
        Self::Text(Row::of(text, tone))
    }
}

/// Columns that have been fitted to a line.
#[derive(Clone, Debug, Default)]
pub struct Table(Vec<Column>);

impl Table {
    pub fn fit(columns: Vec<Column>, width: usize) -> Self {
        let mut table = Self(columns);
        while table.width() > width && table.drop_optional() {}
        let floor = |column: &Column| match column.give {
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
            match column.give {
                Flexibility::Rest { claim: 0 } if spare <= MIN_REST_COLUMNS => {}
                Flexibility::Rest { claim: 0 } => column.width = spare - 1,
                Flexibility::Rest { .. } => column.width += spare,
                _ => {}
            }
        }
        table
    }

    /// Each column is followed by a space.
    fn width(&self) -> usize {
        self.0
            .iter()
            .filter(|column| column.width > 0)
            .map(|column| column.width + 1)
            .sum()
    }

    fn drop_optional(&mut self) -> bool {
        let optional = self
            .0
            .iter_mut()
            .rev()
            .filter_map(|column| match column.give {
                Flexibility::Whole { rank } if column.width > 0 => Some((rank, column)),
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
        self.row(self.0.iter().map(|column| match column.give {
            Flexibility::Shortened => Cell::name(&column.title, Tone::Dim),
            _ => Cell::text(&column.title, Tone::Dim),
        }))
    }

    /// One cell for each column, dropped or not.
    pub fn row(&self, cells: impl IntoIterator<Item = Cell>) -> Row {
        let mut row = Row::default();
        for (cell, column) in cells
            .into_iter()
            .zip(&self.0)
            .filter(|(_, column)| column.width > 0)
        {
            row = match cell {
                Cell::Name(name, tone) => row.name(name, column.width, tone),
                Cell::Text(text) => row.join(text.sized(column.width)).put(" ", Tone::Plain),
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
