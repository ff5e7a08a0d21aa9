//! Turns a panic into a message, for background work and for libraries that panic on bad input.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread would be caught, and so must print nothing.
pub fn is_being_caught() -> bool {
    IS_CATCHING.get()
}

pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !is_being_caught() {
                report(panic);
            }
        }));
    });
    let outer = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(outer);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload
            .downcast_ref::<&str>()
            .unwrap_or(&"no reason was given")
            .to_string(),
    })
}
