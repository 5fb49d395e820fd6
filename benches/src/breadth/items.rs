//! The four kinds of item, and checksums of what is made of them.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

/// Reduces a result to a number, which both sides of a case must agree on.
pub trait Digest: Send + 'static {
    fn digest(&self) -> u64;
}

/// An item that stands for a number, which [`digest`](Digest::digest) gives back.
pub trait Item: Digest + Clone + PartialEq + Sync + Unpin {
    const NAME: &str;

    fn new(number: u64) -> Self;
}

/// An item of 256 bytes.
#[derive(Clone, PartialEq)]
pub struct Big([u64; 32]);

macro_rules! items {
    ($($type:ty, $name:literal: |$number:ident| $new:expr, |$item:ident| $digest:expr;)+) => {$(
        impl Item for $type {
            const NAME: &str = $name;

            #[inline]
            fn new($number: u64) -> Self {
                $new
            }
        }

        impl Digest for $type {
            #[inline]
            fn digest(&self) -> u64 {
                let $item = self;
                $digest
            }
        }
    )+};
}

items! {
    u64, "u64": |number| number, |item| *item;
    String, "String": |number| to_text(number), |item| item.bytes().fold(0, |number, byte| number << 7 | u64::from(byte));
    Arc<u64>, "Arc": |number| Arc::new(number), |item| **item;
    Big, "Big": |number| Big([number; 32]), |item| item.0[0];
}

/// Three characters of seven bits, which is enough for a million items, and far cheaper than formatting.
#[inline]
fn to_text(number: u64) -> String {
    let bytes = [14, 7, 0].map(|shift| (number >> shift) as u8 & 127);
    String::from_utf8(bytes.to_vec()).expect("seven bits are ASCII")
}

macro_rules! digests {
    ($([$($param:ident),*] $type:ty: |$value:pat_param| $digest:expr;)+) => {$(
        impl<$($param: Digest),*> Digest for $type {
            #[inline]
            fn digest(&self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )+};
}

digests! {
    [] usize: |count| *count as u64;
    [] bool: |answer| u64::from(*answer);
    [A] Option<A>: |option| option.as_ref().map_or(1, A::digest);
    [A] Vec<A>: |all| all.iter().map(A::digest).fold(0, u64::wrapping_add);
    [A, B] (A, B): |(a, b)| a.digest().wrapping_add(b.digest().rotate_left(20));
}

impl<A: Digest, E: Send + 'static> Digest for Result<A, E> {
    #[inline]
    fn digest(&self) -> u64 {
        self.as_ref().map_or(1, A::digest)
    }
}

/// The items that stand for a range of numbers.
#[derive(Clone)]
pub struct Items<T>(Range<u64>, PhantomData<fn() -> T>);

impl<T> Items<T> {
    #[inline]
    pub fn new(numbers: Range<u64>) -> Self {
        Self(numbers, PhantomData)
    }
}

impl<T: Item> Iterator for Items<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.next().map(T::new)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}
