//! Taking the terminal over, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue, style};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

use super::options::Mouse;

/// Enables clicks and the wheel only. crossterm's own command also reports movement, which burdens a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// Enough for a whole frame to go out in one write.
const FRAME_BYTES: usize = 1 << 17;

static TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal while the explorer has it.
pub struct Terminal {
    /// Never dropped, since dropping it would write to a terminal that may be gone.
    frames: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    mouse: Mouse,
}

impl Terminal {
    pub fn open(mouse: Mouse) -> io::Result<Self> {
        let report = std::panic::take_hook();
        let drawing_thread = std::thread::current().id();
        // A job's panic reaches the screen as a message, and must not print over it.
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == drawing_thread
                && !runjury_model::catch_panic::is_being_caught()
            {
                release();
                report(panic);
            }
        }));
        // The theme decides about colour. Left to crossterm, NO_COLOR would also lose bold and reverse.
        style::force_color_output(true);
        take(mouse)?;
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
        let frames = ManuallyDrop::new(ratatui::Terminal::new(backend)?);
        Ok(Self { frames, mouse })
    }

    /// Draws a frame as one synchronized update, so that a half-drawn frame never shows.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.frames.backend_mut(), BeginSynchronizedUpdate)?;
        self.frames.draw(paint)?;
        execute!(self.frames.backend_mut(), EndSynchronizedUpdate)
    }

    /// Forces a full redraw on the next frame. `clear` is avoided because it asks for the cursor's position,
    /// and can wait two seconds for the answer.
    pub fn repaint(&mut self) -> io::Result<()> {
        let size = self.frames.size()?;
        self.frames.resize(size.into())
    }

    pub fn copy(&mut self, text: String) -> io::Result<()> {
        execute!(
            self.frames.backend_mut(),
            CopyToClipboard::to_clipboard_from(text)
        )
    }

    /// Gives the terminal to the shell or an editor for as long as `work` takes.
    pub fn while_released<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        release();
        let result = work();
        take(self.mouse)?;
        self.repaint()?;
        Ok(result)
    }

    /// Sets the terminal up again, since a shell resets it while this process is stopped.
    pub fn retake(&mut self) -> io::Result<()> {
        self.while_released(|| {})
    }
}

fn take(mouse: Mouse) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
    if mouse == Mouse::Captured {
        execute!(io::stdout(), style::Print(MOUSE_ON))?;
    }
    Ok(())
}

/// Restores the terminal. Errors are ignored, since it may be gone.
pub fn release() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(
            io::stdout(),
            style::Print(MOUSE_OFF),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
}
