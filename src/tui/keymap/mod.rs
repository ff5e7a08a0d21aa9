//! Which keys lead to which actions.

mod file;
mod key;

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use runjury_core::TomlError;

use self::file::Line;
pub use self::key::Key;
use super::action::{Action, Tab};

pub const BUILT_IN: [(&str, &str); 3] = [
    ("default", include_str!("../../../keymaps/default.toml")),
    ("emacs", include_str!("../../../keymaps/emacs.toml")),
    (
        "one-handed",
        include_str!("../../../keymaps/one-handed.toml"),
    ),
];

/// A key sequence, and the screen that it applies on.
#[derive(Clone, Debug)]
struct Binding {
    /// `None` for every screen.
    screen: Option<Tab>,
    keys: Vec<Key>,
}

impl Binding {
    /// Whether this binding overrides `old`. A global binding also overrides a screen's, which would shadow it.
    fn replaces(&self, old: &Self) -> bool {
        self.keys == old.keys && (self.screen.is_none() || self.screen == old.screen)
    }

    /// Whether one sequence is a prefix of the other on some screen. A screen may shadow an identical global one.
    fn clashes_with(&self, other: &Self) -> bool {
        let overlaps = self.keys.starts_with(&other.keys) || other.keys.starts_with(&self.keys);
        let one_is_global = self.screen.is_none() || other.screen.is_none();
        overlaps && (self.screen == other.screen || (one_is_global && self.keys != other.keys))
    }
}

/// The keys in force.
#[derive(Clone, Debug, Default)]
pub struct Keymap {
    /// Later files come first, so that help and hints show the user's own keys.
    bindings: Vec<(Binding, Action)>,
}

/// The result of looking up the keys typed so far.
#[derive(Debug, PartialEq)]
pub enum Lookup {
    Action(Action),
    /// The start of a sequence.
    Pending,
    Unbound,
}

impl Keymap {
    pub fn standard() -> Result<Self> {
        Self::default().with(BUILT_IN[0].1, Path::new("default.toml"))
    }

    /// Applies a keymap file on top of this keymap. Its bindings replace any that they clash with.
    pub fn with(self, text: &str, path: &Path) -> Result<Self> {
        file::read(text)
            .and_then(|lines| self.overlaid(lines))
            .map_err(|mistake| mistake.located(path, text))
    }

    fn overlaid(mut self, lines: Vec<Line>) -> Result<Self, TomlError> {
        self.bindings
            .retain(|(old, _)| !lines.iter().any(|line| line.binding.replaces(old)));
        let mut bindings: Vec<(Binding, Action)> = Vec::new();
        for line in lines {
            let Some(action) = line.action else { continue };
            let binding = line.binding;
            self.bindings.retain(|(old, _)| !binding.clashes_with(old));
            if let Some((other, theirs)) = bindings
                .iter()
                .find(|(other, _)| binding.clashes_with(other))
            {
                let message = format!(
                    "{:?} clashes with {:?} ({}); set one of them to \"none\"",
                    spell(&binding.keys),
                    spell(&other.keys),
                    theirs.name()
                );
                return Err(TomlError::new(line.offset, message));
            }
            bindings.push((binding, action));
        }
        bindings.append(&mut self.bindings);
        Ok(Self { bindings })
    }

    fn on(&self, screen: Tab) -> impl Iterator<Item = (&[Key], Action)> {
        let is_shadowed = move |keys: &[Key]| {
            self.bindings
                .iter()
                .any(|(own, _)| own.screen == Some(screen) && own.keys == keys)
        };
        let in_force = self
            .bindings
            .iter()
            .filter(move |(binding, _)| match binding.screen {
                Some(own) => own == screen,
                None => !is_shadowed(&binding.keys),
            });
        in_force.map(|(binding, action)| (&binding.keys[..], *action))
    }

    pub fn lookup(&self, screen: Tab, typed: &[Key]) -> Lookup {
        match self.on(screen).find(|(keys, _)| keys.starts_with(typed)) {
            Some((keys, action)) if keys == typed => Lookup::Action(action),
            Some(_) => Lookup::Pending,
            None => Lookup::Unbound,
        }
    }

    /// The action that a single key is bound to globally.
    pub fn global(&self, key: Key) -> Option<Action> {
        let binding = self
            .bindings
            .iter()
            .find(|(binding, _)| binding.screen.is_none() && binding.keys == [key]);
        binding.map(|&(_, action)| action)
    }

    /// What may follow the start of a sequence.
    pub fn continuations(&self, screen: Tab, typed: &[Key]) -> Vec<(String, Action)> {
        self.on(screen)
            .filter_map(|(keys, action)| Some((spell(keys.strip_prefix(typed)?), action)))
            .collect()
    }

    pub fn keys(&self, screen: Tab, action: Action) -> Vec<String> {
        let bound = self.on(screen).filter(|&(_, own)| own == action);
        bound.map(|(keys, _)| spell(keys)).dedup().collect()
    }

    /// The first key bound to an action, or `:name` for the palette if there is none.
    pub fn key(&self, screen: Tab, action: Action) -> String {
        self.keys(screen, action)
            .into_iter()
            .next()
            .unwrap_or_else(|| format!(":{}", action.name()))
    }

    pub fn markdown(&self) -> String {
        let mut page = self.section("Everywhere", Tab::Runs, |action| {
            action.screens().is_empty()
        });
        for screen in Tab::ALL {
            page += &self.section(screen.title(), screen, |action| {
                action.screens().contains(&screen)
            });
        }
        page
    }

    fn section(&self, title: &str, screen: Tab, belongs: impl Fn(Action) -> bool) -> String {
        let mut section =
            format!("\n## {title}\n\n| Keys | Action | Does |\n| --- | --- | --- |\n");
        for &action in Action::ALL {
            if belongs(action) && !action.description().is_empty() {
                let keys = self.keys(screen, action);
                section += &format!(
                    "| {} | `{}` | {} |\n",
                    keys.iter().map(|keys| format!("`{keys}`")).join(" "),
                    action.name(),
                    action.description()
                );
            }
        }
        section
    }
}

fn spell(keys: &[Key]) -> String {
    keys.iter().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(text: &str) -> Result<Keymap> {
        Keymap::standard()?.with(text, Path::new("keys.toml"))
    }

    fn lookup(keymap: &Keymap, keys: &str) -> Lookup {
        let keys = keys.split(' ').map(|key| Key::parse(key).unwrap());
        keymap.lookup(Tab::Review, &keys.collect_vec())
    }

    #[test]
    fn the_default_reaches_every_action_and_the_others_load() {
        let keymap = Keymap::standard().unwrap();
        for (&action, screen) in Action::ALL
            .iter()
            .flat_map(|action| Tab::ALL.map(|screen| (action, screen)))
        {
            assert!(
                !action.works_on(screen) || !keymap.keys(screen, action).is_empty(),
                "{action:?} on {screen:?}"
            );
        }
        assert_eq!(
            lookup(&with(BUILT_IN[1].1).unwrap(), "C-x u"),
            Lookup::Action(Action::Undo)
        );
        assert_eq!(
            lookup(&with(BUILT_IN[2].1).unwrap(), "r"),
            Lookup::Action(Action::Pass)
        );
    }

    #[test]
    fn a_file_overrides_single_keys() {
        let keymap =
            with("[Global]\n'Shift+p' = 'Help'\nf = 'none'\n[review]\n'f f' = 'fail'").unwrap();
        let found = ["P", "f", "f f", "p", "F5"].map(|keys| lookup(&keymap, keys));
        assert_eq!(
            found,
            [
                Lookup::Action(Action::Help),
                Lookup::Pending,
                Lookup::Action(Action::Fail),
                Lookup::Action(Action::Pass),
                Lookup::Unbound
            ]
        );
    }

    #[test]
    fn a_users_key_wins_over_the_sequences_that_it_clashes_with() {
        let keymap = with("[review]\n'V p' = 'pass'").unwrap();
        assert_eq!(lookup(&keymap, "V p"), Lookup::Action(Action::Pass));
        assert_eq!(
            lookup(&with("[global]\ng = 'top'").unwrap(), "g"),
            Lookup::Action(Action::Top)
        );
    }

    #[test]
    fn mistakes_name_their_line() {
        for (text, message) in [
            (
                "[review]\n\nx = 'pas'",
                "keys.toml:3: there is no action \"pas\"; did you mean pass?",
            ),
            (
                "[global]\nctrl-k = 'up'\nC-k = 'down'",
                "keys.toml:3: \"ctrl-k\" clashes",
            ),
            ("[metrics]\nx = 'pass'", "keys.toml:2: pass does nothing"),
            ("[global]\ngg = 'top'", "keys.toml:2: \"gg\" is not a key"),
            ("x = 'top'", "keys.toml:1:"),
        ] {
            let error = with(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }

    #[test]
    fn the_manual_lists_the_default_keys() {
        assert!(
            include_str!("../../../docs/keys.md")
                .ends_with(&Keymap::standard().unwrap().markdown()),
            "paste in the output of `runjury keys`"
        );
    }
}
