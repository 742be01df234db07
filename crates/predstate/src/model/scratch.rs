//! Working memory that belongs to a thread, so that a state holds only what it knows of a history.

use std::cell::RefCell;

thread_local!(static SPARE: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) });

/// Lends `length` numbers, whatever they hold. Calls may nest.
#[inline]
pub(super) fn with_scratch<R>(length: usize, work: impl FnOnce(&mut [f64]) -> R) -> R {
    let mut numbers = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
    if numbers.len() < length {
        numbers.resize(length, 0.0);
    }
    let result = work(&mut numbers[..length]);
    SPARE.with_borrow_mut(|spare| spare.push(numbers));
    result
}

/// The memory that a vector holds.
pub(super) fn heap_bytes<T>(items: &Vec<T>) -> usize {
    size_of::<T>() * items.capacity()
}
