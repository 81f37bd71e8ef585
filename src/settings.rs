//! How messages name a setting, which only the program around the library knows.

use std::sync::OnceLock;

/// Gives the user's spelling of a setting, or none where the user cannot change it.
type Speller = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

static SPELLER: OnceLock<Speller> = OnceLock::new();

/// Says how messages are to name the library's settings, such as `max_depth`. Only the first call counts.
///
/// `spell` gives what the program's users would write, or none where they cannot change that setting. Without it,
/// a message names the builder's method.
pub fn spell_settings(spell: impl Fn(&str) -> Option<String> + Send + Sync + 'static) {
    SPELLER.get_or_init(|| Box::new(spell));
}

/// What the user writes to change a setting, if they can.
pub(crate) fn spelling(setting: &str) -> Option<String> {
    match SPELLER.get() {
        Some(spell) => spell(setting),
        None => Some(setting.into()),
    }
}

/// The spelling in brackets after a space, to end a message about a limit, or else nothing.
pub(crate) fn in_brackets(setting: &str) -> String {
    spelling(setting).map_or_else(String::new, |spelt| format!(" ({spelt})"))
}
