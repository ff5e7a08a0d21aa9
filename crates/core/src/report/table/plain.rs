//! A table as plain text, fitted to a terminal.

use runjury_model::text;

use super::{Alignment, Overflow, Table};

const GAP: &str = "  ";
/// The indent of a cell that is printed below its row.
const INDENT: &str = "    ";
/// Prose is wrapped down to this width before any word is broken.
const NARROWEST_PROSE: usize = 24;
const NARROWEST: usize = 8;
const MAX_LINE_COLUMNS: usize = 100_000;
const MAX_CELL_LINES: usize = 6;

impl Table {
    /// The table with its title and notes, in lines no wider than `most` columns.
    pub fn plain(&self, most: usize) -> String {
        let mut lines = Vec::new();
        if !self.title.is_empty() {
            lines.push(text::clean_line(&self.title, MAX_LINE_COLUMNS));
        }
        lines.extend(self.lines(most));
        for note in &self.notes {
            lines.extend(wrapped(&text::clean_line(note, MAX_LINE_COLUMNS), most));
        }
        lines.join("\n") + "\n"
    }

    /// The header and the rows in straight columns.
    pub fn lines(&self, most: usize) -> Vec<String> {
        match self.overflow {
            Overflow::Wrap => self.lines_with_text_below(most),
            Overflow::Continue => {
                let parts = self
                    .parts(most)
                    .into_iter()
                    .map(|part| self.with_columns(&part).lines_by_row(most).concat());
                Vec::from_iter(parts).join(&String::new())
            }
        }
    }

    fn lines_with_text_below(&self, most: usize) -> Vec<String> {
        let (beside, below) = self.columns_beside_and_below(most);
        let mut rows = self.with_columns(&beside).lines_by_row(most);
        let room = most.saturating_sub(INDENT.len()).max(NARROWEST);
        for (lines, row) in rows[1..].iter_mut().zip(&self.rows) {
            for &column in below.iter().filter(|&&column| !row[column].is_empty()) {
                let text = format!("{}: {}", self.columns[column], row[column]);
                for line in cell_lines(&text, room) {
                    lines.push(format!("{INDENT}{line}"));
                }
            }
        }
        rows.concat()
    }

    /// Chooses the columns that are printed below each row: long text, the longest first, until the rest fits
    /// with its words whole. The first column of text names the row, and stays.
    fn columns_beside_and_below(&self, most: usize) -> (Vec<usize>, Vec<usize>) {
        let widths = self.widths();
        let needed = self.widths_down_to(NARROWEST_PROSE);
        let alignments = self.alignments();
        let mut beside = Vec::from_iter(0..widths.len());
        while line_width(beside.iter().map(|&column| needed[column])) > most {
            let longest = beside
                .iter()
                .copied()
                .filter(|&column| alignments[column] == Alignment::Left)
                .skip(1)
                .filter(|&column| widths[column] > NARROWEST_PROSE)
                .max_by_key(|&column| widths[column]);
            let Some(longest) = longest else { break };
            beside.retain(|&column| column != longest);
        }
        let below = Vec::from_iter((0..widths.len()).filter(|column| !beside.contains(column)));
        (beside, below)
    }

    /// The lines of the header, and of each row.
    fn lines_by_row(&self, most: usize) -> Vec<Vec<String>> {
        let columns = Vec::from_iter(self.fitted_widths(most).into_iter().zip(self.alignments()));
        self.header_and_rows()
            .map(|row| row_lines(row, &columns, most))
            .collect()
    }

    /// Column widths that fit in `most`. The widest columns are narrowed, those of prose first.
    fn fitted_widths(&self, most: usize) -> Vec<usize> {
        let mut widths = self.widths();
        let room = most.saturating_sub(GAP.len() * widths.len().saturating_sub(1));
        if widths.iter().sum::<usize>() <= room {
            return widths;
        }
        for floors in [
            self.widths_down_to(NARROWEST_PROSE),
            self.widths_down_to(NARROWEST),
            vec![NARROWEST; widths.len()],
        ] {
            text::narrow_columns(&mut widths, &floors, room);
        }
        widths
    }

    /// Each column's width if it is wrapped to `narrowest`, with its words whole.
    fn widths_down_to(&self, narrowest: usize) -> Vec<usize> {
        let least =
            |(column, width): (usize, usize)| width.min(self.widest_word(column).max(narrowest));
        self.widths().into_iter().enumerate().map(least).collect()
    }

    fn widest_word(&self, column: usize) -> usize {
        let words = self
            .header_and_rows()
            .flat_map(|row| row[column].split(' '));
        words.map(text::width).max().unwrap_or(0)
    }

    /// Splits the columns into sets that each fit. Columns before the first numeric one are repeated in each set.
    fn parts(&self, most: usize) -> Vec<Vec<usize>> {
        let mut widths = self.widths();
        let first_number = self
            .alignments()
            .iter()
            .position(|&alignment| alignment == Alignment::Right);
        let naming = Vec::from_iter(0..first_number.unwrap_or(0));
        // The columns that name the row get at most half the line, and wrap.
        for &column in &naming {
            widths[column] = widths[column].min(most / 2 / naming.len());
        }

        let mut parts = Vec::new();
        let mut part = naming.clone();
        for column in naming.len()..widths.len() {
            let needed = line_width(part.iter().chain([&column]).map(|&column| widths[column]));
            if needed > most && part.len() > naming.len() {
                parts.push(std::mem::replace(&mut part, naming.clone()));
            }
            part.push(column);
        }
        parts.push(part);
        parts
    }

    fn with_columns(&self, kept: &[usize]) -> Self {
        let cells = |row: &Vec<String>| kept.iter().map(|&column| row[column].clone()).collect();
        Self {
            columns: cells(&self.columns),
            rows: self.rows.iter().map(cells).collect(),
            ..Self::default()
        }
    }
}

/// A row's lines. A one-word first cell too long for its column gets a line of its own, so that it can be copied.
fn row_lines(row: &[String], columns: &[(usize, Alignment)], most: usize) -> Vec<String> {
    let mut cells = Vec::from_iter(
        row.iter()
            .zip(columns)
            .map(|(cell, &(width, _))| cell_lines(cell, width)),
    );
    let mut lines = Vec::new();
    if let Some(first) = cells.first_mut()
        && first.len() > 1
        && !row[0].contains(' ')
    {
        first.clear();
        lines = cell_lines(&row[0], most);
    }
    for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(1) {
        let mut line = String::new();
        for (cell, &(width, alignment)) in cells.iter().zip(columns) {
            let piece = cell.get(depth).map_or("", String::as_str);
            line += &match alignment {
                Alignment::Left => text::pad(piece, width),
                Alignment::Right => format!("{piece:>width$}"),
            };
            line += GAP;
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

fn line_width(widths: impl Iterator<Item = usize>) -> usize {
    let with_gaps: usize = widths.map(|width| width + GAP.len()).sum();
    with_gaps.saturating_sub(GAP.len())
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let lines = text::wrap(text, width).into_iter();
    lines.map(|line| text[line].to_owned()).collect()
}

/// Wraps a cell to at most [`MAX_CELL_LINES`] lines, truncating the last.
fn cell_lines(cell: &str, width: usize) -> Vec<String> {
    let mut lines = wrapped(&text::clean_line(cell, width), width);
    if lines.len() > MAX_CELL_LINES {
        let rest = lines.split_off(MAX_CELL_LINES - 1).join(" ");
        lines.push(text::fit(&rest, width));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: &[&[&str]]) -> Table {
        let mut table = Table::new("", rows[0]);
        for row in &rows[1..] {
            table.push(row.iter().map(|cell| cell.to_string()));
        }
        table
    }

    #[test]
    fn prose_is_wrapped_before_a_name_is_broken() {
        let mut runs = table(&[
            &["id", "n", "why"],
            &[
                "airline/10/gpt-4o/trial-2",
                "12",
                "Never calls cancel, and says that it did",
            ],
        ]);
        runs.notes
            .push("A note is wrapped between its words, as any prose is.".into());
        assert_eq!(
            Vec::from_iter(runs.plain(55).lines()),
            [
                "id                          n  why",
                "airline/10/gpt-4o/trial-2  12  Never calls cancel, and",
                "                               says that it did",
                "A note is wrapped between its words, as any prose is.",
            ]
        );
        assert_eq!(
            Vec::from_iter(runs.plain(40).lines()),
            [
                "id                          n",
                "airline/10/gpt-4o/trial-2  12",
                "    why: Never calls cancel, and says",
                "    that it did",
                "A note is wrapped between its words, as",
                "any prose is.",
            ]
        );
    }

    #[test]
    fn an_id_too_long_for_its_column_stays_whole() {
        let runs = table(&[
            &["id", "calls", "failed"],
            &["airline/10/gpt-4o/trial-2", "12", "1"],
            &["airline/1/o3", "3", "0"],
        ]);
        assert_eq!(
            runs.lines(30),
            [
                "id               calls  failed",
                "airline/10/gpt-4o/trial-2",
                "                    12       1",
                "airline/1/o3         3       0",
            ]
        );
    }

    #[test]
    fn figures_go_on_below_under_the_same_names() {
        let mut judges = table(&[
            &["raters", "n", "TPR", "TNR"],
            &[
                "ana vs mini",
                "95",
                "97.0% [89.8, 100.0]",
                "57.1% [38.5, 75.0]",
            ],
        ]);
        judges.overflow = Overflow::Continue;
        assert_eq!(
            judges.lines(40),
            [
                "raters        n  TPR",
                "ana vs mini  95  97.0% [89.8, 100.0]",
                "",
                "raters       TNR",
                "ana vs mini  57.1% [38.5, 75.0]",
            ]
        );
        assert_eq!(judges.lines(56).len(), 2);
    }

    #[test]
    fn a_very_long_cell_is_cut() {
        let lines = table(&[&["note"], &[&"word ".repeat(60)]]).lines(20);
        assert_eq!(
            (lines.len(), lines[6].as_str()),
            (7, "word word word word…")
        );
    }
}
