//! Runs stories against specs, and measures how well they test them.
//!
//! ```
//! use verdict::Engine;
//!
//! let engine = Engine::builder().spec("door.spec", "$when door.opened (at_night) $if (at_night) => lights.on").build()?;
//! let story = engine.run_story("door.story", "$send door.opened (at_night = true)\n$expect lights.on");
//! assert_eq!(story.totals().to_string(), "1 passed, 0 failed");
//! # Ok::<(), verdict::Diagnostics>(())
//! ```

mod check;
mod coverage;
mod events;
mod evidence;
mod expect;
mod lints;
mod misspellings;
mod mutate;
mod nearest;
mod observe;
mod overall;
mod policies;
#[cfg(feature = "lsp")]
pub(crate) mod project;
mod reasons;
mod repeats;
mod results;
mod run;
mod script;
#[cfg(feature = "solver")]
mod suggest;
mod suite;
mod suspicions;
#[cfg(feature = "cli")]
pub(crate) mod update;

pub use check::{Findings, check, check_with};
pub use coverage::{Coverage, Covered, CoveredKind, Outcome};
pub use mutate::{Mutant, Mutation};
pub use results::{
    Check, Proof, Results, Scene, Status, StoryResult, SuggestedStory, Suggestion, Totals,
};
pub(crate) use suite::nearest_specs;
pub use suite::{Suite, Traces};

use crate::Engine;
use crate::syntax::{Diagnostics, Document, Role, Source};

impl Engine {
    /// Runs a story from its text, with mocks on and on the virtual clock, and keeps all of its traces.
    pub fn run_story(&self, name: &str, text: &str) -> StoryResult {
        let document = Document::parse(&Source::new(name, text), Some(Role::Story));
        self.play(&document, Traces::Unfolded)
    }

    pub(crate) fn play(&self, story: &Document, traces: Traces) -> StoryResult {
        let options = run::Options {
            traces,
            ..run::Options::default()
        };
        run::run(self, story, &options).result
    }

    /// What keeps a story from loading.
    pub(crate) fn mistakes_of(&self, story: &Document) -> Diagnostics {
        script::Script::compile(self, story)
            .err()
            .unwrap_or_default()
    }
}
