//! Rows and columns, from delimited text or a workbook.

use std::borrow::Cow;
use std::io::Cursor;

use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use runjury_model::Note;

use super::Limits;
use super::csv_rows::{CsvRow, CsvRows};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
const MAX_COLUMNS: u32 = 1024;

#[derive(Debug, Default)]
pub struct Grid {
    /// Each row with its line in the file.
    pub rows: Vec<(u64, Vec<String>)>,
    /// `None` for a workbook.
    pub delimiter: Option<u8>,
    /// The rows that could not be read.
    pub faults: Vec<Note>,
}

impl Grid {
    pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

    /// `most` is how many bytes the cells may take up.
    pub fn of_text(text: &str, delimiter: u8, most: u64) -> Self {
        let mut room = Room::new(most);
        let mut grid = Self {
            delimiter: Some(delimiter),
            ..Self::default()
        };
        let mut rows = CsvRows::new(text.as_bytes(), delimiter, Limits::default());
        loop {
            match rows.next_row() {
                Ok(Some(CsvRow { line, cells })) => match cells {
                    Ok(cells) => {
                        if let Err(why) =
                            room.take(cells.len(), cells.iter().map(String::len).sum())
                        {
                            grid.faults.push(Note::skipped(why).at(line));
                            return grid;
                        }
                        let cells = cells.iter().map(|cell| unguard_cell(cell));
                        grid.rows.push((line, cells.collect()));
                    }
                    Err(error) => grid.faults.push(Note::skipped(error).at(line)),
                },
                Ok(None) => return grid,
                Err(error) => {
                    grid.faults.push(Note::skipped(error));
                    return grid;
                }
            }
        }
    }

    /// One grid for each sheet that is not hidden.
    pub fn of_workbook(bytes: &[u8], most: u64) -> anyhow::Result<Vec<Self>> {
        let mut room = Room::new(most);
        let mut workbook = Xlsx::new(Cursor::new(bytes))?;
        let mut grids = Vec::new();
        let visible = workbook
            .sheets_metadata()
            .iter()
            .filter(|sheet| sheet.visible == SheetVisible::Visible);
        for name in Vec::from_iter(visible.map(|sheet| sheet.name.clone())) {
            // Cell by cell, since one stray value in a far corner would make a dense range enormous.
            let Ok(mut cells) = workbook.worksheet_cells_reader(&name) else {
                continue;
            };
            let mut grid = Self::default();
            while let Some(cell) = cells.next_cell()? {
                let (row, column) = cell.get_position();
                if *cell.get_value() == DataRef::Empty || column >= MAX_COLUMNS {
                    continue;
                }
                if grid
                    .rows
                    .last()
                    .is_none_or(|(line, _)| *line != u64::from(row) + 1)
                {
                    grid.rows.push((u64::from(row) + 1, Vec::new()));
                }
                if let Some((_, texts)) = grid.rows.last_mut() {
                    let text = calamine::Data::from(cell.get_value().clone()).to_string();
                    room.take(
                        (column as usize + 1).saturating_sub(texts.len()),
                        text.len(),
                    )
                    .map_err(anyhow::Error::msg)?;
                    texts.resize(column as usize, String::new());
                    texts.push(text);
                }
            }
            grids.push(grid);
        }
        Ok(grids)
    }
}

/// The memory that a file's cells may still take up.
struct Room {
    most: u64,
    used: u64,
}

impl Room {
    /// What a cell costs apart from its text, with its share of the row.
    const CELL_BYTES: usize = 64;

    fn new(most: u64) -> Self {
        Self { most, used: 0 }
    }

    fn take(&mut self, cells: usize, text_bytes: usize) -> Result<(), String> {
        self.used += (cells * Self::CELL_BYTES + text_bytes) as u64;
        if self.used > self.most {
            Err(Limits::expansion_limit_message(self.most))
        } else {
            Ok(())
        }
    }
}

/// A cell with its decimal comma made a point. Between commas, `1,500` could as well be a thousand.
pub fn with_decimal_point(cell: &str, delimiter: Option<u8>) -> anyhow::Result<String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match cell.trim_start_matches('-').split_once(',') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            anyhow::ensure!(
                delimiter != Some(b',') || fraction.len() != 3 || whole == "0",
                "{cell:?} could be a decimal or a thousand; write it with a point, or without the comma"
            );
            Ok(cell.replace(',', "."))
        }
        _ => Ok(cell.into()),
    }
}

fn looks_like_formula(cell: &str) -> bool {
    cell.trim_start_matches(['\'', ' '])
        .starts_with(FORMULA_STARTS)
        && cell.parse::<f64>().is_err()
}

/// Puts an apostrophe before a cell that a spreadsheet would run. Reading a grid takes it off again.
pub fn guard_cell(cell: &str) -> Cow<'_, str> {
    if looks_like_formula(cell) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

fn unguard_cell(cell: &str) -> String {
    cell.strip_prefix('\'')
        .filter(|rest| looks_like_formula(rest))
        .unwrap_or(cell)
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guarded_cells_read_back_unchanged() {
        for cell in ["=1+1", "'=x", "-5", "- item", "@me", "'tis", " =a", "plain"] {
            assert!(!guard_cell(cell).trim_start().starts_with(['=', '@']));
            assert_eq!(unguard_cell(&guard_cell(cell)), cell);
        }
    }

    #[test]
    fn rows_know_their_lines() {
        let grid = Grid::of_text("a,b\r\n\r\n1,\"x\ny\"\r\n2,\"open\n3,z\n", b',', u64::MAX);
        assert_eq!(
            grid.rows.iter().map(|(line, _)| *line).collect::<Vec<_>>(),
            [1, 3]
        );
        assert_eq!(grid.faults[0].line, 5);
        let closed_by_another = Grid::of_text("1,\"open\n2,x\n3,\"y\"\n4,z", b',', u64::MAX);
        assert_eq!(
            (closed_by_another.rows.len(), closed_by_another.faults.len()),
            (1, 1)
        );
    }
}
