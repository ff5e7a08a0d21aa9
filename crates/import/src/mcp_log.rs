//! Raw MCP traffic: JSON-RPC messages, bare or as a recorder framed them.

use std::collections::HashMap;

use anyhow::Result;
use runjury_model::Run;
use runjury_model::json::{Document, Node};

use super::messages::{self, Transcript, tool_result};
use super::{Format, Imported, Input};

pub static FORMAT: Format = Format {
    name: "mcp",
    claims: |record, _| {
        record
            .get("interactions")
            .items()
            .any(|entry| entry.at("request.jsonrpc").is_some())
    },
    claims_line: |line| line.has("jsonrpc") || (line.has("direction") && line.has("raw")),
    read,
    ..Format::BASE
};

/// The messages of a log that marks each line with its stream, as a JSON list.
pub fn prefixed_lines(text: &str) -> Option<String> {
    let bodies = text.lines().filter_map(|line| {
        line.strip_prefix("STDIN: ")
            .or(line.strip_prefix("STDOUT: "))
    });
    let messages: Vec<_> = bodies
        .filter(|body| Document::parse(*body).is_ok())
        .collect();
    (!messages.is_empty()).then(|| format!("[{}]", messages.join(",")))
}

#[derive(Default)]
struct Session {
    transcript: Transcript,
    tools: Vec<runjury_model::Tool>,
    server: String,
    /// The ids of requests other than tool calls. A server's own request ids can collide with a call's.
    other_requests: Vec<String>,
    /// Calls answered provisionally with a task id or a request for input, keyed by that id or request state.
    deferred: HashMap<String, usize>,
    /// Follow-up requests by id, each with the deferred call that its response answers.
    follow_ups: HashMap<String, usize>,
}

fn read(input: &Input<'_>, out: &mut Imported) -> Result<()> {
    let entries = input.record.get("interactions").or(input.record);
    let (mut session, mut started) = (Session::default(), HashMap::new());
    for entry in entries.one_or_many() {
        let unpacked = entry.get("raw").parsed();
        let raw = unpacked.as_ref().map_or(entry.get("raw"), Document::root);
        let scope = entry.get("session_id").text();
        let (first, time) = (session.transcript.steps.len(), entry.get("ts"));
        for message in [entry.get("request"), entry.get("response"), raw, entry] {
            if let Some(index) = message
                .one_or_many()
                .filter_map(|message| session.take(message, &scope))
                .last()
            {
                let timed = || messages::elapsed(*started.get(&index)?, time);
                session.transcript.steps[index].seconds = entry
                    .get("latency_ms")
                    .f64()
                    .map(|ms| ms / 1e3)
                    .or_else(timed);
            }
        }
        started.extend((first..session.transcript.steps.len()).map(|index| (index, time)));
    }
    let mut run = Run {
        steps: session.transcript.finish(out),
        ..Run::new(FORMAT.name, &input.origin.stem())
    };
    run.task.tools = (!session.tools.is_empty()).then_some(session.tools);
    run.task.fields.set("server", &session.server);
    out.add_run(run, input.origin, &[entries]);
    Ok(())
}

impl Session {
    /// Returns the call that the message answered, if any.
    fn take(&mut self, message: Node<'_>, scope: &str) -> Option<usize> {
        if message.get("method").is("notifications/cancelled") {
            self.transcript.next_turn();
        }
        if !message.has("jsonrpc") {
            return None;
        }
        let id = format!("{scope}/{}", message.get("id").some()?.raw());
        let result = message.get("result");
        if let Some(call) = self.continued_by(message) {
            self.follow_ups.insert(id, call);
            return None;
        }
        if message.get("method").is("tools/call") {
            let tool = message.at("params.name").text();
            let call = messages::call(&tool, message.at("params.arguments"));
            self.transcript.call(id, call);
            return None;
        }
        if message.has("method") {
            self.other_requests.push(id);
            return None;
        }
        let info = result.get("serverInfo").or(result
            .get("_meta")
            .get("io.modelcontextprotocol/serverInfo"));
        if let Some(name) = info.get("name").filled() {
            self.server = name;
        }
        for tool in messages::tool_list(result.get("tools").items()).unwrap_or_default() {
            self.tools.retain(|known| known.name != tool.name);
            self.tools.push(tool);
        }
        let is_tool_result = result.get("content").is_array() && !result.has("role");
        if let Some(at) = self.other_requests.iter().rposition(|other| *other == id)
            && !is_tool_result
        {
            self.other_requests.remove(at);
            return None;
        }
        let call = self
            .follow_ups
            .remove(&id)
            .or_else(|| self.transcript.waiting_for(&id))?;
        self.transcript.next_turn();
        self.answer(call, message)
    }

    /// The deferred call that a request polls, or repeats with the requested input.
    fn continued_by(&mut self, request: Node<'_>) -> Option<usize> {
        let (method, params) = (request.get("method"), request.get("params"));
        if method.is("tasks/result") || method.is("tasks/get") {
            return self.deferred.get(&params.get("taskId").text()).copied();
        }
        if method.is("tools/call") && params.any(&["requestState", "inputResponses"]).is_some() {
            let tool = params.get("name").text();
            let key = retry_key(params, &messages::call(&tool, params.get("arguments")));
            return self.deferred.remove(&key);
        }
        None
    }

    fn answer(&mut self, call: usize, response: Node<'_>) -> Option<usize> {
        let result = response.get("result");
        let task = result.get("task").or(result);
        let mut outcome = response;
        if task.has("taskId") {
            self.deferred.insert(task.get("taskId").text(), call);
            if task.any(&["result", "error"]).is_some() {
                outcome = task;
            }
        } else if result.get("resultType").is("input_required") {
            let key = retry_key(result, self.transcript.steps[call].call()?);
            self.deferred.insert(key, call);
        }
        let (value, failed) = match outcome.get("error").some() {
            Some(error) => (error.to_value(), true),
            None => tool_result(outcome.get("result")),
        };
        let failed = failed || task.get("status").is("failed");
        self.transcript.answer_at(Some(call), (value, failed))
    }
}

/// What ties a retry to the call that asked for input: the server's state if it gave one, and else the call itself.
fn retry_key(holder: Node<'_>, call: &runjury_model::Call) -> String {
    holder
        .get("requestState")
        .filled()
        .unwrap_or_else(|| format!("{} {}", call.tool, call.arguments))
}
