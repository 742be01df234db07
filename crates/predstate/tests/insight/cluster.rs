use predstate::EventLog;
use predstate::insight::{Clustering, Clusters};
use predstate::random::stream;
use rand::RngExt;

/// Visits of 20 pages, whose kinds take turns. `next` gets the kind, the last page and a die.
fn visits(kinds: usize, next: fn(usize, usize, usize) -> usize) -> EventLog {
    let mut random = stream(0, 0);
    EventLog::from_cases((0..600).map(|case| {
        let mut page = random.random_range(0..6);
        let mut step = |_| {
            page = next(case % kinds, page, random.random_range(0..18));
            page.to_string()
        };
        (0..20).map(&mut step).collect::<Vec<_>>()
    }))
}

/// The share of cases that are in the cluster of the first case of their kind.
fn agreement(found: &Clusters, kinds: usize) -> f64 {
    let cluster = |case: usize| found.assignments[case].0;
    (0..600).filter(|&case| cluster(case) == cluster(case % kinds)).count() as f64 / 600.0
}

#[test]
fn kinds_that_differ_only_in_order_are_found() {
    let log = visits(3, |kind, page, die| if die < 6 { die } else { (page + 2 * kind + 1) % 6 });
    let found = Clustering::default().find(&log).unwrap();
    assert!(found.clusters.len() == 3 && agreement(&found, 3) > 0.99, "{found}");
    // The favoured page comes with probability 2/3 + 1/18.
    let first = &found.clusters[0].differences[0];
    assert!((first.value - 13.0 / 18.0).abs() < 0.06 && first.reference < 0.1, "{first:?}");
    let two = Clustering { clusters: Some(2), ..Clustering::default() }.find(&log).unwrap();
    assert_eq!(two.clusters.len(), 2);
}

#[test]
fn kinds_that_one_chain_could_mimic_are_found() {
    let found = Clustering::default().find(&visits(2, |kind, _, die| 6 * kind + die % 6)).unwrap();
    assert!(found.clusters.len() == 2 && agreement(&found, 2) == 1.0, "{found}");
}

#[test]
fn one_chain_is_one_kind() {
    let log = visits(1, |_, page, die| if die < 6 { die } else { page });
    let found = Clustering::default().find(&log).unwrap();
    assert!(found.clusters.len() == 1 && found.notes[0].contains("no kinds"), "{found}");
}

#[test]
fn a_weight_counts_as_copies() {
    let cases = [["a", "b", "c", "a", "b", "c"], ["a", "c", "b", "a", "c", "b"]];
    let mut log = EventLog::from_cases(cases);
    assert!(Clustering::default().find(&log).unwrap().notes[0].contains("too few cases"));
    log.sequences.weights_mut().copy_from_slice(&[25.0, 75.0]);
    let found = Clustering::default().find(&log).unwrap();
    assert_eq!((found.clusters[0].share, found.clusters[0].typical[0].case.as_str()), (0.75, "2"));
    let three = Clustering { clusters: Some(3), ..Clustering::default() }.find(&log);
    assert!(three.unwrap_err().to_string().contains("2 distinct cases"));
}
