//! Keys and signals, each read on a thread of its own and sent to the main loop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Message;
use super::escape::{ESC_WAIT, EscapeParser};

/// The timeout of a poll for keys, which bounds the delay before another program can have the terminal.
const IDLE_WAIT: Duration = Duration::from_millis(120);

/// Stops the reading of keys while another program has the terminal.
#[derive(Clone, Default)]
pub struct InputPause {
    paused: Arc<AtomicBool>,
    reading: Arc<Mutex<()>>,
}

impl InputPause {
    pub fn without_input<T>(&self, work: impl FnOnce() -> T) -> T {
        self.paused.store(true, Ordering::SeqCst);
        let _not_reading = self.reading.lock();
        let result = work();
        self.paused.store(false, Ordering::SeqCst);
        result
    }

    fn is_paused(&self) -> bool {
        self.paused.load(Ordering::SeqCst)
    }
}

/// Starts the key and signal threads. Neither is joined at exit, since reading may block after a hang-up.
pub fn listen(messages: &Sender<Message>) -> io::Result<InputPause> {
    let input_pause = InputPause::default();
    let signals = Signals::new([SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;

    let (sender, own) = (messages.clone(), input_pause.clone());
    thread::spawn(move || {
        if let Err(error) = read_keys(&sender, &own) {
            _ = sender.send(Message::InputFailed(error));
        }
    });
    let (sender, own) = (messages.clone(), input_pause.clone());
    thread::spawn(move || read_signals(signals, &sender, &own));
    Ok(input_pause)
}

fn read_signals(mut signals: Signals, sender: &Sender<Message>, input_pause: &InputPause) {
    for signal in &mut signals {
        let message = match signal {
            // A Ctrl-C typed in the editor must not end the explorer.
            SIGINT if input_pause.is_paused() => continue,
            SIGCONT => Message::Continued,
            _ => Message::End,
        };
        if sender.send(message).is_err() {
            return;
        }
    }
}

/// Sends terminal events to the main loop until it ends.
fn read_keys(sender: &Sender<Message>, input_pause: &InputPause) -> io::Result<()> {
    let mut parser = EscapeParser::default();
    loop {
        if input_pause.is_paused() {
            thread::sleep(ESC_WAIT);
            continue;
        }
        let _reading = input_pause.reading.lock();
        let timeout = if parser.holds_key() {
            ESC_WAIT
        } else {
            IDLE_WAIT
        };
        let events = if event::poll(timeout)? {
            let event = event::read()?;
            if event.is_key_release() {
                continue;
            }
            parser.feed(event, Instant::now())
        } else {
            // This fails once the terminal is gone, even if no signal says so.
            rustix::termios::tcgetattr(io::stdout())?;
            parser.wait(Instant::now())
        };
        for event in events {
            if sender.send(Message::Input(event)).is_err() {
                return Ok(());
            }
        }
    }
}
