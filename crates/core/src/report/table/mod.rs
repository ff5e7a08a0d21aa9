//! A table for people, written for a terminal, CSV, Markdown or LaTeX. Cells stay text in each.

mod plain;

use std::borrow::Cow;

use itertools::Itertools;
use runjury_import::source::guard_cell;
use runjury_model::text;
use serde::Serialize;

const CELL_COLUMNS: usize = 400;
const MARKUP_COLUMNS: usize = 4000;

/// In print, a table with a longer cell than this is wrapped.
const LATEX_PROSE: usize = 30;
/// The approximate number of characters on a printed line.
const LATEX_COLUMNS: usize = 110;
/// The share of a printed line that lies between two wrapped columns.
const LATEX_GAP: f64 = 0.02;

/// Rows of text under a title, with notes below.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub overflow: Overflow,
}

/// What a table does when it is wider than the terminal.
#[derive(Clone, Copy, Debug, Default)]
pub enum Overflow {
    /// Long cells take several lines.
    #[default]
    Wrap,
    /// The remaining columns follow below. It suits a few rows of many figures.
    Continue,
}

/// A column's alignment. Columns of numbers are aligned right.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alignment {
    Left,
    Right,
}

impl Table {
    pub fn new<T: ToString>(
        title: impl Into<String>,
        columns: impl IntoIterator<Item = T>,
    ) -> Self {
        Self {
            title: title.into(),
            columns: columns
                .into_iter()
                .map(|column| text::clean_line(&column.to_string(), CELL_COLUMNS))
                .collect(),
            ..Self::default()
        }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(
            row.into_iter()
                .map(|cell| text::clean_line(&cell, CELL_COLUMNS))
                .collect(),
        );
    }

    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            if !self.rows.is_empty() && self.rows.iter().all(|row| row[column].is_empty()) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }

    fn header_and_rows(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.columns).chain(&self.rows)
    }

    pub fn alignments(&self) -> Vec<Alignment> {
        let is_number = |cell: &str| {
            let last = cell.rsplit_once(" of ").map_or(cell, |(_, whole)| whole);
            cell.is_empty() || last.trim_end_matches(['k', 'M']).parse::<f64>().is_ok()
        };
        let of_column = |column: usize| {
            if self.rows.iter().all(|row| is_number(&row[column])) {
                Alignment::Right
            } else {
                Alignment::Left
            }
        };
        (0..self.columns.len()).map(of_column).collect()
    }

    /// Each column's width if nothing is wrapped.
    fn widths(&self) -> Vec<usize> {
        let widest = |column: usize| {
            self.header_and_rows()
                .map(|row| text::width(&row[column]))
                .max()
                .unwrap_or(0)
        };
        (0..self.columns.len()).map(widest).collect()
    }

    pub fn csv(&self) -> csv::Result<String> {
        let mut bytes = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut bytes);
        for row in self.header_and_rows().filter(|row| !row.is_empty()) {
            writer.write_record(row.iter().map(|cell| csv_cell(cell)))?;
        }
        writer.flush()?;
        drop(writer);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn markdown(&self) -> String {
        let line = |cells: &[String]| {
            let cells = cells.iter().map(|cell| markdown_text(cell)).join(" | ");
            format!("| {cells} |\n")
        };
        let mut out = String::new();
        if !self.title.is_empty() {
            out += &format!("**{}**\n\n", markdown_text(&self.title));
        }
        out += &line(&self.columns);
        out += "|";
        for alignment in self.alignments() {
            out += match alignment {
                Alignment::Left => " --- |",
                Alignment::Right => " ---: |",
            };
        }
        out += "\n";
        out.extend(self.rows.iter().map(|row| line(row)));
        for note in &self.notes {
            out += &format!("\n{}\n", markdown_text(note));
        }
        out
    }

    /// The start of a `tabular`. Where there is prose, the columns share the line and wrap.
    fn latex_opening(&self) -> String {
        if self.widths().iter().all(|&width| width <= LATEX_PROSE) {
            let letter = |alignment| {
                if alignment == Alignment::Left {
                    'l'
                } else {
                    'r'
                }
            };
            return format!(
                "\\begin{{tabular}}{{{}}}",
                String::from_iter(self.alignments().into_iter().map(letter))
            );
        }
        // A heading wraps to suit its cells, and a line may break at a space or a slash.
        let mut widths = Vec::new();
        let mut floors = Vec::new();
        for column in 0..self.columns.len() {
            let words = self
                .header_and_rows()
                .flat_map(|row| row[column].split([' ', '/']));
            let floor = words.map(text::width).max().unwrap_or(0);
            let cells = self.rows.iter().map(|row| text::width(&row[column]));
            widths.push(cells.fold(floor, usize::max));
            floors.push(floor);
        }
        text::narrow_columns(&mut widths, &floors, LATEX_COLUMNS);
        let needs = Vec::from_iter(widths.into_iter().map(|width| width.max(2) as f64));
        let scale = (1.0 - LATEX_GAP * needs.len() as f64).max(0.5) / needs.iter().sum::<f64>();
        let columns = String::from_iter(
            needs
                .iter()
                .map(|need| format!("p{{{:.3}\\linewidth}}", need * scale)),
        );
        format!(
            "\\scriptsize\\setlength{{\\tabcolsep}}{{{}\\linewidth}}\n\\begin{{tabular}}{{{columns}}}",
            LATEX_GAP / 2.0
        )
    }

    /// Needs the `booktabs` package.
    pub fn latex(&self) -> String {
        let line = |cells: &[String]| {
            let cells = cells.iter().map(|cell| latex_text(cell)).join(" & ");
            format!("{cells} \\\\\n")
        };
        let opening = self.latex_opening();
        let header = line(&self.columns);
        let rows: String = self.rows.iter().map(|row| line(row)).collect();
        let mut caption = Vec::from_iter(self.notes.iter().map(|note| latex_text(note)));
        if !self.title.is_empty() {
            caption.insert(0, latex_text(&self.title) + ".");
        }
        let caption = caption.join(" ");
        format!(
            "\\begin{{table}}\n\\centering\n{opening}\n\\toprule\n{header}\\midrule\n\
             {rows}\\bottomrule\n\\end{{tabular}}\n\\caption{{{caption}}}\n\\end{{table}}\n"
        )
    }
}

/// Escapes a CSV cell. Tabs and line breaks stay; other control characters would act on a terminal.
fn csv_cell(cell: &str) -> String {
    let has_control = cell.contains(|c: char| c.is_control() && !"\t\r\n".contains(c));
    let cell = if has_control {
        text::clean(cell)
    } else {
        Cow::Borrowed(cell)
    };
    guard_cell(&cell).into_owned()
}

fn markdown_text(cell: &str) -> String {
    let mut out = String::new();
    for c in text::clean_line(cell, MARKUP_COLUMNS).chars() {
        if "\\`*_[]<>|&$~".contains(c) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

fn latex_text(cell: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        // A bracket that starts a row would be read as the argument of the line break before it.
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' | '>' | '|' => format!("${c}$"),
        '±' => "$\\pm$".into(),
        '/' if cell.len() > LATEX_PROSE => "/\\allowbreak{}".into(),
        '"' => "''".into(),
        '−' => "$-$".into(),
        '≠' => "$\\neq$".into(),
        '≤' => "$\\leq$".into(),
        '≥' => "$\\geq$".into(),
        '≈' => "$\\approx$".into(),
        _ => c.into(),
    };
    text::clean_line(cell, MARKUP_COLUMNS)
        .chars()
        .map(escape)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_stay_text() {
        let mut table = Table::new("a_b", ["name", "n"]);
        table.push(["\\input{x} | <b>50%\x1b[2J".into(), "7".into()]);
        assert_eq!(
            table.plain(80),
            "a_b\nname                n\n\\input{x} | <b>50%  7\n"
        );
        assert!(
            table
                .markdown()
                .contains("| \\\\input{x} \\| \\<b\\>50% | 7 |")
        );
        assert!(
            table
                .latex()
                .contains("\\textbackslash{}input\\{x\\} $|$ $<$b$>$50\\% & 7 \\\\")
        );
    }
}
