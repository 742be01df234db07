//! Between the types of the file and the types that compute.

use crate::Result;

/// A type of the file that opens as a `Core`.
pub(super) trait Open<Core> {
    /// Fails only if `Core` cannot hold it. Whether it is a sound model is checked afterwards.
    fn open(self) -> Result<Core>;
}

/// A type of the current version that holds a `Core`.
pub(super) trait Pack<Core> {
    fn pack(core: &Core) -> Self;
}

/// Declares a type of the file whose fields are those of a type that computes, and converts it
/// both ways. Fields after `..` are not in the file, and open at their default. With `<=`, the
/// type is only read: it belongs to an earlier version.
macro_rules! wire {
    ($(#[$about:meta])* struct $name:ident <= $core:path {
        $($(#[$key:meta])* $field:ident: $type:ty,)* $(.. $($absent:ident),+)?
    }) => {
        $(#[$about])*
        #[derive(serde::Deserialize)]
        pub(in crate::store) struct $name { $($(#[$key])* pub $field: $type,)* }

        impl $crate::store::wire::Open<$core> for $name {
            fn open(self) -> $crate::Result<$core> {
                type Core = $core;
                Ok(Core {
                    $($field: $crate::store::wire::Open::open(self.$field)?,)*
                    $($($absent: Default::default(),)+)?
                })
            }
        }
    };
    ($(#[$about:meta])* struct $name:ident = $core:path {
        $($(#[$key:meta])* $field:ident: $type:ty,)* $(.. $($absent:ident),+)?
    }) => {
        wire! { $(#[$about])* #[derive(serde::Serialize)] struct $name <= $core {
            $($(#[$key])* $field: $type,)* $(.. $($absent),+)?
        } }

        impl $crate::store::wire::Pack<$core> for $name {
            fn pack(core: &$core) -> Self {
                Self { $($field: $crate::store::wire::Pack::pack(&core.$field),)* }
            }
        }
    };
}
pub(super) use wire;

macro_rules! as_they_are {
    ($($type:ty),*) => {$(
        impl Open<Self> for $type {
            fn open(self) -> Result<Self> {
                Ok(self)
            }
        }

        impl Pack<Self> for $type {
            fn pack(core: &Self) -> Self {
                core.to_owned()
            }
        }
    )*};
}
as_they_are!(bool, u8, u16, u32, u64, usize, i16, i32, i64, f32, f64, String);
as_they_are!(std::collections::BTreeMap<String, String>);

impl<Core, Wire: Open<Core>> Open<Vec<Core>> for Vec<Wire> {
    fn open(self) -> Result<Vec<Core>> {
        self.into_iter().map(Open::open).collect()
    }
}

impl<Core, Wire: Pack<Core>> Pack<Vec<Core>> for Vec<Wire> {
    fn pack(core: &Vec<Core>) -> Self {
        core.iter().map(Pack::pack).collect()
    }
}

impl<Core, Wire: Open<Core>> Open<Option<Core>> for Option<Wire> {
    fn open(self) -> Result<Option<Core>> {
        self.map(Open::open).transpose()
    }
}

impl<Core, Wire: Pack<Core>> Pack<Option<Core>> for Option<Wire> {
    fn pack(core: &Option<Core>) -> Self {
        core.as_ref().map(Pack::pack)
    }
}

impl<A, B, First: Open<A>, Second: Open<B>> Open<(A, B)> for (First, Second) {
    fn open(self) -> Result<(A, B)> {
        Ok((self.0.open()?, self.1.open()?))
    }
}

impl<A, B, First: Pack<A>, Second: Pack<B>> Pack<(A, B)> for (First, Second) {
    fn pack((a, b): &(A, B)) -> Self {
        (Pack::pack(a), Pack::pack(b))
    }
}

impl<Core: Default + Copy, Wire: Open<Core>, const N: usize> Open<[Core; N]> for [Wire; N] {
    fn open(self) -> Result<[Core; N]> {
        let mut opened = [Core::default(); N];
        for (opened, wire) in opened.iter_mut().zip(self) {
            *opened = wire.open()?;
        }
        Ok(opened)
    }
}

impl<Core, Wire: Pack<Core>, const N: usize> Pack<[Core; N]> for [Wire; N] {
    fn pack(core: &[Core; N]) -> Self {
        core.each_ref().map(Pack::pack)
    }
}
