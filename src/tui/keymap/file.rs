//! Reading a keymap file.

use std::collections::BTreeMap;

use runjury_core::TomlError;
use runjury_model::text;
use toml::Spanned;

use super::{Binding, Key};
use crate::tui::action::{Action, Tab};

type Sections = BTreeMap<Spanned<String>, BTreeMap<Spanned<String>, String>>;

/// One binding as a file states it.
pub(super) struct Line {
    pub offset: usize,
    pub binding: Binding,
    /// `None` unbinds the keys.
    pub action: Option<Action>,
}

/// The lines in the file's order.
pub(super) fn read(text: &str) -> Result<Vec<Line>, TomlError> {
    let sections: Sections = toml::from_str(text).map_err(|error| {
        let mut mistake = TomlError::from(error);
        if mistake.message.contains("expected a map") {
            mistake.message += "; put it under a section such as [global]";
        }
        mistake
    })?;
    let mut lines = Vec::new();
    for (section, entries) in &sections {
        let screen =
            screen(section.get_ref()).map_err(|why| TomlError::new(section.span().start, why))?;
        for (typed, name) in entries {
            let offset = typed.span().start;
            let keys = keys(typed.get_ref()).map_err(|why| TomlError::new(offset, why))?;
            let action = action(name, screen).map_err(|why| TomlError::new(offset, why))?;
            lines.push(Line {
                offset,
                binding: Binding { screen, keys },
                action,
            });
        }
    }
    lines.sort_by_key(|line| line.offset);
    Ok(lines)
}

fn screen(section: &str) -> Result<Option<Tab>, String> {
    let is_named = |title: &str| title.eq_ignore_ascii_case(section.trim());
    let screen = Tab::ALL.into_iter().find(|screen| is_named(screen.title()));
    if screen.is_none() && !is_named("global") {
        return Err(format!(
            "the sections are global, {}",
            Tab::ALL.map(Tab::title).join(", ").to_lowercase()
        ));
    }
    Ok(screen)
}

fn keys(typed: &str) -> Result<Vec<Key>, String> {
    if typed.trim().is_empty() {
        return Err("the key is empty; the space bar is \"space\"".into());
    }
    typed.split_whitespace().map(Key::parse).collect()
}

fn action(name: &str, screen: Option<Tab>) -> Result<Option<Action>, String> {
    let wanted = name.trim().to_lowercase().replace(['-', ' '], "_");
    if wanted == "none" {
        return Ok(None);
    }
    let Some(&action) = Action::ALL.iter().find(|action| action.name() == wanted) else {
        return Err(
            match text::closest(&wanted, Action::ALL.iter().map(|action| action.name())) {
                Some(meant) => format!("there is no action {name:?}; did you mean {meant}?"),
                None => format!("there is no action {name:?}; `runjury keys` lists them"),
            },
        );
    };
    if screen.is_some_and(|screen| !action.works_on(screen)) {
        return Err(format!("{name} does nothing on that screen"));
    }
    Ok(Some(action))
}
