//! What is known about the tools of one task: their identities, effects and definitions.

use runjury_model::text::glob;
use runjury_model::{Call, Effect, Name, Settings, Task, Tool, split_tool};

/// A task's tools, as the study's settings describe them.
pub struct Toolbox<'a> {
    pub settings: &'a Settings,
    pub task: &'a Task,
}

impl<'a> Toolbox<'a> {
    pub fn new(settings: &'a Settings, task: &'a Task) -> Self {
        Self { settings, task }
    }

    /// The server and the bare name, after the study's aliases.
    pub fn identity(&self, tool: Name) -> (Option<&'a str>, &'a str) {
        let (server, bare) = split_tool(tool.as_str());
        let aliases = &self.settings.tools.aliases;
        match aliases.get(tool.as_str()).or_else(|| aliases.get(bare)) {
            Some(alias) => split_tool(alias),
            None => (server, bare),
        }
    }

    pub(super) fn bare_name(&self, tool: Name) -> &'a str {
        self.identity(tool).1
    }

    /// Whether two names mean one tool. A name without a server fits any server.
    pub fn same_tool(&self, a: Name, b: Name) -> bool {
        if a == b {
            return true;
        }
        // Most pairs are told apart by their last byte, without splitting either name.
        if self.settings.tools.aliases.is_empty() && a.bytes().last() != b.bytes().last() {
            return false;
        }
        let (server_a, bare_a) = self.identity(a);
        let (server_b, bare_b) = self.identity(b);
        bare_a == bare_b
            && server_a
                .zip(server_b)
                .is_none_or(|(a, b)| same_server(a, b))
    }

    /// Whether a pattern matches the tool's name, with or without its server.
    pub fn is_listed(patterns: &[String], tool: Name) -> bool {
        patterns
            .iter()
            .any(|pattern| glob(pattern, &tool) || glob(pattern, split_tool(&tool).1))
    }

    pub fn definition(&self, tool: Name) -> Option<&'a Tool> {
        let tools = self.task.tools();
        tools
            .iter()
            .find(|known| known.name == tool)
            .or_else(|| tools.iter().find(|known| self.same_tool(known.name, tool)))
    }

    /// Whether a call writes, or tried to: as the study lists its tool, else as its arguments show, else as its tool does.
    pub fn writes(&self, call: &Call) -> bool {
        let rules = &self.settings.tools;
        let is_listed =
            Self::is_listed(&rules.write, call.tool) || Self::is_listed(&rules.read, call.tool);
        let shown = if is_listed {
            None
        } else {
            crate::programs::effect_of_arguments(call)
        };
        shown.unwrap_or_else(|| self.effect(call.tool)) == Effect::Write
    }

    /// Whether a tool reads or writes, according to the study, else the format, else the tool's hint, else its name.
    pub fn effect(&self, tool: Name) -> Effect {
        let rules = &self.settings.tools;
        if Self::is_listed(&rules.write, tool) {
            return Effect::Write;
        }
        if Self::is_listed(&rules.read, tool) {
            return Effect::Read;
        }
        for &(known, effect) in self.task.effects.iter() {
            if self.same_tool(known, tool) {
                return effect;
            }
        }
        match self
            .definition(tool)
            .and_then(|known| known.hint("readOnlyHint"))
        {
            Some(true) => Effect::Read,
            Some(false) => Effect::Write,
            None if crate::programs::is_reading_command(split_tool(tool.as_str()).1) => {
                Effect::Read
            }
            None => Effect::of_name(tool),
        }
    }
}

/// Compares server names ignoring case and punctuation, so that `Paper Search` equals `paper_search`.
fn same_server(a: &str, b: &str) -> bool {
    fn letters(server: &str) -> impl Iterator<Item = char> {
        server
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}
