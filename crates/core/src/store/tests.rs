use runjury_model::Severity;
use rusqlite::{Connection, ffi};
use ustr::UstrSet;

use super::*;
use crate::testing::Folder;

fn event(reviewer: &str, value: &str) -> Event {
    let subject = Subject::Task {
        suite: "".into(),
        id: "t".into(),
        revision: "0".into(),
    };
    let payload = Payload {
        subject,
        slot: Slot::whole("task".into()),
        answer: Answer::of(value),
        circumstances: Circumstances::default(),
    };
    Event::new(reviewer.into(), Vec::new(), payload)
}

#[test]
fn copies_merge_as_a_set() {
    let folder = Folder::with(&[]);
    let (store, events) = (
        folder.store("r1"),
        ["accept", "reject"].map(|value| event("r1", value)),
    );
    store.append(&events[..1]).unwrap();
    fs::copy(store.own_file(), store.folder.join("from-laptop.db")).unwrap();
    let mut watcher = folder.store("r2").watcher();
    assert_eq!(watcher.poll(), events[..1]);
    store.append(&events).unwrap();
    assert_eq!(watcher.poll(), events[1..]);
}

#[test]
fn two_terminals_lose_nothing() {
    let folder = Folder::with(&[]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                for _ in 0..8 {
                    folder.store("r1").append(&[event("r1", "accept")]).unwrap();
                }
            });
        }
    });
    assert_eq!(folder.store("r1").watcher().poll().len(), 24);
}

#[test]
fn a_newer_file_is_refused_untouched() {
    let folder = Folder::with(&[]);
    let store = folder.store("r1");
    store.append(&[event("r1", "accept")]).unwrap();
    Connection::open(store.own_file())
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(store.own_file()).unwrap();
    let error = store.append(&[event("r1", "reject")]).unwrap_err();
    assert!(format!("{error:#}").contains("a newer runjury wrote it"));
    assert_eq!(store.watcher().poll(), []);
    assert_eq!(fs::read(store.own_file()).unwrap(), before);
}

#[test]
fn a_damaged_file_costs_only_itself() {
    let folder = Folder::with(&[
        ("labels/junk.db", "not a database, though long enough"),
        ("labels/new.db", ""),
    ]);
    let (mine, theirs) = (folder.store("r1"), folder.store("r2"));
    mine.append(&[event("r1", "accept")]).unwrap();
    theirs.append(&[event("r2", "accept")]).unwrap();
    fs::write(
        theirs.own_file(),
        &fs::read(theirs.own_file()).unwrap()[..6000],
    )
    .unwrap();
    let mut watcher = mine.watcher();
    assert_eq!(watcher.poll().len(), 1);
    let severities: Vec<_> = watcher
        .problems()
        .iter()
        .map(|problem| problem.severity)
        .collect();
    assert_eq!(
        severities,
        [Severity::Skipped, Severity::Warning, Severity::Skipped]
    );
}

#[test]
fn nobody_writes_to_another_reviewers_file() {
    let folder = Folder::with(&[]);
    folder.store("r1").append(&[event("r1", "accept")]).unwrap();
    fs::rename(folder.store("r1").own_file(), folder.store("r2").own_file()).unwrap();
    let error = folder
        .store("r2")
        .append(&[event("r2", "reject")])
        .unwrap_err();
    assert!(format!("{error:#}").contains("it holds the labels of r1"));
    assert_eq!(
        folder.store("../x").own_file(),
        folder.path().join("labels/%2E.%2Fx.db")
    );
}

fn events<const N: usize>() -> [Event; N] {
    std::array::from_fn(|_| event("r1", "accept"))
}

fn kept(saved: usize, restored: usize) -> Written {
    Written { saved, restored }
}

/// Makes a file look long settled, as `cp -p` does.
fn backdate(path: &Path) {
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}

#[test]
fn a_keeper_with_nothing_to_write_creates_nothing() {
    let folder = Folder::with(&[]);
    let mut writer = StoreWriter::new(folder.store("r1"));
    assert_eq!(writer.keep(Vec::new()).unwrap(), kept(0, 0));
    assert_eq!(writer.finish(), []);
    assert!(!folder.store("r1").folder.exists());
}

#[test]
fn a_deleted_folder_gets_back_every_event_that_the_own_file_held() {
    let folder = Folder::with(&[]);
    let store = folder.store("r1");
    let all @ [earlier, mine, other_terminals, later] = &events();
    store.append(std::slice::from_ref(earlier)).unwrap();
    folder.store("r2").append(&[event("r2", "accept")]).unwrap();
    let mut writer = StoreWriter::new(store.clone());
    assert_eq!(writer.keep(vec![mine.clone()]).unwrap(), kept(1, 0));
    store.append(std::slice::from_ref(other_terminals)).unwrap();
    assert_eq!(writer.keep(Vec::new()).unwrap(), kept(0, 0));

    fs::remove_dir_all(&store.folder).unwrap();
    assert_eq!(writer.keep(vec![later.clone()]).unwrap(), kept(1, 3));
    assert_eq!(store.watcher().poll(), all);
    fs::remove_file(store.own_file()).unwrap();
    assert_eq!(writer.finish(), []);
    assert_eq!(store.watcher().poll(), all);
}

#[test]
fn an_older_copy_written_over_the_file_is_noticed() {
    let folder = Folder::with(&[]);
    let store = folder.store("r1");
    let all: [Event; 3] = events();
    let mut writer = StoreWriter::new(store.clone());
    writer.keep(all[..1].to_vec()).unwrap();
    let older = fs::read(store.own_file()).unwrap();
    writer.keep(all[1..].to_vec()).unwrap();
    backdate(&store.own_file());
    assert_eq!(writer.keep(Vec::new()).unwrap(), kept(0, 0));

    for copy in [&older[..], &older, &[]] {
        fs::write(store.own_file(), copy).unwrap();
        let lost = if copy.is_empty() { 3 } else { 2 };
        assert_eq!(writer.keep(Vec::new()).unwrap(), kept(0, lost));
        assert_eq!(store.watcher().poll(), all);
    }
}

#[test]
fn what_cannot_be_written_waits_for_the_next_call() {
    let folder = Folder::with(&[]);
    let store = folder.store("r1");
    let all: [Event; 2] = events();
    let mut writer = StoreWriter::new(store.clone());
    writer.keep(all[..1].to_vec()).unwrap();
    fs::write(store.own_file(), "not a database, though long enough").unwrap();
    let error = writer.keep(all[1..].to_vec()).unwrap_err().to_string();
    assert!(error.contains("r1.db: the file is damaged"), "{error}");

    fs::remove_file(store.own_file()).unwrap();
    assert_eq!(writer.keep(Vec::new()).unwrap(), kept(1, 1));
    assert_eq!(store.watcher().poll(), all);
}

#[test]
fn a_colleagues_file_put_in_place_of_mine_is_neither_adopted_nor_written() {
    let folder = Folder::with(&[]);
    let (mine, theirs) = (folder.store("r1"), folder.store("r2"));
    let all: [Event; 2] = events();
    let mut writer = StoreWriter::new(mine.clone());
    writer.keep(all.to_vec()).unwrap();
    theirs.append(&[event("r2", "reject")]).unwrap();
    fs::rename(theirs.own_file(), mine.own_file()).unwrap();
    let error = writer.keep(Vec::new()).unwrap_err().to_string();
    assert!(error.contains("it holds the labels of r2"), "{error}");
    assert_eq!(writer.finish(), all);
    assert_eq!(mine.watcher().poll().len(), 1);
}

#[test]
fn an_event_from_a_newer_version_does_not_stop_the_saving() {
    let folder = Folder::with(&[]);
    let store = folder.store("r1");
    store.append(&events::<1>()).unwrap();
    let file = Connection::open(store.own_file()).unwrap();
    file.execute("UPDATE events SET version = 2", []).unwrap();
    let new: [Event; 1] = events();
    assert_eq!(
        StoreWriter::new(store.clone()).keep(new.to_vec()).unwrap(),
        kept(1, 0)
    );
    let mut watcher = store.watcher();
    assert_eq!(watcher.poll(), new);
    assert!(watcher.problems()[0].message.contains("1 of its events"));
}

/// A rescue whose first parent cannot be used.
fn rescue(folder: &Folder, store: &Store) -> Rescue {
    let parents = vec![
        folder.write("blocked", "").join("data"),
        folder.path().join("tmp"),
    ];
    Rescue::new(store.clone(), parents)
}

/// The one thing that a start has to say.
fn only_warning(rescue: &Rescue) -> String {
    let problems = rescue.recover();
    assert_eq!(problems.len(), 1, "{problems:?}");
    assert_eq!(problems[0].severity, Severity::Warning);
    problems[0].to_string()
}

#[test]
fn rescued_labels_are_merged_once_the_folder_works_again() {
    let folder = Folder::with(&[("labels", "a file in the way")]);
    let store = folder.store("r1");
    let rescue = rescue(&folder, &store);
    let all: [Event; 2] = events();
    let file = rescue.save(&all).unwrap();
    let expected = format!("tmp/runjury-unsaved-{}/r1.db", std::process::id());
    assert_eq!(file, folder.path().join(expected));
    assert!(only_warning(&rescue).contains("still kept here"));

    fs::remove_file(&store.folder).unwrap();
    assert!(only_warning(&rescue).contains("are now saved in"));
    assert_eq!(store.watcher().poll(), all);
    assert!(!file.parent().unwrap().exists());
    assert_eq!(rescue.recover(), []);
}

#[test]
fn a_rescue_goes_only_to_its_own_reviewer_and_folder() {
    let folder = Folder::with(&[("labels/keep", ""), ("other/keep", "")]);
    let store_at = |path: &str| Store {
        folder: folder.path().join(path),
        reviewer: "r1".into(),
    };
    let all: [Event; 2] = events();
    rescue(&folder, &store_at("labels"))
        .save(&all[..1])
        .unwrap();
    rescue(&folder, &store_at("other")).save(&all[1..]).unwrap();
    assert_eq!(rescue(&folder, &folder.store("r2")).recover(), []);

    only_warning(&rescue(&folder, &store_at("other/../labels")));
    assert_eq!(store_at("labels").watcher().poll(), all[..1]);
    fs::remove_dir_all(folder.path().join("other")).unwrap();
    assert!(only_warning(&rescue(&folder, &store_at("labels"))).contains("which is gone"));
    assert_eq!(store_at("labels").watcher().poll(), all[..1]);
    only_warning(&rescue(&folder, &store_at("other")));
    assert_eq!(store_at("other").watcher().poll(), all[1..]);
}

#[test]
fn a_rescue_without_a_destination_is_pointed_out_until_it_is_copied_in() {
    let folder = Folder::with(&[("labels/keep", "")]);
    let store = folder.store("r1");
    let old = Store {
        folder: folder.path().join("tmp/runjury-unsaved-7"),
        ..store.clone()
    };
    old.append(&events::<1>()).unwrap();
    let rescue = rescue(&folder, &store);
    let warning = only_warning(&rescue);
    assert!(warning.contains("runjury-unsaved-7/r1.db") && warning.contains("move the file into"));
    assert_eq!(store.watcher().poll(), []);

    fs::copy(old.own_file(), store.folder.join("rescued.db")).unwrap();
    assert_eq!(rescue.recover(), []);
}

#[test]
fn a_colleagues_journal_is_no_problem_whether_it_stays_or_goes() {
    let folder = Folder::with(&[]);
    let theirs = folder.store("r1");
    let all: [Event; 2] = events();
    theirs.append(&all).unwrap();
    // A copy taken in the middle of a write is what a crash leaves.
    let writer = Connection::open(theirs.own_file()).unwrap();
    writer.execute_batch("BEGIN; DELETE FROM events").unwrap();
    writer.cache_flush().unwrap();
    let crashed = Folder::with(&[]);
    for name in ["labels/r1.db", "labels/r1.db-journal"] {
        crashed.write(name, fs::read(folder.path().join(name)).unwrap());
    }
    let mut watcher = crashed.store("r2").watcher();
    assert_eq!(watcher.poll(), all);
    assert_eq!(watcher.problems(), []);
    assert!(crashed.path().join("labels/r1.db-journal").exists());

    drop(writer);
    let second_attempt = file::read_with_journal_rollback(&theirs.own_file(), &UstrSet::default());
    assert_eq!(second_attempt.unwrap().events, all);
}

#[test]
fn a_file_system_without_locks_is_named_with_the_way_out() {
    for code in [
        ffi::SQLITE_IOERR_LOCK,
        ffi::SQLITE_IOERR_RDLOCK,
        ffi::SQLITE_BUSY,
    ] {
        let error = rusqlite::Error::SqliteFailure(ffi::Error::new(code), None);
        let message = Cause::from(error).to_string();
        assert!(
            message.contains("no file locks") && message.contains("--labels"),
            "{message}"
        );
    }
}

#[test]
fn a_folder_that_cannot_be_listed_is_reported_unless_it_does_not_exist_yet() {
    let folder = Folder::with(&[]);
    let mut watcher = folder.store("r1").watcher();
    watcher.poll();
    assert_eq!(watcher.problems(), []);
    folder.write("labels", "a file in the way");
    watcher.poll();
    assert_eq!(watcher.problems()[0].severity, Severity::Skipped);
    assert!(watcher.problems()[0].message.contains("--labels"));
}
