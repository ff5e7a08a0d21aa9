//! Puts one case to the model, part by part and pass by pass.

use runjury_model::{text, verdict};

use super::case::Case;
use super::client::{Client, ErrorScope, Failure, Tokens};
use super::prompt::Part;
use super::reply;
use super::rubric::{JudgeQuestion, Judgement, Rubric};

/// How often a reply is asked for before it counts as unreadable.
const REPLY_TRIES: usize = 3;
const REMINDER: &str =
    "\n\nAn earlier reply could not be read. Keep it short, and in the form asked for.";
/// How much of an unreadable reply is kept as the note.
const KEPT_REPLY_COLUMNS: usize = 2000;

/// The answer to one question, combined over all passes.
pub(super) struct CombinedAnswer {
    pub ask: JudgeQuestion,
    pub judgement: Judgement,
    pub unreadable_passes: usize,
}

pub(super) struct JudgeRequest<'a> {
    client: &'a Client,
    rubric: &'a Rubric,
    pub spent: Tokens,
    last_unreadable: String,
}

impl<'a> JudgeRequest<'a> {
    pub fn new(client: &'a Client, rubric: &'a Rubric) -> Self {
        Self {
            client,
            rubric,
            spent: Tokens::default(),
            last_unreadable: String::new(),
        }
    }

    pub fn send(&mut self, case: &Case) -> Result<Vec<CombinedAnswer>, Failure> {
        let parts = self
            .rubric
            .parts(case)
            .map_err(|error| Failure::new(ErrorScope::Item, error))?;
        let questions = Vec::from_iter(parts.iter().flat_map(|part| &part.questions));
        let mut answers = vec![Vec::new(); questions.len()];
        for pass in 0..self.rubric.passes {
            for (own, judgement) in answers.iter_mut().zip(self.one_pass(case, &parts, pass)?) {
                own.push(judgement);
            }
        }
        let unreadable = || Judgement {
            value: verdict::UNREADABLE.into(),
            reason: text::fit(&self.last_unreadable, KEPT_REPLY_COLUMNS),
            cites: Vec::new(),
        };
        let answer = |(ask, passes): (&JudgeQuestion, Vec<Judgement>)| CombinedAnswer {
            ask: ask.clone(),
            judgement: ask.combine(&passes).unwrap_or_else(unreadable),
            unreadable_passes: self.rubric.passes - passes.len(),
        };
        Ok(questions.into_iter().zip(answers).map(answer).collect())
    }

    /// One pass's answers in order, as far as its replies could be read.
    fn one_pass(
        &mut self,
        case: &Case,
        parts: &[Part],
        pass: usize,
    ) -> Result<Vec<Judgement>, Failure> {
        let mut judgements = Vec::new();
        let mut notes = String::new();
        for part in parts {
            let prompt = self
                .rubric
                .prompt(case, part, &notes, pass)
                .map_err(|error| Failure::new(ErrorScope::Job, format!("{error:#}")))?;
            let Some((said, answers)) = self.ask(&prompt, part)? else {
                break;
            };
            notes += &self.rubric.note(part, reply::conclusion(&said));
            judgements.extend(answers);
        }
        Ok(judgements)
    }

    /// The first reply that can be read, and its answers.
    fn ask(
        &mut self,
        prompt: &str,
        part: &Part,
    ) -> Result<Option<(String, Vec<Judgement>)>, Failure> {
        for attempt in 0..REPLY_TRIES {
            let reminder = if attempt > 0 { REMINDER } else { "" };
            let said = self
                .client
                .complete(&format!("{prompt}{reminder}"), part.schema())?;
            self.spent.add(said.tokens);
            let answers = match part.questions[..] {
                // Notes that were cut off still serve.
                [] => (!reply::conclusion(&said.text).trim().is_empty()).then(Vec::new),
                _ if said.is_truncated => None,
                _ => reply::read(&said.text, &part.questions),
            };
            match answers {
                Some(answers) => return Ok(Some((said.text, answers))),
                None => self.last_unreadable = said.text,
            }
        }
        Ok(None)
    }
}
