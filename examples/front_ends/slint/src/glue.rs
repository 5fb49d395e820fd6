use flowline::dispatchers::MainLoop;
use std::time::Duration;

/// Runs the jobs of `dispatchers::main()` on Slint's event loop, until the result is dropped.
/// Call it after making the first window, which is when Slint picks its event loop.
pub fn main_loop() -> MainLoop {
    MainLoop::new(|| {
        // This fails only once the event loop has ended, and then nothing needs waking.
        let _ = slint::invoke_from_event_loop(|| MainLoop::drain(Duration::from_millis(4)));
    })
}
