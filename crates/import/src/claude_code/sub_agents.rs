//! Puts each sub-agent's steps under the call that started it. Versions differ in where they write them:
//! among the parent's lines, inside progress records, or in files of their own.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use runjury_model::json::Node;

use super::Usage;
use super::conversation::{Conversation, lines};
use crate::Origin;
use crate::messages::{Transcript, content_text};
use crate::origin::file_name;

pub(super) fn session(log: Node<'_>, origin: &Origin<'_>, usage: &mut Usage) -> Result<Transcript> {
    let all = lines(log);
    let (side, main): (Vec<Node<'_>>, Vec<Node<'_>>) = all
        .iter()
        .partition(|line| line.get("isSidechain").is_true());
    let Some(first) = main.iter().find(|line| line.get("message").is_object()) else {
        return Ok(Conversation::of(&all, usage).transcript);
    };
    let mut family = SubAgents::of(Conversation::of(&main, usage), usage);
    let last_started = family
        .prompts
        .last()
        .or(family.parent.agents.last())
        .map(|(call, _)| *call);
    if !side.is_empty() && last_started.is_none() {
        return Ok(Conversation::of(&all, usage).transcript);
    }
    for chain in chains(&side) {
        let call = family.find_spawning_call(&chain).or(last_started);
        family.adopt(call, &chain);
    }
    let folder = format!("{}/subagents", first.get("sessionId").text());
    family.adopt_files(&folder, origin)?;
    family.adopt_workflows(&format!("{folder}/workflows"), origin)?;
    family.adopt_progress(&main);
    Ok(family.parent.transcript)
}

/// The main conversation while its sub-agents are added.
struct SubAgents<'a> {
    parent: Conversation,
    usage: &'a mut Usage,
    /// The calls whose sub-agent has not been found, with the prompt that each gave.
    prompts: Vec<(usize, String)>,
    with_children: HashSet<usize>,
}

impl<'a> SubAgents<'a> {
    fn of(parent: Conversation, usage: &'a mut Usage) -> Self {
        let mut prompts = Vec::new();
        for (at, step) in parent.transcript.steps.iter().enumerate() {
            if let Some(call) = step.call()
                && (call.tool == "Task" || call.tool == "Agent")
                && let Some(prompt) = call.arguments.get("prompt")
            {
                prompts.push((at, prompt.text().into_owned()));
            }
        }
        Self {
            parent,
            usage,
            prompts,
            with_children: HashSet::new(),
        }
    }

    /// Finds the call that started a sub-agent by its prompt, for when there is no id, as after an interruption.
    fn find_spawning_call(&mut self, lines: &[Node<'_>]) -> Option<usize> {
        let content = |line: &Node<'_>| line.at("message.content").some().map(content_text);
        let prompt = lines.iter().find_map(content)?;
        let at = self
            .prompts
            .iter()
            .position(|(_, given)| *given == prompt)?;
        Some(self.prompts.remove(at).0)
    }

    fn adopt(&mut self, call: Option<usize>, lines: &[Node<'_>]) {
        self.with_children.extend(call);
        let child = Conversation::of(lines, self.usage).transcript;
        self.parent.transcript.adopt(call, child);
    }

    fn adopt_files(&mut self, folder: &str, origin: &Origin<'_>) -> Result<()> {
        let beside = self
            .parent
            .agents
            .iter()
            .filter_map(|(_, name)| origin.referenced(&format!("{name}.jsonl")));
        let paths = Vec::from_iter(origin.list(folder)?.into_iter().chain(beside));
        for path in paths.iter().filter(|path| is_log(path)) {
            let Some(log) = origin.log(path)? else {
                continue;
            };
            let lines = lines(log.root());
            let named = self
                .parent
                .agents
                .iter()
                .find(|(_, agent)| file_name(path).starts_with(&format!("{agent}.")));
            if let Some(call) = named
                .map(|(call, _)| *call)
                .or_else(|| self.find_spawning_call(&lines))
            {
                origin.absorb(path);
                origin.depend_on(&path.with_extension("meta.json"), true);
                self.adopt(Some(call), &lines);
            }
        }
        Ok(())
    }

    /// Each workflow has a folder, whose name is in the result of the call that started it.
    fn adopt_workflows(&mut self, folder: &str, origin: &Origin<'_>) -> Result<()> {
        for workflow in origin.list(folder)? {
            let name = file_name(&workflow);
            let steps = self.parent.transcript.steps.iter().enumerate();
            let calls = steps.filter_map(|(at, step)| {
                Some((at, step.call().filter(|call| call.tool == "Workflow")?))
            });
            let Some((call, _)) = calls.max_by_key(|(_, call)| call.result_text().contains(&*name))
            else {
                continue;
            };
            origin.depend_on(&workflow, true);
            for path in origin.list(&format!("{folder}/{name}"))? {
                if is_log(&path)
                    && file_name(&path).starts_with("agent-")
                    && let Some(log) = origin.log(&path)?
                {
                    self.adopt(Some(call), &lines(log.root()));
                }
            }
        }
        Ok(())
    }

    /// Progress records repeat a sub-agent's file, so they count only where that is missing.
    fn adopt_progress(&mut self, lines: &[Node<'_>]) {
        let mut by_call: BTreeMap<usize, Vec<Node<'_>>> = BTreeMap::new();
        let mut seen = HashSet::new();
        for line in lines.iter().filter(|line| line.get("type").is("progress")) {
            let inner = line.at("data.message");
            if let Some(&call) = self.parent.calls.get(&line.get("parentToolUseID").text())
                && inner.get("message").is_object()
                && !self.with_children.contains(&call)
                && seen.insert((call, inner.get("uuid").raw(), inner.get("message").raw()))
            {
                by_call.entry(call).or_default().push(inner);
            }
        }
        for (call, lines) in by_call {
            self.adopt(Some(call), &lines);
        }
    }
}

fn is_log(path: &Path) -> bool {
    file_name(path).contains(".jsonl")
}

/// Separates the interleaved lines of sub-agents that ran at the same time.
fn chains<'a>(lines: &[Node<'a>]) -> Vec<Vec<Node<'a>>> {
    let mut chains: Vec<Vec<_>> = Vec::new();
    let mut chain_of = HashMap::new();
    for &line in lines {
        let parent = line.get("parentUuid");
        if !parent.is_some() || chains.is_empty() {
            chains.push(Vec::new());
        }
        let known = parent.some().and_then(|id| chain_of.get(id.raw()).copied());
        let chain = known.unwrap_or(chains.len() - 1);
        chain_of.insert(line.get("uuid").raw(), chain);
        chains[chain].push(line);
    }
    chains
}
