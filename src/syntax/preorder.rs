//! The walk that every kind of tree shares.

use smallvec::SmallVec;

/// The `roots` and all below them, parents first.
pub(crate) fn preorder<'t, T>(
    roots: &'t [T],
    children: fn(&'t T) -> &'t [T],
) -> impl Iterator<Item = &'t T> {
    let mut level = roots.iter();
    // What is left of each level above.
    let mut above = SmallVec::<[_; 4]>::new();
    std::iter::from_fn(move || {
        if level.len() == 0 {
            level = above.pop()?;
        }
        let parent = level.next()?;
        let below = children(parent);
        if !below.is_empty() {
            let rest = std::mem::replace(&mut level, below.iter());
            if rest.len() > 0 {
                above.push(rest);
            }
        }
        Some(parent)
    })
}
