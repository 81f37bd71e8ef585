//! Lists: a span of JSON that is read on demand, or shared values.

use std::any::Any;
use std::sync::Arc;

use itertools::Either;

use super::json::{Cursor, reduce_numbers};
use super::list_cache::{CachePurpose, ListCache};
use super::size::spare_room;
use super::{Footprint, Number, Value};
use crate::budget::Charge;

/// A list of values.
#[derive(Clone, Debug)]
pub struct List<'a>(ListStorage<'a>);

#[derive(Clone, Debug)]
enum ListStorage<'a> {
    Json(&'a str),
    Built(Arc<Built<'a>>),
}

#[derive(Clone, Debug, Default)]
struct Built<'a> {
    items: Vec<Value<'a>>,
    footprint: Footprint,
    /// The list was written as `[first..last]`.
    is_range: bool,
    charge: Charge,
    cache: ListCache,
}

impl Built<'_> {
    #[inline]
    fn count(&mut self) {
        self.charge
            .raise_to(size_of::<Self>() + self.items.capacity() * size_of::<Value>());
    }
}

impl<'a> List<'a> {
    #[inline]
    pub(super) fn from_json(json: &'a str) -> Self {
        List(ListStorage::Json(json))
    }

    /// The whole numbers from `first` to `last`.
    pub(crate) fn range(first: i64, last: i64) -> Self {
        let mut list: List<'a> = (first..=last).map(Value::from).collect();
        if let ListStorage::Built(built) = &mut list.0 {
            Arc::make_mut(built).is_range = true;
        }
        list
    }

    /// The first and last of a list that was written as a range. After `in`, it stands for that interval.
    #[inline]
    pub(crate) fn bounds(&self) -> Option<(&Value<'a>, &Value<'a>)> {
        match &self.0 {
            ListStorage::Built(built) if built.is_range => {
                built.items.first().zip(built.items.last())
            }
            _ => None,
        }
    }

    pub(super) fn into_owned(self) -> List<'static> {
        let whole = |bound: &Value<'_>| bound.as_number()?.as_i64();
        match self
            .bounds()
            .and_then(|(first, last)| whole(first).zip(whole(last)))
        {
            Some((first, last)) => List::range(first, last),
            None => self.iter().map(Value::into_owned).collect(),
        }
    }

    /// The JSON that this list was read from, if it is still unread.
    pub(crate) fn json(&self) -> Option<&'a str> {
        match self.0 {
            ListStorage::Json(json) => Some(json),
            ListStorage::Built(_) => None,
        }
    }

    /// The elements, in order.
    pub fn iter(&self) -> impl Iterator<Item = Value<'a>> + use<'_, 'a> {
        match &self.0 {
            ListStorage::Json(json) => Either::Left(Cursor::new(json).map(Value::from_json)),
            ListStorage::Built(built) => Either::Right(built.items.iter().cloned()),
        }
    }

    /// The elements in place, once they have been read.
    #[inline]
    pub(crate) fn items(&self) -> &[Value<'a>] {
        match &self.0 {
            ListStorage::Json(_) => &[],
            ListStorage::Built(built) => &built.items,
        }
    }

    /// Combines the elements from the left. Gives none if there are none, one is no number, or `combine` fails.
    #[inline]
    pub(crate) fn reduce_numbers(
        &self,
        combine: impl Fn(Number, Number) -> Option<Number>,
    ) -> Option<Number> {
        let number = |item: &Value<'_>| match item {
            Value::Number(number) => Some(*number),
            _ => None,
        };
        match &self.0 {
            ListStorage::Json(json) => reduce_numbers(json, combine),
            ListStorage::Built(built) => {
                let (first, rest) = built.items.split_first()?;
                rest.iter().try_fold(number(first)?, |so_far, item| {
                    combine(so_far, number(item)?)
                })
            }
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match &self.0 {
            ListStorage::Json(json) => Cursor::new(json).count(),
            ListStorage::Built(built) => built.items.len(),
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The element at `index`, counted from 0.
    pub fn get(&self, index: usize) -> Option<Value<'a>> {
        match &self.0 {
            ListStorage::Json(json) => Cursor::new(json).nth(index).map(Value::from_json),
            ListStorage::Built(built) => built.items.get(index).cloned(),
        }
    }

    /// What `make` has worked out from this list, once the list has been asked for something a few times.
    #[inline]
    pub(crate) fn cache<T: Any + Send + Sync>(
        &self,
        purpose: CachePurpose,
        make: impl FnOnce() -> T,
    ) -> Option<&T> {
        match &self.0 {
            ListStorage::Json(_) => None,
            ListStorage::Built(built) => built.cache.get_or_make(purpose, make),
        }
    }

    /// What [`cache`](Self::cache) has kept.
    #[inline]
    pub(crate) fn cached<T: Any>(&self, purpose: CachePurpose) -> Option<&T> {
        match &self.0 {
            ListStorage::Json(_) => None,
            ListStorage::Built(built) => built.cache.get(purpose),
        }
    }

    /// Whether the two are clones of one list.
    pub(super) fn is_shared_with(&self, other: &List<'_>) -> bool {
        matches!((&self.0, &other.0), (ListStorage::Built(a), ListStorage::Built(b)) if Arc::as_ptr(a).addr() == Arc::as_ptr(b).addr())
    }

    /// Where the list lies, if it is shared.
    pub(super) fn shared_address(&self) -> Option<usize> {
        match &self.0 {
            ListStorage::Built(built) if Arc::strong_count(built) > 1 => {
                Some(Arc::as_ptr(built).addr())
            }
            _ => None,
        }
    }

    pub(crate) fn footprint(&self) -> Footprint {
        match &self.0 {
            ListStorage::Json(json) => Footprint::flat(json.len()),
            ListStorage::Built(built) => built.footprint,
        }
    }
}

impl Default for List<'_> {
    fn default() -> Self {
        List(ListStorage::Built(Arc::default()))
    }
}

/// Appends in place where nothing else shares the list.
impl<'a> Extend<Value<'a>> for List<'a> {
    fn extend<I: IntoIterator<Item = Value<'a>>>(&mut self, items: I) {
        let ListStorage::Built(built) = &mut self.0 else {
            *self = self.iter().chain(items).collect();
            return;
        };
        let built = Arc::make_mut(built);
        built.is_range = false;
        built.cache = ListCache::default();
        for item in items {
            if built.items.len() == built.items.capacity() {
                let spare = spare_room(built.items.len(), size_of::<Value>());
                built.items.reserve_exact(spare);
            }
            built.footprint.hold(&item);
            built.items.push(item);
        }
        built.count();
    }
}

impl<'a> FromIterator<Value<'a>> for List<'a> {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        let mut footprint = Footprint::default();
        for item in items.iter() {
            footprint.hold(item);
        }
        let mut built = Built {
            items,
            footprint,
            is_range: false,
            charge: Charge::default(),
            cache: ListCache::default(),
        };
        built.count();
        List(ListStorage::Built(Arc::new(built)))
    }
}
