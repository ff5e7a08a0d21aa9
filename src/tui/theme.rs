//! Colours and glyphs. Colour is never the only signal, so the colourless theme loses nothing.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use runjury_model::verdict;

/// The colours that tones are drawn in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Theme {
    #[default]
    Dark,
    Light,
    /// No colours at all
    Mono,
}

/// The characters that the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glyphs {
    Unicode,
    Ascii,
}

/// What a stretch of text means, which the theme turns into a style.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Accent,
    /// The name of a tool that was called.
    Tool,
    Good,
    Bad,
    Warn,
    /// A search match, or the changed words of a text.
    Marked,
}

/// How a verdict is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub glyph: &'static str,
    pub tone: Tone,
}

impl Mark {
    /// The mark for an answer that is neither good nor bad, such as a score.
    pub const OTHER: Self = Self {
        glyph: "•",
        tone: Tone::Accent,
    };

    pub fn of(value: Option<&str>) -> Self {
        let (glyph, tone) = match value {
            None => ("·", Tone::Dim),
            Some(verdict::PASS | verdict::ACCEPT) => ("✓", Tone::Good),
            Some(verdict::FAIL | verdict::REJECT) => ("✗", Tone::Bad),
            Some(verdict::PARTIAL | verdict::REVISE) => ("½", Tone::Warn),
            Some(value) if verdict::is_abstention(value) => ("?", Tone::Warn),
            Some(_) => return Self::OTHER,
        };
        Self { glyph, tone }
    }
}

impl Theme {
    pub fn style(self, tone: Tone) -> Style {
        let plain = Style::new();
        let colour = |dark, light| match self {
            Self::Dark => plain.fg(dark),
            Self::Light => plain.fg(light),
            Self::Mono => plain,
        };
        match tone {
            Tone::Plain => plain,
            Tone::Dim => plain.dim(),
            Tone::Strong => plain.bold(),
            Tone::Accent => colour(Color::Cyan, Color::Blue),
            Tone::Tool => colour(Color::LightBlue, Color::Blue).bold(),
            Tone::Good => colour(Color::Green, Color::Green),
            Tone::Bad if self == Self::Mono => plain.bold(),
            Tone::Bad => colour(Color::LightRed, Color::Red),
            Tone::Warn => colour(Color::Yellow, Color::Magenta),
            Tone::Marked => colour(Color::LightYellow, Color::Magenta)
                .bold()
                .underlined(),
        }
    }
}

/// Replaces a finished frame's non-ASCII characters, for a terminal without UTF-8.
pub fn to_ascii(buffer: &mut Buffer) {
    const GLYPHS: &str = "─│┌┐└┘├▶▸▾≠−✓✗½·•…█±→⚑κα▌◆✎●↑↓┃░▒▓";
    const PLAIN: &str = "-|+++++>>v#-+x~.*~#~>!ka|?*o^v#.:=";
    for cell in buffer
        .content
        .iter_mut()
        .filter(|cell| !cell.symbol().is_ascii())
    {
        let known = GLYPHS
            .chars()
            .zip(PLAIN.chars())
            .find(|(glyph, _)| cell.symbol().starts_with(*glyph));
        cell.set_char(known.map_or('?', |(_, plain)| plain));
    }
}
