mod history;
mod intents;
mod subjects;
