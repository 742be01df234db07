//! The figures behind the bar charts and plots.

use predstate::Progress;
use predstate::algebra::hankel_spectrum;
use predstate::model::Psr;

/// The longest history, and test, in the Hankel matrix.
pub const HANKEL_STEPS: usize = 10;
/// The spectrum is skipped if one step of it would take more multiplications than this.
const HANKEL_WORK: usize = 1 << 30;
/// The powers of ten that the spectrum's axis spans. Far below them, values are rounding.
const DECADES: f64 = 6.0;
const MOST_SINGULAR_VALUES: usize = 60;

/// One bar of a chart.
pub struct Bar {
    pub label: String,
    pub value: f64,
    /// From 0 to 1.
    pub length: f64,
}

impl Bar {
    /// Bars in proportion to their values.
    pub fn chart(values: impl IntoIterator<Item = (String, f64)>) -> Vec<Self> {
        let values: Vec<_> = values.into_iter().collect();
        let longest = values.iter().map(|own| own.1).fold(f64::MIN_POSITIVE, f64::max);
        let bar =
            |(label, value): (_, f64)| Self { label, value, length: value.max(0.0) / longest };
        values.into_iter().map(bar).collect()
    }

    /// The losses of a model and of its baselines, the model's first and then the lowest.
    pub fn losses(own: f64, baselines: impl Iterator<Item = (String, f64)>) -> Vec<Self> {
        let mut losses: Vec<_> =
            [("this model".into(), own)].into_iter().chain(baselines).collect();
        losses[1..].sort_by(|a, b| a.1.total_cmp(&b.1));
        Self::chart(losses)
    }
}

/// The singular values of a linear model's Hankel matrix.
pub struct Spectrum {
    /// The largest, as shares of the first, on a logarithmic scale.
    pub bars: Vec<Bar>,
    pub dimension: usize,
    /// How many are at least a hundredth of the first.
    pub strong: usize,
}

impl Spectrum {
    /// `None` if the model is too large, or its values overflow.
    pub fn of(psr: &Psr) -> Option<Self> {
        let entries: usize = psr.operators().iter().map(|own| own.values().len()).sum();
        let (dimension, progress) = (psr.dimension(), Progress::default());
        if (entries + dimension.pow(2)).saturating_mul(dimension) > HANKEL_WORK {
            return None;
        }
        let values = hankel_spectrum(psr, HANKEL_STEPS, &progress).ok()?;
        let first = values.first().filter(|first| first.is_normal())?;
        let bar = |(rank, value): (usize, &f64)| {
            let length = (1.0 + (value / first).log10() / DECADES).max(0.0);
            Bar { label: rank.to_string(), value: value / first, length }
        };
        let bars = (1..=MOST_SINGULAR_VALUES).zip(&values).map(bar).collect();
        Some(Self { bars, dimension, strong: values.partition_point(|own| *own >= first / 100.0) })
    }
}

/// Held-out predictions of about one probability, and how often they came true.
pub struct Dot {
    pub predicted: f64,
    pub observed: f64,
    pub count: f64,
    /// Wilson's 95% interval for the share that comes true.
    pub interval: (f64, f64),
}

impl Dot {
    pub fn new(predicted: f64, observed: f64, count: f64) -> Self {
        const Z_SQUARED: f64 = 1.96 * 1.96;
        let centre = count * observed + Z_SQUARED / 2.0;
        let spread = (Z_SQUARED * (count * observed * (1.0 - observed) + Z_SQUARED / 4.0)).sqrt();
        let bound = |side: f64| (centre + side * spread) / (count + Z_SQUARED);
        Self { predicted, observed, count, interval: (bound(-1.0), bound(1.0)) }
    }
}

/// A bar whose figure is in words.
pub struct CaptionedBar {
    pub label: String,
    pub caption: String,
    /// From 0 to 1.
    pub length: f64,
}

impl CaptionedBar {
    /// Bars of a label, a caption and a value each, in proportion to their values.
    pub fn chart(rows: impl IntoIterator<Item = (String, String, f64)>) -> Vec<Self> {
        let (captions, values): (Vec<_>, Vec<_>) =
            rows.into_iter().map(|(label, caption, value)| (caption, (label, value))).unzip();
        let bar = |(own, caption): (Bar, _)| Self { label: own.label, caption, length: own.length };
        Bar::chart(values).into_iter().zip(captions).map(bar).collect()
    }

    /// A bar as long as a share.
    pub fn share(label: impl Into<String>, share: f64) -> Self {
        Self { label: label.into(), caption: crate::wording::percent(share), length: share }
    }
}
