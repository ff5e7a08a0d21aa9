//! The lines of one rollout. Its events repeat its items, so the steps come from the items alone.

use runjury_model::json::Node;

#[derive(Clone, Copy)]
pub(super) struct Rollout<'a>(pub Node<'a>);

/// The conversation's item on a line. The earliest rollouts have no envelope around it.
pub(super) fn item_of(line: Node<'_>) -> Option<Node<'_>> {
    let is_item =
        line.get("type").is("response_item") || (line.has("type") && !line.has("payload"));
    is_item.then(|| line.get("payload").or(line))
}

/// The thread's total of tokens so far, if a line states it.
pub(super) fn tokens_on(line: Node<'_>) -> Option<u64> {
    let payload = line.get("payload");
    payload
        .at("info.total_token_usage")
        .or(payload.get("thread_token_usage"))
        .get("total_tokens")
        .u64()
}

impl<'a> Rollout<'a> {
    pub fn payloads(self, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.0
            .items_where("type", kind)
            .map(|line| line.get("payload"))
    }

    pub fn events(self, kind: &'static str) -> impl Iterator<Item = Node<'a>> {
        self.payloads("event_msg")
            .filter(move |event| event.get("type").is(kind))
    }

    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        self.0.items().filter_map(item_of)
    }

    pub fn meta(self) -> Node<'a> {
        self.payloads("session_meta").next().unwrap_or_default()
    }

    /// How many lines at the start replay the thread that this one was forked from.
    pub fn lines_replayed_from(self, parent: Rollout<'_>) -> usize {
        let mut inherited = parent.items();
        let mut replayed = 0;
        for (at, line) in self.0.items().enumerate() {
            let Some(item) = item_of(line) else {
                // The count of tokens that follows the last replayed item is the parent's too.
                if replayed > 0 && tokens_on(line).is_some() {
                    replayed = at + 1;
                }
                continue;
            };
            // A fork may leave out some of its parent's items.
            if !inherited.any(|other| other.raw() == item.raw()) {
                break;
            }
            replayed = at + 1;
        }
        replayed
    }

    /// The thread that a call started, by the events that newer versions write.
    pub fn thread_started_by(self, call: &str) -> Option<String> {
        let of_call = |event: &Node<'_>| event.any(&["event_id", "call_id"]).is(call);
        let started = self
            .events("sub_agent_activity")
            .filter(|event| event.get("kind").is("started"));
        let event = started
            .chain(self.events("collab_agent_spawn_end"))
            .find(of_call)?;
        event.any(&["agent_thread_id", "new_thread_id"]).filled()
    }
}
