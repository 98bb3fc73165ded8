//! [`Amounts`] in half the room, for the sums that each node keeps for each queue.

use crate::prelude::*;

const NARROW_LEN: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum PackedAmounts {
    /// The amounts from `len` on are 0.
    Narrow { len: u8, amounts: [u64; NARROW_LEN] },
    /// Once there have been more resources, or an amount beyond 64 bits.
    Wide(Vec<Amount>),
}

impl PackedAmounts {
    pub const ZERO: Self = Self::Narrow { len: 0, amounts: [0; NARROW_LEN] };

    pub fn unpacked(&self) -> Amounts {
        match self {
            Self::Narrow { len, amounts } => {
                Amounts::from_slice(&amounts.map(Amount::from)[..usize::from(*len)])
            }
            Self::Wide(amounts) => Amounts::from_slice(amounts),
        }
    }

    /// As [`Amounts::apply`].
    pub fn apply(&mut self, sign: Sign, other: &[Amount]) {
        match self {
            Self::Narrow { len, amounts } => {
                let mut sums = amounts.map(Amount::from);
                sign.apply_to_each(&mut sums, other);
                let new_len =
                    usize::from(*len).max(if sign == Sign::Add { other.len() } else { 0 });
                if new_len <= NARROW_LEN && sums.iter().all(|&sum| sum <= u64::MAX.into()) {
                    (*len, *amounts) = (new_len as u8, sums.map(|sum| sum as u64));
                } else {
                    *self = Self::Wide(self.unpacked().as_slice().to_vec());
                    self.apply(sign, other);
                }
            }
            Self::Wide(amounts) => {
                if sign == Sign::Add && amounts.len() < other.len() {
                    amounts.reserve_exact(other.len() - amounts.len());
                    amounts.resize(other.len(), 0);
                }
                sign.apply_to_each(amounts, other);
            }
        }
    }

    pub fn apply_packed(&mut self, sign: Sign, other: &Self) {
        match other {
            Self::Narrow { len, amounts } => {
                self.apply(sign, &amounts.map(Amount::from)[..usize::from(*len)])
            }
            Self::Wide(amounts) => self.apply(sign, amounts),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn amounts() -> impl Strategy<Value = Vec<Amount>> {
        prop::collection::vec(prop::sample::select(vec![0, 1, 7, 1 << 63, 1 << 70]), 0..6)
    }

    proptest! {
        #[test]
        fn they_sum_as_amounts_do(steps in prop::collection::vec((any::<bool>(), amounts()), 0..8)) {
            let (mut packed, mut plain) = (PackedAmounts::ZERO, Amounts::ZERO);
            for (adds, amounts) in steps {
                let sign = if adds { Sign::Add } else { Sign::Remove };
                let mut other = PackedAmounts::ZERO;
                other.apply(Sign::Add, &amounts);
                packed.apply_packed(sign, &other);
                plain.apply(sign, &Amounts::from_slice(&amounts));
                prop_assert_eq!(&packed.unpacked(), &plain);
            }
        }
    }
}
