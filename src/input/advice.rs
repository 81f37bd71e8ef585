//! Words the advice in an error so that the user can follow it.

use crate::settings::spelling;

/// Which remedies are open to the user.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Advisor {
    /// The user can change the settings that the program has a spelling for.
    #[default]
    Settings,
    /// The user can only change the data, as with a file that a spec names.
    DataOnly,
}

impl Advisor {
    /// The cause, and after it the first of `remedies` that is open to the user.
    pub fn advise(self, cause: &str, remedies: &[&str]) -> String {
        match remedies.iter().find_map(|remedy| self.spell(remedy)) {
            Some(remedy) => format!("{cause}; {remedy}"),
            None => cause.into(),
        }
    }

    /// Spells each `<setting>` in a text as the user writes it. Gives none if the user cannot change one of them.
    ///
    /// The text must not quote the input, which may have angle brackets of its own.
    pub fn spell(self, mut text: &str) -> Option<String> {
        let mut spelt = String::new();
        while let Some((before, rest)) = text.split_once('<') {
            let (setting, after) = rest.split_once('>')?;
            spelt += before;
            spelt += &match self {
                Advisor::Settings => spelling(setting)?,
                Advisor::DataOnly => return None,
            };
            text = after;
        }
        Some(spelt + text)
    }
}
