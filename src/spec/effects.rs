//! What executors declare that they may do, which is all that compiling knows of them.

use indexmap::IndexMap;

/// What an [`Executor`](crate::Executor) may do besides reading its arguments.
///
/// The default is safe for any executor: it may wait, and it may set `payload`. One that declares less lets a
/// stream share its work among more threads.
///
/// ```
/// let of_a_lookup_in_memory = verdict::Effects::NONE.setting_payload();
/// assert_ne!(of_a_lookup_in_memory, verdict::Effects::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub(crate) waits: bool,
    pub(crate) logs: bool,
    pub(crate) sets_payload: bool,
    pub(crate) exits: bool,
    /// It sends the message that its `msg` argument names.
    pub(crate) sends_by_name: bool,
    /// Its arguments may hold credentials, and its `result` names a variable for its payload.
    pub(crate) calls_http: bool,
    pub(crate) assigns: Assigns,
    /// What it assigns goes to the story, and not to its caller's frame.
    pub(crate) assigns_in_story: bool,
}

/// The variables that an executor assigns, as far as a step can spell them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assigns {
    Nothing,
    /// It assigns each of its arguments.
    Arguments,
    /// It assigns the variable whose name is the value of this argument.
    NamedBy(&'static str),
}

impl Default for Effects {
    fn default() -> Self {
        Effects::NONE.waiting().setting_payload()
    }
}

impl Effects {
    /// It does nothing that the methods below name.
    pub const NONE: Effects = Effects {
        waits: false,
        logs: false,
        sets_payload: false,
        exits: false,
        sends_by_name: false,
        calls_http: false,
        assigns: Assigns::Nothing,
        assigns_in_story: false,
    };

    /// It may block, or send a message that does.
    pub const fn waiting(self) -> Self {
        Effects {
            waits: true,
            ..self
        }
    }

    /// It writes somewhere, so the order of its calls can be seen.
    pub const fn logging(self) -> Self {
        Effects { logs: true, ..self }
    }

    /// It may set `payload`.
    pub const fn setting_payload(self) -> Self {
        Effects {
            sets_payload: true,
            ..self
        }
    }

    /// It is there to keep later steps from running, so a doubt on whether it runs makes the result doubtful.
    pub const fn exiting(self) -> Self {
        Effects {
            exits: true,
            ..self
        }
    }

    pub(crate) const fn sending_by_name(self) -> Self {
        Effects {
            sends_by_name: true,
            ..self
        }
    }

    pub(crate) const fn calling_http(self) -> Self {
        Effects {
            calls_http: true,
            ..self
                .waiting()
                .setting_payload()
                .assigning(Assigns::NamedBy("result"))
        }
    }

    pub(crate) const fn assigning(self, assigns: Assigns) -> Self {
        Effects { assigns, ..self }
    }

    pub(crate) const fn assigning_in_story(self, assigns: Assigns) -> Self {
        Effects {
            assigns,
            assigns_in_story: true,
            ..self
        }
    }
}

/// The name and the effects of each executor. A route refers to one by its position.
#[derive(Clone, Default)]
pub(crate) struct Executors(IndexMap<String, Effects, foldhash::fast::RandomState>);

impl Executors {
    /// Gives its position. One that replaces another takes its position, and is taken to do all that the other did.
    pub fn declare(&mut self, name: &str, own: Effects) -> usize {
        let replaced = self.0.get(name).copied().unwrap_or(own);
        let effects = Effects {
            waits: own.waits || replaced.waits,
            logs: own.logs || replaced.logs,
            sets_payload: own.sets_payload || replaced.sets_payload,
            exits: own.exits || replaced.exits,
            ..replaced
        };
        self.0.insert_full(name.to_owned(), effects).0
    }

    pub fn effects_of(&self, name: &str) -> Effects {
        self.0.get(name).copied().unwrap_or(Effects::NONE)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Effects)> {
        self.0.iter()
    }
}
