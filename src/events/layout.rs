//! Which fields the patterns want of each event, and which of them it is shown to.

use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use itertools::Itertools;

use super::preselect::PatternIndex;
use crate::events::pattern::Fields;
use crate::spec::queries::{EventOptions, NamedPattern, Queries, Statements};

/// Up to this many patterns are each shown every event of their types.
const FEW_PATTERNS: usize = 4;

/// With more paths than this, picking them all out of each record may cost statements more than it saves.
const MOST_STATEMENT_PATHS: usize = 32;

/// Paths of a record, each with its place as its column.
pub(crate) type Paths = IndexSet<Vec<String>, RandomState>;

/// What the patterns want of each event, worked out once for a stream.
#[derive(Debug)]
pub(crate) struct Layout {
    pub patterns: Vec<NamedPattern>,
    pub statements: Arc<Statements>,
    /// The paths that are kept of a record: itself, its type, and then what the patterns and statements read.
    pub paths: Paths,
    /// Whether `paths` has all that the statements read, so that they need not look into the record itself.
    pub has_statement_paths: bool,
    pub type_column: usize,
    options: EventOptions,
    /// The type of records that have none.
    pub default_type: Option<String>,
    /// The places of each pattern's paths among `paths`.
    pub columns: Vec<Vec<usize>>,
    /// The first route is for the types that no step names. Each type that a step names has another.
    pub(crate) routes: Vec<Subscribers>,
    /// The types that steps name, in the order of their routes.
    kinds: IndexSet<Box<[u8]>, RandomState>,
    /// There is none where the patterns are few.
    pub(super) index: Option<PatternIndex>,
}

/// The patterns that an event is shown to.
#[derive(Debug, Default)]
pub(crate) struct Subscribers {
    /// Those that name its type. The first route has those that see every record.
    listed: Vec<Subscriber>,
    /// Both of these together. It is worked out only where the patterns are few.
    of_record: Vec<Subscriber>,
}

/// The place of a pattern, and its own number for the event's type.
pub(crate) type Subscriber = (usize, Option<usize>);

impl Subscribers {
    pub fn listed(&self) -> &[Subscriber] {
        &self.listed
    }
}

impl Layout {
    pub fn new(queries: &Queries) -> Self {
        let Queries {
            patterns,
            statements,
            options,
        } = queries.clone();
        let mut paths = Paths::from_iter([Vec::new()]);
        let type_column = paths.insert_full(options.type_path()).0;
        let mut columns = Vec::new();
        let mut kinds = HashMap::<_, Subscribers>::default();
        let mut others = Subscribers::default();
        for (index, NamedPattern { pattern, .. }) in patterns.iter().enumerate() {
            columns.push(
                pattern
                    .paths
                    .iter()
                    .map(|path| paths.insert_full(path.clone()).0)
                    .collect(),
            );
            let named = pattern
                .components()
                .map(|component| &component.kind.text)
                .unique()
                .collect_vec();
            for &kind in &named {
                kinds
                    .entry(kind.clone())
                    .or_default()
                    .listed
                    .push((index, pattern.kind(kind)));
            }
            if pattern.sees_every_record() {
                others.listed.push((index, None));
            }
        }
        let selects = statements.compiled.selects.iter();
        let read: IndexSet<_, RandomState> =
            selects.flat_map(|(_, own)| own.slot_paths()).collect();
        let has_statement_paths = !statements.is_empty() && read.len() <= MOST_STATEMENT_PATHS;
        if has_statement_paths {
            paths.extend(read.into_iter().map(<[String]>::to_vec));
        }
        let are_few = patterns.len() <= FEW_PATTERNS;
        if are_few {
            others.of_record.clone_from(&others.listed);
            for route in kinds.values_mut() {
                let all = route
                    .listed
                    .iter()
                    .merge_by(&others.listed, |named, other| named.0 <= other.0);
                route.of_record = all.dedup_by(|a, b| a.0 == b.0).copied().collect();
            }
        }
        let (names, named): (Vec<_>, Vec<_>) = kinds.into_iter().unzip();
        let routes = [others].into_iter().chain(named).collect();
        let kinds = names.iter().map(|name| name.as_bytes().into()).collect();
        let mut layout = Layout {
            patterns,
            statements,
            paths,
            has_statement_paths,
            type_column,
            options,
            default_type: None,
            columns,
            routes,
            kinds,
            index: None,
        };
        if !are_few {
            layout.index = Some(PatternIndex::new(&layout));
        }
        layout
    }

    /// The patterns that an event is shown to, where they are few. A message that a rule sends reaches only those
    /// that name it.
    #[inline]
    pub(super) fn subscribers(&self, route: usize, is_record: bool) -> &[Subscriber] {
        match (route, is_record) {
            (_, true) => &self.routes[route].of_record,
            (0, false) => &[],
            (_, false) => &self.routes[route].listed,
        }
    }

    /// Whether there is no pattern and no statement.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.statements.is_empty()
    }

    /// The number of a type's route.
    #[inline]
    pub(crate) fn route(&self, name: Option<&str>) -> usize {
        name.or(self.default_type.as_deref())
            .map_or(0, |name| self.named_route(name.as_bytes()))
    }

    /// The number of the route of a record's type.
    #[inline(always)]
    pub fn route_of(&self, fields: &Fields<'_>) -> usize {
        match fields.plain_text(self.type_column) {
            Some(name @ [_, ..]) if !self.options.is_type_computed() => self.named_route(name),
            _ => self.route(
                self.options
                    .type_in(fields.get(self.type_column).as_ref())
                    .as_deref(),
            ),
        }
    }

    #[inline(always)]
    fn named_route(&self, name: &[u8]) -> usize {
        // A few names are quicker to compare than one is to hash.
        let place = match self.kinds.len() {
            ..=4 => self.kinds.iter().position(|kind| **kind == *name),
            _ => self.kinds.get_index_of(name),
        };
        place.map_or(0, |place| place + 1)
    }
}
