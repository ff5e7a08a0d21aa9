//! Puts together the escape sequences that a slow link has split. Otherwise Page Up would arrive as
//! Esc, `[`, `5`, `~`, and the `5` would toggle a failure mode.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent};

/// How long an Esc is held back in case the rest of a sequence follows.
pub const ESC_WAIT: Duration = Duration::from_millis(40);
/// How long after an Esc the rest of a sequence is still recognised.
const LATE_WAIT: Duration = Duration::from_secs(3);
/// How long an `O` that follows an Esc is held back. It may be a key of its own, or begin an arrow.
const O_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
enum State {
    #[default]
    Ground,
    /// An Esc has come, and has not been passed on.
    HeldEsc(Instant),
    /// An Esc has been passed on, and nothing has come since.
    AfterEsc(Instant),
    /// Esc and `[` have arrived, followed by these parameters.
    Csi { began: Instant, parameters: String },
    /// Esc and `O` have come.
    Ss3 { began: Instant, holds_esc: bool },
}

/// Reassembles split escape sequences into key events, and drops unknown sequences.
#[derive(Default)]
pub struct EscapeParser {
    state: State,
}

impl EscapeParser {
    /// Whether a key is being held back, so that [`Self::wait`] should be called soon.
    pub fn holds_key(&self) -> bool {
        matches!(self.state, State::HeldEsc(_) | State::Ss3 { .. })
    }

    /// Handles a read timeout, and returns the keys that have been held back long enough.
    pub fn wait(&mut self, now: Instant) -> Vec<Event> {
        match self.state {
            State::HeldEsc(since) => {
                self.state = State::AfterEsc(since);
                vec![press(KeyCode::Esc)]
            }
            State::Ss3 { began, .. } if now - began >= O_WAIT => self.release(),
            State::AfterEsc(since) | State::Csi { began: since, .. }
                if now - since >= LATE_WAIT =>
            {
                self.release()
            }
            _ => Vec::new(),
        }
    }

    pub fn feed(&mut self, event: Event, now: Instant) -> Vec<Event> {
        let Event::Key(KeyEvent { code, .. }) = event else {
            let mut events = if self.holds_key() {
                self.release()
            } else {
                Vec::new()
            };
            events.push(event);
            return events;
        };
        match (&mut self.state, code) {
            (State::HeldEsc(_) | State::AfterEsc(_), KeyCode::Char('[')) => {
                self.state = State::Csi {
                    began: now,
                    parameters: String::new(),
                };
            }
            (state @ (State::HeldEsc(_) | State::AfterEsc(_)), KeyCode::Char('O')) => {
                let holds_esc = matches!(state, State::HeldEsc(_));
                self.state = State::Ss3 {
                    began: now,
                    holds_esc,
                };
            }
            (State::Csi { parameters, .. }, KeyCode::Char(c @ ' '..='?')) => parameters.push(c),
            (State::Csi { parameters, .. }, KeyCode::Char(last)) => {
                let sequence = format!("{parameters}{last}");
                return self.finish(&sequence);
            }
            (State::Ss3 { .. }, KeyCode::Char(last @ ('A'..='D' | 'F' | 'H' | 'P'..='S'))) => {
                return self.finish(&last.to_string());
            }
            (_, code) => {
                let mut events = self.release();
                if code == KeyCode::Esc {
                    self.state = State::HeldEsc(now);
                } else {
                    events.push(event);
                }
                return events;
            }
        }
        Vec::new()
    }

    /// Resets the parser, and returns any held-back Esc or `O` as ordinary keys.
    fn release(&mut self) -> Vec<Event> {
        match std::mem::take(&mut self.state) {
            State::HeldEsc(_) => vec![press(KeyCode::Esc)],
            State::Ss3 { holds_esc, .. } if holds_esc => {
                vec![press(KeyCode::Esc), press(KeyCode::Char('O'))]
            }
            State::Ss3 { .. } => vec![press(KeyCode::Char('O'))],
            State::Ground | State::AfterEsc(_) | State::Csi { .. } => Vec::new(),
        }
    }

    /// Ends a sequence. Arrow and page keys are decoded, and any other sequence is dropped.
    fn finish(&mut self, sequence: &str) -> Vec<Event> {
        self.state = State::Ground;
        let code = match sequence {
            "A" => KeyCode::Up,
            "B" => KeyCode::Down,
            "C" => KeyCode::Right,
            "D" => KeyCode::Left,
            "5~" => KeyCode::PageUp,
            "6~" => KeyCode::PageDown,
            _ => return Vec::new(),
        };
        vec![press(code)]
    }
}

fn press(code: KeyCode) -> Event {
    Event::Key(code.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^` is Esc, `_` a pause of a tenth of a second, and `.` one of four seconds.
    fn parse(typed: &str) -> String {
        let mut parser = EscapeParser::default();
        let mut now = Instant::now();
        let mut events = Vec::new();
        for c in typed.chars() {
            match c {
                '_' | '.' => {
                    now += Duration::from_millis(if c == '_' { 100 } else { 4000 });
                    events.extend(parser.wait(now));
                    events.extend(parser.wait(now));
                }
                '^' => events.extend(parser.feed(press(KeyCode::Esc), now)),
                _ => events.extend(parser.feed(press(KeyCode::Char(c)), now)),
            }
        }
        let keys = events
            .iter()
            .map(|event| event.as_key_event().unwrap().code.to_string());
        keys.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn split_sequences_never_reach_the_keymap_as_characters() {
        for (typed, keys) in [
            ("^[Bf", "Down f"),
            ("^_[_5_~", "Esc Page Up"),
            ("^[1;5A^OA^[<0;12;5M", "Up"),
            ("^_O_A", "Esc Up"),
            ("^_p[^^_", "Esc p [ Esc Esc"),
        ] {
            assert_eq!(parse(typed), keys, "{typed}");
        }
    }

    #[test]
    fn an_o_after_esc_is_a_key_and_swallows_nothing() {
        for (typed, keys) in [
            ("^_Oj", "Esc O j"),
            ("^Oj", "Esc O j"),
            ("^_O.", "Esc O"),
            ("^.OA", "Esc O A"),
        ] {
            assert_eq!(parse(typed), keys, "{typed}");
        }
    }
}
