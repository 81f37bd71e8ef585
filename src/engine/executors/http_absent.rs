//! `snakk.json` and `snakk.text` in a build without HTTP. They can be mocked, and a real call fails.

use super::{BuiltIn, Call};
use crate::engine::RuleError;
use crate::spec::Effects;

pub(super) const EXECUTORS: &[BuiltIn] = &[
    BuiltIn("snakk.json", Effects::NONE.calling_http(), refuse),
    BuiltIn("snakk.text", Effects::NONE.calling_http(), refuse),
];

fn refuse(call: &mut Call<'_, '_>) -> Result<(), RuleError> {
    Err(RuleError::new(format!(
        "{} needs a build of verdict with the feature `http`",
        call.name()
    )))
}

#[cfg(test)]
mod tests {
    use crate::Engine;

    #[test]
    fn a_call_names_the_feature_and_shows_no_credential() {
        let engine = Engine::builder().build().unwrap();
        let url = "https://ann:hunter2@shop.invalid/a@b?page=1&token=s3cret#top";
        let reply = engine.send("snakk.json", [("url", url.into())]);
        assert!(reply.errors[0].message().contains("the feature `http`"));
        let line = &reply.trace.lines[0].text;
        assert!(
            line.contains("https://***@shop.invalid/a@b?page=1&token=***#top"),
            "{line}"
        );
    }
}
