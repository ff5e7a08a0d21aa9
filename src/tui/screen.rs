//! What a screen is, and how it answers a key.

use anyhow::Result;
use ratatui::layout::{Position, Rect};
use runjury_core::{
    Change, Dispute, IndexChanges, Intent, Item, ItemKind, ModeChoice, Move, Place, RunIndex,
    Session,
};
use runjury_model::{LabelMethod, RaterId, TaskKey};

use super::action::{Action, Tab};
use super::job::Waker;
use super::keymap::Keymap;
use super::overlay::Overlay;
use super::routes::Routed;
use super::screens::{Pin, Preferences};
use super::widgets::{Canvas, Click};

/// A screen owns its state, its keys' effects, its drawing and its hints.
pub trait Screen {
    /// Called each time that the screen comes into view.
    fn enter(&mut self, _cx: &mut Context) -> Result<()> {
        Ok(())
    }

    /// Catches up with the session and with its background work. Called before every key and frame.
    fn update(&mut self, cx: &mut Context) -> Result<Reply>;

    fn readiness(&self) -> Readiness;

    /// What to say while it is working.
    fn progress(&self, _cx: &Context) -> String {
        "Working…".into()
    }

    /// Translates or drops every run index that it holds, in view or not.
    fn follow(&mut self, moves: &IndexChanges) -> AfterReload;

    fn act(&mut self, action: Action, cx: &mut Context) -> Result<Reply>;

    /// Takes what was chosen or typed in an overlay that it asked for.
    fn set(&mut self, setting: Setting, cx: &mut Context) -> Result<Reply>;

    /// Gives the keys to the pane under the mouse.
    fn point_at(&mut self, _point: Position) {}

    fn click(&mut self, point: Position) -> Click;

    /// Settles everything that depends on the window's size, so that drawing only reads.
    fn lay_out(&mut self, body: Rect, cx: &Context);

    fn draw(&self, canvas: &mut Canvas<'_>, body: Rect, cx: &Context);

    /// The keys that matter here, the most useful first.
    fn hints(&self, cx: &Context) -> Vec<Hint>;

    /// What stands beside the tabs, within so many columns.
    fn title(&self, _room: usize, _cx: &Context) -> String {
        String::new()
    }

    /// The run or task that is open, if the screen is about one.
    fn item(&self) -> Option<Item> {
        None
    }

    /// What a copy takes.
    fn focused_text(&self, cx: &Context) -> String;
}

/// An action with a word for the footer.
pub type Hint = (Action, &'static str);

/// What screens work with.
pub struct Context {
    pub session: Session,
    pub keymap: Keymap,
    /// The tab in view, whose keys are in force.
    pub tab: Tab,
    pub waker: Waker,
    pub preferences: Preferences,
    /// The command that opens the same files.
    pub invocation: String,
}

impl Context {
    pub fn key(&self, action: Action) -> String {
        self.keymap.key(self.tab, action)
    }

    /// The key that picks the failure mode or reason with this index; past the ninth there is none.
    pub fn choice_key(&self, index: usize) -> String {
        match Action::ALL
            .iter()
            .find(|action| action.choice() == Some(index))
        {
            Some(&action) => self.key(action),
            None => " ".into(),
        }
    }
}

/// Whether a screen has something to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// It needs all of the runs, which are still loading.
    Loading,
    /// What a key would act on is being worked out, so keys are held.
    Working,
    Failed(String),
}

/// Whether what a screen shows has outlasted a reload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterReload {
    Stays,
    Gone,
}

/// A screen's answer to an action.
pub enum Reply {
    Done,
    /// The action means nothing special here.
    Unhandled,
    Say(String),
    Perform(Action),
    Ask(Overlay),
    Set(Setting),
    Filter {
        source: String,
        of: ItemKind,
    },
    Label(Item, Intent),
    /// Makes a change that one undo reverses, and says that it is done.
    Change {
        change: Change,
        done: String,
    },
    /// Gives these places a failure mode.
    Tick {
        choice: ModeChoice,
        places: Vec<(RunIndex, Place)>,
        method: LabelMethod,
    },
    Go(Routed),
    Open(Item),
    /// Opens an item, with these to move among.
    Browse {
        items: Vec<Item>,
        from: Item,
    },
    Adjudicate(Dispute),
    Move(Move),
    /// Lists the runs behind a figure.
    ShowRuns {
        title: String,
        runs: Vec<RunIndex>,
    },
    Edit(TaskKey),
    SideBySide([RunIndex; 2]),
    Copy(String),
    /// Sends text to the clipboard and to a temporary file with this ending.
    Export {
        text: String,
        ending: &'static str,
    },
    /// Each in turn, as far as the first that fails.
    Several(Vec<Reply>),
}

impl Reply {
    /// For a widget that says whether it took an action.
    pub fn handled(is_handled: bool) -> Self {
        if is_handled {
            Self::Done
        } else {
            Self::Unhandled
        }
    }
}

/// What an overlay can hand back to the screen that opened it.
#[derive(Clone, Debug)]
pub enum Setting {
    Search(String),
    Sort(String),
    /// A field to break figures down by.
    BreakDown(Option<String>),
    Rater(Option<RaterId>),
    Mode(ModeChoice),
    /// The number of a step, as it was typed.
    Step(String),
    Pin(Option<Pin>),
    /// The run to show beside this one.
    Beside(RunIndex),
    /// The run to use as the plan.
    Reference(Option<RunIndex>),
    /// An id, and the line where it first appears.
    Origin {
        id: String,
        line: usize,
    },
}
