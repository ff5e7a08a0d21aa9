//! One key press, as keymap files spell it.

use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const NAMES: [(&str, KeyCode); 16] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("tab", KeyCode::Tab),
    ("backtab", KeyCode::BackTab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
];

/// A key press. Shift is part of the character, so that `G` and `g` differ in the same way on every terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let modifiers = event.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
        // With Ctrl, terminals cannot tell `7` and `/` from `_`, or upper case from lower.
        let code = match event.code {
            code if !modifiers.contains(KeyModifiers::CONTROL) => code,
            KeyCode::Char('7' | '/') => KeyCode::Char('_'),
            KeyCode::Char(c) => KeyCode::Char(c.to_ascii_lowercase()),
            code => code,
        };
        Self { code, modifiers }
    }
}

impl Key {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (modifiers, name) = split_modifiers(text);
        let Some(code) = key_code(name) else {
            return Err(format!(
                "{text:?} is not a key; write a sequence with spaces, as in \"g g\""
            ));
        };
        let code = match code {
            _ if !modifiers.contains(KeyModifiers::SHIFT) => code,
            KeyCode::Tab => KeyCode::BackTab,
            KeyCode::Char(c) if c.is_ascii_alphabetic() => KeyCode::Char(c.to_ascii_uppercase()),
            _ => {
                return Err(format!(
                    "terminals do not report {text:?}; write the character that it types"
                ));
            }
        };
        Ok(KeyEvent::new(code, modifiers).into())
    }
}

fn split_modifiers(mut text: &str) -> (KeyModifiers, &str) {
    let mut modifiers = KeyModifiers::NONE;
    while let Some((prefix, rest)) = text.split_once(['-', '+'])
        && !rest.is_empty()
    {
        modifiers |= match prefix.to_lowercase().as_str() {
            "ctrl" | "control" | "c" => KeyModifiers::CONTROL,
            "alt" | "meta" | "m" => KeyModifiers::ALT,
            "shift" | "s" => KeyModifiers::SHIFT,
            _ => break,
        };
        text = rest;
    }
    (modifiers, text)
}

fn key_code(name: &str) -> Option<KeyCode> {
    if let Ok(only) = name.parse() {
        return Some(KeyCode::Char(only));
    }
    let name = name
        .to_lowercase()
        .replace("escape", "esc")
        .replace("return", "enter")
        .replace(['_', '-'], "");
    if let Some(&(_, code)) = NAMES.iter().find(|(known, _)| *known == name) {
        return Some(code);
    }
    let number = name.strip_prefix('f')?.parse().ok()?;
    (1..=24).contains(&number).then_some(KeyCode::F(number))
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.modifiers.contains(KeyModifiers::CONTROL) {
            out.write_str("ctrl-")?;
        }
        if self.modifiers.contains(KeyModifiers::ALT) {
            out.write_str("alt-")?;
        }
        match NAMES.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => out.write_str(name),
            None => write!(out, "{}", self.code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(runjury_testing::seeded())]

        #[test]
        fn a_key_that_parses_prints_as_itself(text in "([-+_aG7/退]|ctrl-|Alt\\+|shift-|tab|Page_Up|f1){0,4}") {
            if let Ok(key) = Key::parse(&text) {
                assert_eq!(Key::parse(&key.to_string()), Ok(key));
            }
        }
    }
}
