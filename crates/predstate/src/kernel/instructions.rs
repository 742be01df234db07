//! The choice of SIMD instructions, made once at run time.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd, SimdBase};

/// A set of vector instructions that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct Instructions {
    name: &'static str,
    pub(crate) level: Level,
}

impl Instructions {
    pub(super) const MOST_LANES: usize = 8;

    /// Every set that the kernel can use here, widest first. The baseline is SSE2, or NEON.
    pub fn available() -> Vec<Self> {
        let mut sets = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            let found = Level::new();
            sets.extend(found.as_avx512().map(|set| ("avx512", Level::Avx512(set))));
            sets.extend(found.as_avx2().map(|set| ("avx2", Level::Avx2(set))));
        }
        sets.push(("baseline", Level::baseline()));
        sets.into_iter().map(|(name, level)| Self { name, level }).collect()
    }

    /// The widest set, unless the environment variable `PREDSTATE_SIMD` names another.
    #[inline]
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Instructions> = LazyLock::new(|| {
            let (sets, wanted) = (Instructions::available(), std::env::var("PREDSTATE_SIMD"));
            *sets.iter().find(|set| wanted.as_deref() == Ok(set.name)).unwrap_or(&sets[0])
        });
        *CHOSEN
    }

    /// `avx512`, `avx2` or `baseline`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// How many `f64` a vector holds.
    pub(super) fn lanes(self) -> usize {
        fn of<S: Simd>(_: S) -> usize {
            S::f64s::LEN
        }
        super::vectorized!(self, simd => of(simd))
    }
}

/// Runs an expression with `simd` bound to the token of some [`Instructions`], by default those
/// chosen. It is `fearless_simd::dispatch!` with no copy for SSE4, which adds nothing for floats.
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        $crate::kernel::vectorized!($crate::kernel::Instructions::chosen(), $simd => $body)
    };
    ($instructions:expr, $simd:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match $instructions.level {
            fearless_simd::Level::Avx512($simd) => {
                fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
            }
            fearless_simd::Level::Avx2($simd) => {
                fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
            }
            level => {
                let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!($instructions.level, $simd => $body);
        result
    }};
}
pub(crate) use vectorized;
