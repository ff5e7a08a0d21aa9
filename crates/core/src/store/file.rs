//! One reviewer's database.
//!
//! It keeps a rollback journal, because a write-ahead log needs shared memory and so fails on the network
//! file systems of clusters.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use runjury_model::Name;
use rusqlite::{Connection, OpenFlags, Row, TransactionBehavior, params};
use tempfile::TempDir;
use ustr::UstrSet;

use super::error::Cause;
use super::{Event, Subject};

/// SQLite's application id for a labels file: "rjry" in ASCII.
const APPLICATION_ID: i64 = 0x726a_7279;
const PAYLOAD_VERSION: u32 = 1;
/// How long a write waits for another terminal's.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
const COPY_NAME: &str = "copy.db";

/// Script n takes a file from version n to n + 1. A released script never changes.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE reviewer (name TEXT NOT NULL);
    CREATE TABLE events (
        id TEXT PRIMARY KEY,
        supersedes TEXT NOT NULL,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        version INTEGER NOT NULL,
        payload TEXT NOT NULL
    );"];

/// What one reading of a file found.
#[derive(Default)]
pub(super) struct Contents {
    /// Whose labels these are. `None` for a file that has no tables yet.
    pub reviewer: Option<Name>,
    /// The id of every event in the file.
    pub ids: UstrSet,
    /// The events that the reader did not know already.
    pub events: Vec<Event>,
    /// Why some events were left out, if any were.
    pub read_error: Option<Cause>,
}

/// The file's format version, or zero if it is still empty.
fn version(connection: &Connection) -> Result<usize, Cause> {
    let query = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) \
                 FROM pragma_user_version, pragma_application_id";
    let (format, application, tables): (usize, i64, u64) =
        connection.query_row(query, [], |row| row.try_into())?;
    if application != APPLICATION_ID && tables > 0 {
        return Err(Cause::Foreign);
    }
    if format > MIGRATIONS.len() {
        return Err(Cause::Newer { format });
    }
    Ok(format)
}

fn owner(connection: &Connection) -> Result<Name, Cause> {
    let name: String = connection.query_row("SELECT name FROM reviewer", [], |row| row.get(0))?;
    Ok(runjury_model::Rater::spelling(&name))
}

pub(super) fn append(path: &Path, reviewer: Name, events: &[Event]) -> Result<(), Cause> {
    // Opened for each write, so that a write never goes to an old file that has since been replaced.
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    migrate(&transaction, reviewer)?;
    let owner = owner(&transaction)?;
    if owner != reviewer {
        return Err(Cause::OtherReviewer { owner });
    }
    for event in events {
        insert(&transaction, event)?;
    }
    Ok(transaction.commit()?)
}

/// Brings a file up to this version's format. A new file becomes the reviewer's.
fn migrate(connection: &Connection, reviewer: Name) -> Result<(), Cause> {
    let found = version(connection)?;
    if found == MIGRATIONS.len() {
        return Ok(());
    }
    for script in &MIGRATIONS[found..] {
        connection.execute_batch(script)?;
    }
    connection.pragma_update(None, "user_version", MIGRATIONS.len())?;
    if found == 0 {
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.execute("INSERT INTO reviewer VALUES (?)", [reviewer.as_str()])?;
    }
    Ok(())
}

fn insert(connection: &Connection, event: &Event) -> Result<(), Cause> {
    let kind = match event.payload.subject {
        Subject::Run { .. } => "run",
        Subject::Task { .. } => "task",
    };
    let supersedes = serde_json::to_string(&event.supersedes).map_err(Cause::Encoding)?;
    let payload = serde_json::to_string(&event.payload).map_err(Cause::Encoding)?;
    let row = params![
        event.id.as_str(),
        supersedes,
        event.time,
        kind,
        PAYLOAD_VERSION,
        payload
    ];
    connection
        .prepare_cached("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?)")?
        .execute(row)?;
    Ok(())
}

/// Reads a file that we may write, which is what it takes to roll back the journal after a crash.
pub(super) fn read_own(path: &Path, known: &UstrSet) -> Result<Contents, Cause> {
    read(path, OpenFlags::SQLITE_OPEN_READ_WRITE, known)
}

/// Reads a file that we must not write. The journal of a crash is rolled back in a copy.
pub(super) fn read_without_writing(path: &Path, known: &UstrSet) -> Result<Contents, Cause> {
    if let Ok(contents) = read(path, OpenFlags::SQLITE_OPEN_READ_ONLY, known) {
        return Ok(contents);
    }
    read_with_journal_rollback(path, known)
}

/// The second attempt at a colleague's file, after one that a journal may have stopped.
pub(super) fn read_with_journal_rollback(path: &Path, known: &UstrSet) -> Result<Contents, Cause> {
    match copy_with_journal(path)? {
        Some(scratch) => read_own(&scratch.path().join(COPY_NAME), known),
        // Either the owner has just finished with the journal, or the error has another cause and will recur.
        None => read(path, OpenFlags::SQLITE_OPEN_READ_ONLY, known),
    }
}

/// Copies the file and its journal to a temporary folder. `None` if it has no journal.
fn copy_with_journal(path: &Path) -> io::Result<Option<TempDir>> {
    // In this order, the journal covers every page that had been changed in the database.
    let database = fs::read(path)?;
    let journal = match fs::read(path.with_extension("db-journal")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        journal => journal?,
    };
    let scratch = tempfile::tempdir()?;
    let copy = scratch.path().join(COPY_NAME);
    fs::write(&copy, database)?;
    fs::write(copy.with_extension("db-journal"), journal)?;
    Ok(Some(scratch))
}

fn read(path: &Path, access: OpenFlags, known: &UstrSet) -> Result<Contents, Cause> {
    let mut connection = Connection::open_with_flags(path, access)?;
    // One lock is held throughout, so that only damage can stop the reading halfway.
    let transaction = connection.transaction()?;
    let mut contents = Contents::default();
    if version(&transaction)? > 0 {
        let reviewer = owner(&transaction)?;
        contents.reviewer = Some(reviewer);
        contents.read_error = read_events(&transaction, reviewer, known, &mut contents).err();
    }
    Ok(contents)
}

/// Adds the readable events to `contents`, even if it then returns an error.
fn read_events(
    connection: &Connection,
    reviewer: Name,
    known: &UstrSet,
    contents: &mut Contents,
) -> Result<(), Cause> {
    let mut query =
        connection.prepare("SELECT id, supersedes, time, version, payload FROM events")?;
    let mut rows = query.query([])?;
    let mut unreadable = 0;
    while let Some(row) = rows.next()? {
        let id = Name::from(row.get::<_, String>(0)?.as_str());
        if !contents.ids.insert(id) || known.contains(&id) {
            continue;
        }
        match decode(row, id, reviewer) {
            Some(event) => contents.events.push(event),
            None => unreadable += 1,
        }
    }
    if unreadable > 0 {
        return Err(Cause::UnreadableEvents { count: unreadable });
    }
    Ok(())
}

fn decode(row: &Row<'_>, id: Name, reviewer: Name) -> Option<Event> {
    if row.get(3) != Ok(PAYLOAD_VERSION) {
        return None;
    }
    let text = |column: usize| row.get_ref(column).ok()?.as_str().ok();
    Some(Event {
        id,
        reviewer,
        supersedes: serde_json::from_str(text(1)?).ok()?,
        time: text(2)?.to_owned(),
        payload: serde_json::from_str(text(4)?).ok()?,
    })
}
