//! The names that tell about a record, and are no part of it: `@file`, `@line`, `@text` and `@prefix`.

use crate::value::Object;

/// What a name gives where the record has no such key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Metadata {
    /// The name of the input.
    File,
    /// The line that the record starts on.
    Line,
    /// The whole line of a log.
    Text,
    /// What stands before the JSON on a line of a log.
    Prefix,
}

impl Metadata {
    const ALL: [Metadata; 4] = [
        Metadata::File,
        Metadata::Line,
        Metadata::Text,
        Metadata::Prefix,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Metadata::File => "@file",
            Metadata::Line => "@line",
            Metadata::Text => "@text",
            Metadata::Prefix => "@prefix",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.name() == name)
    }

    /// The metadata that a path stands for, if any.
    pub fn at(path: &[String]) -> Option<Self> {
        match path {
            [name] => Self::named(name),
            _ => None,
        }
    }

    /// The paths of the metadata among `names`, for a job that asks for no others.
    pub fn paths_among<'n>(names: impl IntoIterator<Item = &'n String>) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        for name in names.into_iter().filter(|name| Self::named(name).is_some()) {
            let path = vec![name.clone()];
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// What each of a job's paths stands for. It is empty if none is metadata, so that one test rules them all out.
    pub(super) fn of_slots(paths: &[Vec<String>]) -> Vec<Option<Self>> {
        let slots: Vec<_> = paths.iter().map(|path| Self::at(path)).collect();
        if slots.iter().all(Option::is_none) {
            return Vec::new();
        }
        slots
    }
}

/// Adds to a record's fields the metadata for which it has no key of its own.
pub(crate) fn add_missing<'a>(fields: &mut Object<'a>, metadata: &Object<'a>) {
    for (name, value) in metadata.iter() {
        if !fields.has(&name) {
            fields.extend([(name, value)]);
        }
    }
}
