//! Names the dialect that a conversation is written in. Reading does not depend on it.

use runjury_model::json::Node;

use super::is_message;
use super::item::is_item;
use super::message::enveloped;

/// A message format, in order of precedence: a later one's signs also occur in earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Responses,
    LangChain,
    Anthropic,
    Bedrock,
    Vercel,
    Pydantic,
    Gemini,
    GenAi,
    ShareGpt,
    Chat,
}

impl Dialect {
    pub const NAMES: [&'static str; 10] = [
        "openai-responses",
        "langchain",
        "anthropic",
        "bedrock",
        "vercel-ai",
        "pydantic-ai",
        "gemini",
        "genai",
        "sharegpt",
        "openai-chat",
    ];

    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The dialect of an entry, or `None` if it does not look like part of a conversation.
    pub fn of(entry: Node<'_>) -> Option<Self> {
        let entry = if entry.has("role") {
            entry
        } else {
            enveloped(entry).unwrap_or(entry)
        };
        if is_item(entry) {
            return Some(Self::Responses);
        }
        if !is_message(entry) {
            return None;
        }
        if !entry.has("role") {
            return Some(Self::of_roleless(entry));
        }
        if entry.has("stop_reason") {
            return Some(Self::Anthropic);
        }
        let blocks = entry.get("content").items().filter_map(Self::of_block);
        let parts = entry.get("parts").items().map(Self::of_part);
        Some(blocks.chain(parts).min().unwrap_or(Self::Chat))
    }

    fn of_roleless(message: Node<'_>) -> Self {
        if message.has("from") {
            Self::ShareGpt
        } else if message.get("parts").first().has("part_kind") {
            Self::Pydantic
        } else if message.has("parts")
            || message.get("content").has("parts")
            || message.get("type").is("gemini")
        {
            Self::Gemini
        } else {
            Self::LangChain
        }
    }

    fn of_block(block: Node<'_>) -> Option<Self> {
        let kind = block.get("type").str().unwrap_or_default();
        if kind.ends_with("tool_use") || kind.ends_with("tool_result") {
            Some(Self::Anthropic)
        } else if block.has("toolUse") || block.has("toolResult") {
            Some(Self::Bedrock)
        } else if kind.starts_with("tool-") {
            Some(Self::Vercel)
        } else {
            None
        }
    }

    fn of_part(part: Node<'_>) -> Self {
        match part.get("type").str() {
            None => Self::Gemini,
            Some(kind) if kind.contains('-') || part.has("text") => Self::Vercel,
            Some(_) => Self::GenAi,
        }
    }
}
