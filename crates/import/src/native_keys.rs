//! The keys of a native record, which are also the fields that a mapping fills.

pub(super) const RUN_KEYS: [&str; 25] = [
    "state_before",
    "state_after",
    "runjury",
    "suite",
    "task",
    "model",
    "variant",
    "trial",
    "reference",
    "steps",
    "messages",
    "answer",
    "outcome",
    "ratings",
    "tokens",
    "turns",
    "cost",
    "duration",
    "started",
    "fingerprint",
    "seal",
    "run_fields",
    "notices",
    "verifier_output",
    "tool_rates",
];

/// The fields that a mapping can fill.
pub(super) fn mappable_fields() -> impl Iterator<Item = &'static str> {
    let is_bookkeeping = |key: &&str| ["runjury", "fingerprint", "seal"].contains(key);
    RUN_KEYS
        .into_iter()
        .chain(TASK_KEYS)
        .filter(move |key| !is_bookkeeping(key))
}

pub(crate) const TASK_KEYS: [&str; 11] = [
    "instruction",
    "precise_instruction",
    "context",
    "plan",
    "plan_text",
    "expected_answer",
    "checkpoints",
    "tools",
    "effects",
    "fields",
    "source_fields",
];
