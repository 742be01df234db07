/// Defines an enum of settings whose names are the same in every interface.
#[macro_export]
#[doc(hidden)]
macro_rules! named_choices {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $choice:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $choice,)*
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$choice),*];
            /// The name of every choice.
            pub const NAMES: &[&str] = &[$($text),*];

            /// Its name.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl $crate::strum::VariantNames for $name {
            const VARIANTS: &[&str] = Self::NAMES;
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                Self::ALL.iter().copied().find(|choice| choice.name() == name).ok_or_else(|| {
                    $crate::Error::setting(format!("{name:?} is not one of {}", Self::NAMES.join(", ")))
                })
            }
        }
    };
}
