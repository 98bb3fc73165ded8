//! The scale of a column of queues' bars: one for all, or each against its own limit.

use crate::prelude::*;

/// A max of less than this part of the capacity leaves too little of a bar to read.
const SLIVER_OF_MAX: Amount = 5;
/// The same for a guarantee, which usage may exceed many times over.
const SLIVER_OF_GUARANTEE: Amount = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum BarScale {
    /// The full width of every bar is the ready capacity of its scope.
    Capacity,
    /// The full width of a bar is the `whole` of its [`Fullness`].
    OwnLimit,
}

impl BarScale {
    /// The scale in the page's `scale` parameter.
    pub fn asked(page_url: &PageUrl) -> Option<Self> {
        match page_url.params.get("scale")? {
            "capacity" => Some(Self::Capacity),
            "limit" => Some(Self::OwnLimit),
            _ => None,
        }
    }

    /// [`Self::OwnLimit`] if most of the limits of `gauges` are slivers of the capacity.
    pub fn suited_to(gauges: &[UsageBar]) -> Self {
        let (mut limits, mut slivers) = (0, 0);
        for gauge in gauges {
            let Fullness { whole, base, .. } = gauge.fullness();
            let times = match base {
                FullnessBase::Max => SLIVER_OF_MAX,
                FullnessBase::Guarantee => SLIVER_OF_GUARANTEE,
                FullnessBase::Capacity => continue,
            };
            limits += 1;
            slivers += usize::from(whole.saturating_mul(times) < gauge.capacity);
        }
        if slivers * 2 > limits { Self::OwnLimit } else { Self::Capacity }
    }

    pub fn bar(self, gauge: &UsageBar) -> AnyView {
        match self {
            Self::Capacity => bar(gauge),
            Self::OwnLimit => limit_bar(gauge),
        }
    }
}

/// The legend of `gauges`, and a switch between the scales if any of them has a limit. `scale` is
/// `None` if they have different ones.
pub fn legend_with_scales(
    scale: Option<BarScale>,
    gauges: &[UsageBar],
    page_url: &PageUrl,
) -> AnyView {
    let choice =
        |of, value, title| switch_link(page_url.with("scale", value), scale == Some(of), title);
    let has_limit = |gauge: &UsageBar| gauge.fullness().base != FullnessBase::Capacity;
    let scales = when(scale == Some(BarScale::OwnLimit) || gauges.iter().any(has_limit), || {
        let choices = vec![
            choice(BarScale::OwnLimit, "limit", "Own limit"),
            choice(BarScale::Capacity, "capacity", "Capacity"),
        ];
        block("scales", [muted("Scale"), switch("Scale", choices)])
    });
    block("card-foot", [scaled_legend(gauges, scale.unwrap_or(BarScale::Capacity)), scales])
}
