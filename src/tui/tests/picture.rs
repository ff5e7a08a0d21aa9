//! The README's picture. `UPDATE_DOCS=1 cargo test picture` draws it again.

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};
use runjury_testing::in_project;

use super::*;

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 20;
const MARGIN: usize = 12;

fn attributes(cell: &Cell) -> String {
    let colour = match cell.fg {
        Color::Cyan => "#56c8d8",
        Color::Green => "#7ec97e",
        Color::LightRed => "#ff7b72",
        Color::LightBlue => "#79b8ff",
        Color::Yellow => "#e3b341",
        Color::LightYellow => "#ffe27a",
        _ => "#d8dee4",
    };
    let mut attributes = format!(r#"fill="{colour}""#);
    for (modifier, attribute) in [
        (
            Modifier::BOLD | Modifier::REVERSED,
            r#" font-weight="bold""#,
        ),
        (Modifier::DIM, r#" opacity=".6""#),
        (Modifier::UNDERLINED, r#" text-decoration="underline""#),
    ] {
        if cell.modifier.intersects(modifier) {
            attributes += attribute;
        }
    }
    attributes
}

fn svg(buffer: &Buffer) -> String {
    let columns = usize::from(buffer.area.width);
    let width = columns * CELL_WIDTH + 2 * MARGIN;
    let height = usize::from(buffer.area.height) * CELL_HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="Menlo, DejaVu Sans Mono, monospace" font-size="15" xml:space="preserve">
<rect width="{width}" height="{height}" rx="8" fill="#161b22"/>
"##
    );
    for (line, cells) in buffer.content.chunks(columns).enumerate() {
        let (mut x, y) = (MARGIN, MARGIN + line * CELL_HEIGHT + 15);
        for stretch in cells.chunk_by(|a, b| a.style() == b.style()) {
            let text = String::from_iter(stretch.iter().map(Cell::symbol));
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            let length = stretch.len() * CELL_WIDTH;
            if !text.trim().is_empty() {
                svg += &format!(
                    r#"<text x="{x}" y="{y}" textLength="{length}" {}>{text}</text>"#,
                    attributes(&stretch[0])
                );
            }
            x += length;
        }
        svg += "\n";
    }
    svg + "</svg>\n"
}

#[test]
fn the_readme_pictures_the_real_screen() {
    let mut explorer = Explorer::samples(at_run("support/return-kettle/finch-small/1"));
    explorer.area = Rect::new(0, 0, 104, 22);
    let (picture, path) = (svg(&explorer.draw()), in_project("docs/review.svg"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &picture).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == picture,
        "run: UPDATE_DOCS=1 cargo test picture"
    );
}
