use std::fs;

use predstate::store::write_atomically;
use predstate::{Error, EventLog, Learner, Model, Stored};

fn fitted() -> (Model, EventLog) {
    let log = EventLog::from_cases(
        ["a b c", "a c", "a b b c"].repeat(4).iter().map(|case| case.split(' ')),
    );
    (Learner::default().fit(&log).unwrap(), log)
}

#[test]
fn a_round_trip_is_exact() {
    let ((model, log), folder) = (fitted(), tempfile::tempdir().unwrap());
    model.save(folder.path().join("model.psr")).unwrap();
    let loaded = Model::load(folder.path().join("model.psr")).unwrap();
    assert!(loaded.to_bytes() == model.to_bytes());
    assert_eq!(
        loaded.score(&log).unwrap().total_log_loss,
        model.score(&log).unwrap().total_log_loss
    );
}

#[test]
fn any_cut_or_changed_byte_is_refused() {
    let bytes = fitted().0.to_bytes();
    for place in (0..20).chain((20..bytes.len()).step_by(bytes.len() / 50)) {
        let mut changed = bytes.clone();
        changed[place] ^= 0x10;
        assert!(
            Model::from_bytes(&changed).is_err() && Model::from_bytes(&bytes[..place]).is_err()
        );
    }
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.psr");
    fs::write(&path, "earlier").unwrap();
    let fail = |file: &mut dyn std::io::Write| {
        file.write_all(&[0; 1 << 20])?;
        Err(Error::input("the disk is full"))
    };
    assert!(write_atomically(&path, fail).unwrap_err().to_string().contains("model.psr"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
