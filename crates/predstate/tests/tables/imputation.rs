//! Multiple imputation by Rubin's rules, and samples that copy no more than chance.

use predstate::Progress;
use predstate::table::TableSampling;

use super::*;

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

fn slope(x: &[f64], y: &[f64]) -> f64 {
    let centre = mean(x);
    let products: f64 = x.iter().zip(y).map(|(x, y)| (x - centre) * y).sum();
    products / (variance(x) * (x.len() - 1) as f64)
}

#[test]
fn copies_vary_as_much_as_the_posterior_of_a_share() {
    // With 100 cells seen and 300 empty, the empty ones' share has the beta-binomial variance
    // p(1 − p)·(1/300 + 1/100). Draws from one model would give a quarter of that.
    let table = generated("y,site", 400, |row| {
        format!("{},x", if row < 100 { (row % 2).to_string() } else { String::new() })
    });
    let later = generated("y,site", 300, |_| ",x".into());
    for method in [TableMethod::Auto, TableMethod::Nbe] {
        let model = quick(method).fit(&table).unwrap();
        for (rows, seen) in [(&table, 100), (&later, 0)] {
            let drawn = parsed(&imputed(&model, rows, Some(150)), "y");
            let shares: Vec<_> = drawn.chunks(seen + 300).map(|copy| mean(&copy[seen..])).collect();
            assert_close(variance(&shares) / (0.25 / 300.0 + 0.25 / 100.0), 1.0, 0.4);
        }
    }
}

#[test]
fn copies_keep_a_slope_though_high_values_are_missing() {
    let mut random = stream(8, 0);
    let rows: Vec<_> = (0..400).map(|_| (normal(&mut random), 0.5 * normal(&mut random))).collect();
    let is_seen = |row: usize| rows[row].0 < 0.3 || row.is_multiple_of(5);
    let table = generated("x,y", rows.len(), |row| {
        let (x, noise) = rows[row];
        format!("{x:.4},{}", if is_seen(row) { format!("{:.4}", x + noise) } else { String::new() })
    });
    let drawn = imputed(&quick(TableMethod::Auto).fit(&table).unwrap(), &table, Some(40));
    let (x, y) = (parsed(&drawn, "x"), parsed(&drawn, "y"));
    let slopes: Vec<_> = x.chunks(400).zip(y.chunks(400)).map(|(x, y)| slope(x, y)).collect();
    let (x, y): (Vec<_>, Vec<_>) =
        (0..400).filter(|&row| is_seen(row)).map(|row| (x[row], y[row])).unzip();
    // Only y is missing, so the complete rows' slope is the efficient estimate.
    assert_close(mean(&slopes), slope(&x, &y), 0.03);
    assert!(variance(&slopes) > 0.015_f64.powi(2));
}

#[test]
fn an_overfitted_model_copies_only_as_often_as_chance() {
    let mut random = stream(9, 0);
    let header = "a,b,c,d,e,f,g,h,i,j,k,l";
    let lines: Vec<_> = (0..60)
        .map(|_| [(); 12].map(|()| ["0", "1"][random.random_range(0..2)]).join(","))
        .collect();
    let learner = TableLearner { states: Some(16), prior: Some(0.1), ..quick(TableMethod::Lidd) };
    let model = learner.fit(&generated(header, 60, |row| lines[row].clone())).unwrap();
    let copied = |allow_copies| {
        let settings = TableSampling { count: 4000, allow_copies, ..TableSampling::default() };
        let drawn = model.sample_with(&settings, &Progress::default()).unwrap();
        let columns: Vec<_> = header.split(',').map(|name| texts(&drawn, name)).collect();
        let line =
            |row: usize| columns.iter().map(|cells| cells[row]).collect::<Vec<_>>().join(",");
        (0..4000).filter(|&row| lines.iter().filter(|own| **own == line(row)).count() == 1).count()
            as f64
            / 4000.0
    };
    // Any 60 of the 4,096 rows have a chance of 1.5%.
    assert!(copied(true) > 0.05 && copied(false) < 0.025);
    assert_close(copied(true), model.copy_rates().seen, 0.03);
}
