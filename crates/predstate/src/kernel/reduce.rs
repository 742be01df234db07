/// Maps the items in parallel, and merges the results as a fixed binary tree.
pub(super) fn reduce<Item: Send, R: Send>(
    items: &mut [Item],
    map: &(dyn Fn(&mut Item) -> R + Sync),
    merge: &(dyn Fn(R, R) -> R + Sync),
) -> Option<R> {
    if items.len() < 2 {
        return items.first_mut().map(map);
    }
    let (left, right) = items.split_at_mut(items.len() / 2);
    let (left, right) = match rayon::current_num_threads() {
        1 => (reduce(left, map, merge), reduce(right, map, merge)),
        _ => rayon::join(|| reduce(left, map, merge), || reduce(right, map, merge)),
    };
    Some(merge(left?, right?))
}
