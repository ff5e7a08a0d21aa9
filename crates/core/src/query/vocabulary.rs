//! The fields that a filter, sort or grouping can name, and the values that each can have.

use anyhow::{Result, anyhow, bail, ensure};
use runjury_import::native;
use runjury_model::filter::{boolean, number};
use runjury_model::{Name, QuestionId, Scale, text, verdict};

use super::fields::{COLUMNS, CONFIDENCES, Column, Field, Kind};
use crate::labels::{Dataset, ItemKind};

/// The value of `failure` where a rater said that no mode applies.
pub(super) const NO_MODE: &str = "none";

/// The fields that a user may name in a filter, a sort or a grouping. Case is ignored.
pub struct Vocabulary<'a> {
    data: &'a Dataset,

    fields: Vec<Field>,
    names_raters: bool,
}

impl<'a> Vocabulary<'a> {
    /// The fields for filtering and sorting runs or tasks.
    pub fn of(data: &'a Dataset, kind: ItemKind) -> Self {
        let columns = COLUMNS.iter().filter(|column| column.is_of(kind));
        let own = study_fields(data, kind);
        Self {
            data,
            fields: combined(columns, own),
            names_raters: kind == ItemKind::Run,
        }
    }

    /// The fields for breaking figures down and stratifying samples.
    pub fn of_groupings(data: &'a Dataset) -> Self {
        let columns = COLUMNS.iter().filter(|column| column.groups);
        let own = study_fields(data, ItemKind::Run);
        Self {
            data,
            fields: combined(columns, own),
            names_raters: true,
        }
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name()).collect()
    }

    pub fn get(&self, name: &str) -> Option<Field> {
        if self.names_raters
            && let Some(pattern) = name.strip_prefix('@')
        {
            return Some(Field::Rater(pattern.into()));
        }
        let wanted = name.to_lowercase();
        let named = |wanted: &str| {
            self.fields
                .iter()
                .copied()
                .find(|field| field.name().to_lowercase() == wanted)
        };
        named(&wanted).or_else(|| named(&wanted.replace("labeled", "labelled")))
    }

    /// As [`Self::get`], but an unknown name is an error that suggests alternatives.
    pub fn find(&self, name: &str) -> Result<Field> {
        if let Some(field) = self.get(name) {
            return Ok(field);
        }
        let names = self.names();
        match text::closest(name, names.iter().map(String::as_str)) {
            Some(meant) => bail!("there is no field {name:?}; did you mean {meant}?"),
            None => bail!(
                "there is no field {name:?}; choose from {}",
                names.join(", ")
            ),
        }
    }

    /// Normalises a typed value into a pattern for this field. A value that the field can never have
    /// is an error, not an empty result.
    pub(super) fn spelling(&self, field: Field, typed: &str) -> Result<String> {
        if matches!(field, Field::Rater(name) if name.eq_ignore_ascii_case("jury"))
            && !self.data.knows_rater("jury".into())
        {
            self.data.juries().ensure_any()?;
        }
        match field.kind() {
            Kind::Text => Ok(format!("*{typed}*")),
            Kind::Name => Ok(typed.into()),
            _ if typed.contains('*') => Ok(typed.into()),
            Kind::Number => Ok(number(typed)?.to_string()),
            Kind::Boolean => boolean(typed),
            Kind::Answer(question) => self.answer(question, typed),
            Kind::Confidence => {
                self.data
                    .juries()
                    .leading()
                    .map_err(|shortfall| anyhow!("there is no jury: {shortfall}"))?;
                one_of(&CONFIDENCES.map(Name::from), typed)
            }
            Kind::OneOf(choices) => one_of(&choices(self.data), typed),
            Kind::Mode => {
                let mode = one_of(&self.modes(), typed)?.to_lowercase();
                Ok(self.data.codebook().current_mode(mode.into()).to_string())
            }
        }
    }

    fn answer(&self, question: QuestionId, typed: &str) -> Result<String> {
        let value = match self.data.codebook().question(question) {
            Some(known) => known.scale.read(typed).map_err(|why| anyhow!(why))?,
            None => Scale::categories(&[verdict::NO, verdict::YES])
                .read(typed)
                .unwrap_or_else(|_| Scale::spelling(typed)),
        };
        Ok(value.to_string())
    }

    /// The codebook's failure modes, and any others that labels or files still name.
    fn modes(&self) -> Vec<Name> {
        let data = self.data;
        let labels = data.labelled_items().flat_map(|item| data.labels(item));
        let labelled = labels.filter_map(|label| label.question().mode());

        let mut modes = Vec::from_iter(data.codebook().failure_modes.iter().map(|mode| mode.id));
        for mode in labelled.chain(data.catalog.names_in_use().modes.iter().copied()) {
            if !modes.contains(&mode) {
                modes.push(mode);
            }
        }
        modes.push(NO_MODE.into());
        modes
    }
}

fn one_of(choices: &[Name], typed: &str) -> Result<String> {
    let choices: Vec<&str> = choices.iter().map(Name::as_str).collect();
    ensure!(
        choices
            .iter()
            .any(|choice| choice.eq_ignore_ascii_case(typed)),
        "{typed:?} is not one of {}",
        choices.join(", ")
    );
    Ok(typed.into())
}

/// The built-in fields, and then the study's own that have other names.
fn combined(columns: impl Iterator<Item = &'static Column>, own: Vec<Field>) -> Vec<Field> {
    let mut fields = Vec::from_iter(columns.map(Field::Column));
    for field in own {
        if !fields
            .iter()
            .any(|known| known.name().eq_ignore_ascii_case(&field.name()))
        {
            fields.push(field);
        }
    }
    fields
}

/// The study's questions, the free fields that any run or task has, and judges' own questions.
fn study_fields(data: &Dataset, kind: ItemKind) -> Vec<Field> {
    let catalog = &data.catalog;
    let mut free = match kind {
        ItemKind::Run => catalog.names_in_use().fields.clone(),
        ItemKind::Task => Default::default(),
    };
    let judged = catalog
        .names_in_use()
        .judged_questions
        .iter()
        .copied()
        .filter(|&id| kind == ItemKind::Run && catalog.settings.codebook.question(id).is_none());
    for task in catalog.tasks.iter() {
        free.extend(task.fields.iter().map(|(name, _)| name));
    }
    free.remove(&native::VERDICT.into());
    let mut free = Vec::from_iter(free);
    free.sort_unstable();

    let questions = data.codebook().questions.iter();
    questions
        .filter(|question| question.about == kind.into())
        .map(|question| Field::Question(question.id))
        .chain(free.into_iter().map(Field::Free))
        .chain(judged.map(Field::Question))
        .collect()
}
