//! A list whose entries are blocks of any height. Only the blocks in view are ever laid out.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::{Canvas, Click, Focus, Row};
use crate::tui::action::Action;
use crate::tui::theme::Tone;

/// The cache of rendered blocks is cleared when it grows past this size.
const MAX_CACHED_BLOCKS: usize = 500;

/// One row of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct BlockRow {
    block: usize,
    row: usize,
}

/// What the next layout has to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Pending {
    Nothing,
    /// Bring the cursor's block into view, if it is not.
    #[default]
    Reveal,
    /// Scroll by this many rows, keeping the cursor in view.
    ScrollBy(isize),
}

#[derive(Debug, Default)]
pub struct Scroll {
    /// The block under the cursor.
    at: usize,
    top: BlockRow,
    pending: Pending,
    area: Rect,
    blocks: HashMap<usize, Rc<[Row]>>,
    visible: Vec<(BlockRow, Row)>,
}

impl Scroll {
    pub fn at(&self) -> usize {
        self.at
    }

    pub fn go_to(&mut self, block: usize) {
        self.at = block;
        self.pending = Pending::Reveal;
    }

    /// Clears the cache of rendered blocks, after their appearance has changed.
    pub fn invalidate(&mut self) {
        self.blocks.clear();
    }

    /// Applies a movement action. A partly visible block is scrolled through before the cursor leaves it.
    pub fn follow(&mut self, action: Action, length: usize) -> bool {
        let page = self.area.height.saturating_sub(2).max(1) as isize;
        let last = length.saturating_sub(1);
        let own_rows = self.blocks.get(&self.at).map_or(0, |rows| rows.len());
        let is_cut_below = self
            .visible
            .last()
            .is_some_and(|(spot, _)| spot.block == self.at && spot.row + 1 < own_rows);
        let is_cut_above = self.top.block == self.at && self.top.row > 0;
        match action {
            Action::Down if is_cut_below => self.pending = Pending::ScrollBy((page + 1) / 2),
            Action::Up if is_cut_above => self.pending = Pending::ScrollBy(-(page + 1) / 2),
            Action::Down if self.at < last => self.go_to(self.at + 1),
            Action::Down => {}
            Action::Up => self.go_to(self.at.saturating_sub(1)),
            Action::PageDown => self.pending = Pending::ScrollBy(page),
            Action::PageUp => self.pending = Pending::ScrollBy(-page),
            Action::Top => self.go_to(0),
            Action::Bottom => self.go_to(last),
            _ => return false,
        }
        true
    }

    /// The rows that all the blocks would take at this width, or `most` if they take more.
    pub fn rows_needed(
        &mut self,
        width: u16,
        length: usize,
        most: u16,
        paint: impl Fn(usize) -> Vec<Row>,
    ) -> u16 {
        if std::mem::replace(&mut self.area.width, width) != width {
            self.invalidate();
            self.pending = Pending::Reveal;
        }
        let mut blocks = Blocks {
            cache: &mut self.blocks,
            paint: &paint,
            length,
        };
        blocks.spots_from(BlockRow::default(), most.into()).len() as u16
    }

    /// The blocks that are wholly or partly in view.
    pub fn visible(&self) -> Range<usize> {
        let end = self
            .visible
            .last()
            .map_or(self.top.block, |(spot, _)| spot.block + 1);
        self.top.block..end
    }

    /// The line of the area that a block starts on, if that is in view.
    pub fn line_of(&self, block: usize) -> Option<usize> {
        let start = BlockRow { block, row: 0 };
        self.visible.iter().position(|&(spot, _)| spot == start)
    }

    /// Lays out the visible blocks. The cursor takes the first column, so `paint` must leave one column free.
    pub fn fit(&mut self, area: Rect, length: usize, paint: impl Fn(usize) -> Vec<Row>) {
        if area.width != self.area.width || self.blocks.len() > MAX_CACHED_BLOCKS {
            self.invalidate();
        }
        if std::mem::replace(&mut self.area, area) != area && self.pending == Pending::Nothing {
            self.pending = Pending::Reveal;
        }
        self.visible.clear();
        if length == 0 || area.is_empty() {
            return;
        }
        self.at = self.at.min(length - 1);
        let height = usize::from(area.height);
        let mut blocks = Blocks {
            cache: &mut self.blocks,
            paint: &paint,
            length,
        };
        let earlier_top = blocks.clamp_top(self.top, height);
        self.top = match self.pending {
            Pending::Nothing => earlier_top,
            Pending::Reveal => blocks.top_showing(self.at, earlier_top, height),
            Pending::ScrollBy(rows) => blocks.shifted(earlier_top, rows),
        };
        self.top = blocks.clamp_top(self.top, height);
        self.visible = blocks.rows_from(self.top, height);
        let last_visible = self
            .visible
            .last()
            .map_or(self.top.block, |(spot, _)| spot.block);
        self.at = match std::mem::replace(&mut self.pending, Pending::Nothing) {
            Pending::ScrollBy(..0) if self.top == earlier_top => self.top.block,
            Pending::ScrollBy(_) if self.top == earlier_top => last_visible,
            _ => self.at.clamp(self.top.block, last_visible),
        };
    }

    /// Draws the blocks. The focused one has a bar beside it, and its first `head_columns` columns reversed.
    pub fn draw(&self, canvas: &mut Canvas<'_>, focus: Focus, head_columns: usize) {
        for (line, (spot, row)) in self.visible.iter().enumerate() {
            let is_head = spot.block == self.at && (spot.row == 0 || line == 0);
            let gutter = match spot.block == self.at {
                _ if is_head => "▶",
                true => "▌",
                false => " ",
            };
            let row = Row::of(gutter, Tone::Accent).join(row.clone());
            canvas.row(self.area, line, row);
            if is_head && focus == Focus::Here {
                let head = Rect {
                    y: self.area.y + line as u16,
                    height: 1,
                    width: self.area.width.min(head_columns as u16 + 1),
                    ..self.area
                };
                canvas.buffer.set_style(head, Style::reset().reversed());
            }
        }
    }

    /// Draws the blocks with no sign of the cursor.
    pub fn draw_unmarked(&self, canvas: &mut Canvas<'_>) {
        canvas.rows(
            self.area,
            self.visible
                .iter()
                .map(|(_, row)| Row::of(" ", Tone::Plain).join(row.clone())),
        );
    }

    pub fn click(&mut self, point: Position) -> Click {
        if !self.area.contains(point) {
            return Click::Missed;
        }
        match self.visible.get(usize::from(point.y - self.area.y)) {
            None => Click::Missed,
            Some((spot, _)) if std::mem::replace(&mut self.at, spot.block) == spot.block => {
                Click::Again
            }
            Some(_) => Click::Moved,
        }
    }
}

/// The blocks of one layout, painted as they are asked for. Each has at least one row.
struct Blocks<'a> {
    cache: &'a mut HashMap<usize, Rc<[Row]>>,
    paint: &'a dyn Fn(usize) -> Vec<Row>,
    length: usize,
}

impl Blocks<'_> {
    fn rows(&mut self, block: usize) -> Rc<[Row]> {
        let painted = || match (self.paint)(block) {
            rows if rows.is_empty() => Rc::from([Row::default()]),
            rows => rows.into(),
        };
        self.cache.entry(block).or_insert_with(painted).clone()
    }

    fn rows_from(&mut self, top: BlockRow, height: usize) -> Vec<(BlockRow, Row)> {
        let spots = self.spots_from(top, height);
        spots
            .into_iter()
            .map(|spot| (spot, self.rows(spot.block)[spot.row].clone()))
            .collect()
    }

    fn spots_from(&mut self, top: BlockRow, count: usize) -> Vec<BlockRow> {
        let mut spots = Vec::new();
        for block in top.block..self.length {
            let first = if block == top.block { top.row } else { 0 };
            let rows = first..self.rows(block).len();
            spots.extend(
                rows.take(count - spots.len())
                    .map(|row| BlockRow { block, row }),
            );
            if spots.len() == count {
                break;
            }
        }
        spots
    }

    fn shifted(&mut self, mut spot: BlockRow, rows: isize) -> BlockRow {
        let mut left = rows.unsigned_abs();
        if rows >= 0 {
            return self.spots_from(spot, left + 1).pop().unwrap_or(spot);
        }
        while left > spot.row && spot.block > 0 {
            left -= spot.row;
            spot.block -= 1;
            spot.row = self.rows(spot.block).len();
        }
        BlockRow {
            row: spot.row.saturating_sub(left),
            ..spot
        }
    }

    /// The nearest top that exists and leaves no blank rows below the last block.
    fn clamp_top(&mut self, top: BlockRow, height: usize) -> BlockRow {
        let block = top.block.min(self.length - 1);
        let top = BlockRow {
            block,
            row: top.row.min(self.rows(block).len() - 1),
        };
        let blank = height - self.spots_from(top, height).len();
        self.shifted(top, -(blank as isize))
    }

    /// The top that shows a block, centring it if it is not fully in view. Jumps save redraws over a slow link.
    fn top_showing(&mut self, block: usize, top: BlockRow, height: usize) -> BlockRow {
        let start = BlockRow { block, row: 0 };
        let rows = self.rows(block).len();
        let end = BlockRow {
            block,
            row: rows - 1,
        };
        if top <= start && self.spots_from(top, height).contains(&end) {
            return top;
        }
        self.shifted(start, -((height.saturating_sub(rows) / 2) as isize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(heights: &[usize], actions: &[Action]) -> (usize, (usize, usize)) {
        let mut scroll = Scroll::default();
        let fit = |scroll: &mut Scroll| {
            scroll.fit(Rect::new(0, 0, 20, 6), heights.len(), |block| {
                vec![Row::default(); heights[block]]
            })
        };
        fit(&mut scroll);
        for &action in actions {
            scroll.follow(action, heights.len());
            fit(&mut scroll);
        }
        (scroll.at, (scroll.top.block, scroll.top.row))
    }

    #[test]
    fn a_tall_block_is_read_to_its_end_before_the_cursor_leaves_it() {
        use Action::*;
        let heights = [1, 9, 1, 1];
        assert_eq!(after(&heights, &[Down]), (1, (1, 0)));
        assert_eq!(after(&heights, &[Down, Down]), (1, (1, 2)));
        assert_eq!(after(&heights, &[Down, Down, Down]), (1, (1, 4)));
        assert_eq!(after(&heights, &[Down, Down, Down, Down]), (2, (1, 4)));
        assert_eq!(after(&heights, &[Bottom]), (3, (1, 5)));
        assert_eq!(
            after(&heights, &[Bottom, PageUp, PageUp, PageUp]),
            (0, (0, 0))
        );
    }
}
