//! The explorer in a pseudo-terminal.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::process::{Pid, Signal};

use crate::sandbox::{BINARY, Sandbox};

const TIMEOUT: Duration = Duration::from_secs(60);
const COLUMNS: u16 = 120;
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

fn size(rows: u16) -> PtySize {
    PtySize {
        rows,
        cols: COLUMNS,
        ..PtySize::default()
    }
}

/// How much of some output a terminal shows. It holds back a frame until its end has come.
fn whole_frames(output: &[u8]) -> Option<usize> {
    let last = |mark: &[u8]| {
        output
            .windows(mark.len())
            .rposition(|window| window == mark)
    };
    match (last(FRAME_START), last(FRAME_END)) {
        (Some(start), end) if end < Some(start) => Some(start),
        // The output may end inside the mark itself.
        _ if (1..FRAME_START.len()).any(|length| output.ends_with(&FRAME_START[..length])) => None,
        _ => Some(output.len()),
    }
}

pub struct Terminal {
    unshown: Vec<u8>,
    pub master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    pub screen: vt100::Parser,
    /// Everything that the program has sent.
    pub sent: String,
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let pair = portable_pty::native_pty_system().openpty(size(32)).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.args(arguments.split_whitespace());
        command.cwd(sandbox.path(""));
        command.env_clear();
        for (name, value) in sandbox.environment() {
            command.env(name, value);
        }
        for (name, value) in variables {
            command.env(name, value);
        }
        let (mut reader, (sender, output)) =
            (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        let child = pair.slave.spawn_command(command).unwrap();
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..length].to_vec());
            }
        });
        let (keys, screen) = (pair.master.take_writer().unwrap(), vt100::Parser::default());
        let mut terminal = Self {
            master: pair.master,
            child,
            keys,
            output,
            screen,
            sent: String::new(),
            unshown: Vec::new(),
        };
        terminal.resize(32);
        terminal
    }

    pub fn resize(&mut self, rows: u16) -> &mut Self {
        self.screen
            .screen_mut()
            .set_size(rows.try_into().unwrap(), COLUMNS.try_into().unwrap());
        self.master.resize(size(rows)).unwrap();
        self
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Takes in the next output, and returns its length.
    pub fn receive(&mut self, timeout: Duration) -> Result<usize, RecvTimeoutError> {
        let chunk = self.output.recv_timeout(timeout)?;
        self.unshown.extend(&chunk);
        if let Some(whole) = whole_frames(&self.unshown) {
            self.screen
                .process(&Vec::from_iter(self.unshown.drain(..whole)));
        }
        self.sent += &String::from_utf8_lossy(&chunk);
        Ok(chunk.len())
    }

    /// Returns false once the program has ended.
    fn read(&mut self) -> bool {
        let received = self.receive(TIMEOUT);
        assert!(
            received != Err(RecvTimeoutError::Timeout),
            "stuck on:\n{}",
            self.text()
        );
        received.is_ok()
    }

    pub fn text(&self) -> String {
        self.screen.screen().contents()
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        while !self.text().contains(text) {
            assert!(
                self.read(),
                "it ended without showing {text:?}:\n{}",
                self.text()
            );
        }
        self
    }

    pub fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        let pid = Pid::from_raw(self.process() as i32).unwrap();
        rustix::process::kill_process(pid, signal).unwrap();
        self
    }

    /// Puts the terminal back in line mode, as a shell does when its job stops.
    pub fn cook(&mut self) -> &mut Self {
        let device = std::fs::File::open(self.master.tty_name().unwrap()).unwrap();
        let status = Command::new("stty").arg("sane").stdin(device).status();
        assert!(status.unwrap().success());
        self
    }

    pub fn exit_code(&mut self) -> u32 {
        while self.read() {}
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL).child.wait().unwrap();
        }
    }
}
