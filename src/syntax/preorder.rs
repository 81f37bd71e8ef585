//! The walk that every kind of tree shares.

use smallvec::SmallVec;

/// The `roots` and all below them, parents first.
pub(crate) fn preorder<'t, T>(
    roots: &'t [T],
    children: fn(&'t T) -> &'t [T],
) -> impl Iterator<Item = &'t T> {
    let mut waiting: SmallVec<[_; 8]> = roots.iter().rev().collect();
    std::iter::from_fn(move || {
        waiting
            .pop()
            .inspect(|parent| waiting.extend(children(parent).iter().rev()))
    })
}
