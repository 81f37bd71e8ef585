//! Room on the stack for deep recursion.
//!
//! Without the feature `grow-stack` all runs on the caller's stack, and the [limits](crate::limits) on depth are lower.

#[cfg(feature = "grow-stack")]
pub(crate) use stacker::grow;

/// Runs on a new stack of `bytes` if less than `margin` is left. That stack counts against the budget.
#[cfg(feature = "grow-stack")]
#[inline(always)]
pub(crate) fn maybe_grow<T>(margin: usize, bytes: usize, run: impl FnOnce() -> T) -> T {
    if stacker::remaining_stack().is_some_and(|left| left >= margin) {
        return run();
    }
    let _stack = crate::budget::Charge::reserve(bytes);
    grow(bytes, run)
}

#[cfg(not(feature = "grow-stack"))]
pub(crate) fn grow<T>(_bytes: usize, run: impl FnOnce() -> T) -> T {
    run()
}

#[cfg(not(feature = "grow-stack"))]
pub(crate) fn maybe_grow<T>(_margin: usize, _bytes: usize, run: impl FnOnce() -> T) -> T {
    run()
}

#[cfg(test)]
mod tests {
    use crate::Engine;
    use crate::limits::{CALL_DEPTH, MESSAGE_DEPTH};

    #[test]
    fn endless_recursion_meets_a_limit_before_the_end_of_the_stack() {
        let spec =
            "$def f(n) = 1 + f(n + 1)\n$when a.call => (payload = f(0))\n$when a.send => a.send";
        let engine = Engine::builder().spec("deep.spec", spec).build().unwrap();
        for (message, limit) in [("a.call", CALL_DEPTH), ("a.send", MESSAGE_DEPTH)] {
            let reply = engine.send(message, [] as [(&str, crate::Value); 0]);
            assert!(
                reply.errors[0]
                    .message()
                    .contains(&format!("deeper than the limit of {limit}"))
            );
        }
    }
}
