//! The paths that a policy reads, as a tree. It is worked out from the policy's text, so that a path is known even
//! where no record ever makes the evaluation reach it.

use foldhash::HashMap;
use itertools::Itertools;

use crate::expr::{Code, Node, STACK_GROWTH, STACK_MARGIN, SlotKind};
use crate::input::Metadata;
use crate::spec::{Policies, Policy};
use crate::syntax::{Each, Span, is_name, nearest};

/// Functions that call each other can spell more paths than could ever be listed. The rest are not checked.
const MOST_CALLS: usize = 10_000;

/// The position of the record itself in a tree.
pub(super) const ROOT: usize = 0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum PathLink {
    Key(String),
    /// What a loop gives: a list's elements, or an object's fields as `{key, value}`.
    Elements,
    /// What a calculated subscript may give: a list's elements, or an object's values.
    Values,
}

#[derive(Debug)]
pub(super) struct ReadPath {
    pub link: PathLink,
    pub parent: usize,
    pub children: Vec<usize>,
    /// The clauses that spell its last key, by their positions in [`Policy::nodes`].
    pub clauses: Vec<usize>,
    /// Where the first of them does so.
    pub span: Option<Span>,
    /// Its last key is a plain word in backquotes, which says that it is spelt as it is meant.
    pub is_exact: bool,
    /// A variable or `$val` that it is spelt nearly as, if it is a lone name.
    pub near_name: Option<String>,
}

/// An expression may give the value at this path, within this many levels of lists that it has built.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reach {
    path: usize,
    lists: usize,
}

type Reaches = Vec<Reach>;

/// Every path comes after its parent.
pub(super) fn read_paths(policies: &Policies, policy: &Policy) -> Vec<ReadPath> {
    let mut gatherer = PathGatherer {
        policies,
        policy,
        paths: vec![ReadPath::new(PathLink::Values, ROOT)],
        children: HashMap::default(),
        variables: Vec::new(),
        clause: 0,
        calling: Vec::new(),
        calls: 0,
    };
    let loops = policy.when.len()..policy.when.len() + policy.each.len();
    for (clause, node) in policy.nodes().enumerate() {
        gatherer.clause = clause;
        let reaches = gatherer.gather(node, &mut Vec::new());
        if loops.contains(&clause) {
            let elements = gatherer.open(&reaches, &PathLink::Elements);
            gatherer.variables.push(elements);
        }
    }
    gatherer.paths
}

impl ReadPath {
    fn new(link: PathLink, parent: usize) -> Self {
        ReadPath {
            link,
            parent,
            children: Vec::new(),
            clauses: Vec::new(),
            span: None,
            is_exact: false,
            near_name: None,
        }
    }

    pub fn key(&self) -> Option<&str> {
        match &self.link {
            PathLink::Key(key) => Some(key),
            _ => None,
        }
    }
}

struct PathGatherer<'p> {
    policies: &'p Policies,
    policy: &'p Policy,
    paths: Vec<ReadPath>,
    children: HashMap<(usize, PathLink), usize>,
    /// What the variable of each `each` so far may be.
    variables: Vec<Reaches>,
    clause: usize,
    /// The functions that are being followed. A recursive one is followed once.
    calling: Vec<usize>,
    calls: usize,
}

impl<'p> PathGatherer<'p> {
    /// Adds the paths that a node reads, and gives those whose values it may pass on.
    fn gather(&mut self, node: &'p Node, locals: &mut Vec<Reaches>) -> Reaches {
        let reaches = crate::stack::maybe_grow(STACK_MARGIN / 4, STACK_GROWTH, || {
            self.gather_with_repeats(node, locals)
        });
        reaches.into_iter().unique().collect()
    }

    fn gather_with_repeats(&mut self, node: &'p Node, locals: &mut Vec<Reaches>) -> Reaches {
        match node.code {
            Code::Slot(slot) => return self.slot(slot, &node.span),
            Code::Local(index) | Code::TakeLocal(index) => {
                return locals.get(index).cloned().unwrap_or_default();
            }
            Code::Each(each) => return self.each(each, &node.operands, locals),
            _ => {}
        }
        let operands = node.operands.iter();
        let mut operands = operands.map(|own| self.gather(own, locals)).collect_vec();
        match &node.code {
            Code::Key(key) => self.key(&operands[0], key, &node.span),
            Code::Index => match node.operands[1].constant().and_then(|key| key.as_str()) {
                Some(key) => self.key(&operands[0], key, &node.span),
                None => self.open(&operands[0], &PathLink::Values),
            },
            Code::Undashed(_) | Code::Slice => operands.swap_remove(0),
            Code::Default | Code::Arithmetic(_) => operands.concat(),
            Code::If => operands[1..].concat(),
            Code::List => listed(operands.concat()),
            Code::Defined(function) => self.call(*function, operands),
            Code::Builtin(function, _) => match function.names[0] {
                "sort" | "unique" | "reverse" => operands.concat(),
                "first" | "last" => self.open(&operands[0], &PathLink::Elements),
                "values" => listed(self.open(&operands[0], &PathLink::Values)),
                "flatten" => {
                    let lists = self.open(&operands[0], &PathLink::Elements);
                    listed(self.open(&lists, &PathLink::Elements))
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    fn slot(&mut self, slot: usize, span: &Span) -> Reaches {
        let slot = &self.policies.program.slots[slot];
        let is_field =
            |name: &String| Metadata::named(name).is_none() && !self.policies.vals.contains(name);
        let mut reaches = match (slot.kind(), slot.keys()) {
            (SlotKind::Supplied(level), _) => self.variables[level].clone(),
            (SlotKind::Val, _) => Vec::new(),
            (SlotKind::Name, [name, ..]) if !is_field(name) => Vec::new(),
            _ => vec![Reach {
                path: ROOT,
                lists: 0,
            }],
        };
        for (position, key) in slot.keys().iter().enumerate() {
            reaches = self.key(&reaches, key, span);
            if let (SlotKind::Name, 0, [field]) = (slot.kind(), position, &reaches[..]) {
                self.note_near_name(field.path, key);
            }
        }
        reaches
    }

    fn note_near_name(&mut self, path: usize, key: &str) {
        let loops = &self.policy.each[..self.variables.len()];
        let variables = loops.iter().map(|each| &each.variable);
        let path = &mut self.paths[path];
        if path.clauses == [self.clause] {
            path.near_name = nearest(key, variables.chain(&self.policies.vals)).cloned();
        }
    }

    fn each(&mut self, each: Each, operands: &'p [Node], locals: &mut Vec<Reaches>) -> Reaches {
        let container = self.gather(&operands[0], locals);
        let elements = self.open(&container, &PathLink::Elements);
        let outer = locals.len();
        if each == Each::Fold {
            let start = self.gather(&operands[1], locals);
            locals.push(start);
        }
        locals.push(elements.clone());
        let body = self.gather(&operands[operands.len() - 1], locals);
        locals.truncate(outer);
        match each {
            Each::Filter | Each::SortBy => listed(elements),
            Each::Map => listed(body),
            Each::FlatMap | Each::Fold => body,
            Each::Exists | Each::All | Each::IndexBy | Each::GroupBy => Vec::new(),
        }
    }

    fn call(&mut self, function: usize, mut arguments: Vec<Reaches>) -> Reaches {
        self.calls += 1;
        let Some(body) = self.policies.program.body(function) else {
            return Vec::new();
        };
        if self.calls > MOST_CALLS || self.calling.contains(&function) {
            return Vec::new();
        }
        self.calling.push(function);
        let reaches = self.gather(body, &mut arguments);
        self.calling.pop();
        reaches
    }

    fn key(&mut self, containers: &[Reach], key: &str, span: &Span) -> Reaches {
        let is_exact = is_name(key) && span.text().contains(&format!("`{key}`"));
        let objects = containers.iter().filter(|reach| reach.lists == 0);
        let fields = self.open(&objects.copied().collect_vec(), &PathLink::Key(key.into()));
        for field in &fields {
            let path = &mut self.paths[field.path];
            path.span.get_or_insert_with(|| span.clone());
            path.is_exact |= is_exact;
            if path.clauses.last() != Some(&self.clause) {
                path.clauses.push(self.clause);
            }
        }
        fields
    }

    /// Takes a level of built lists off each container, or follows the link where it has none.
    fn open(&mut self, containers: &[Reach], link: &PathLink) -> Reaches {
        let open = |&Reach { path, lists }: &Reach| match lists.checked_sub(1) {
            Some(lists) => Reach { path, lists },
            None => Reach {
                path: self.child(path, link),
                lists,
            },
        };
        containers.iter().map(open).collect()
    }

    fn child(&mut self, parent: usize, link: &PathLink) -> usize {
        let next = self.paths.len();
        let child = *self.children.entry((parent, link.clone())).or_insert(next);
        if child == next {
            self.paths.push(ReadPath::new(link.clone(), parent));
            self.paths[parent].children.push(child);
        }
        child
    }
}

fn listed(mut elements: Reaches) -> Reaches {
    for element in &mut elements {
        element.lists += 1;
    }
    elements
}
