//! The totals that are printed under a table of nodes, label groups or partitions.

use allot_server::columns::unless_zero;

use super::text;
use crate::prelude::*;

/// The summed figures of a set of nodes.
pub struct NodeTotals<'a> {
    pub nodes: u64,
    pub capacity: &'a Resources,
    pub used: &'a Resources,
    pub free: &'a Resources,
    pub reserved: &'a Resources,
    /// The part of `free` that may be reserved.
    pub maybe_reserved: Option<&'a Resources>,
    pub not_ready: &'a NotReady,
}

impl NodeTotals<'_> {
    /// The resources that get a column: those of `--resource`, else the nodes' main ones.
    pub fn resources(&self, output: &OutputFlags) -> Result<Vec<ResourceName>> {
        let all = sum_resources([self.capacity, &self.not_ready.capacity]);
        Ok(output.resources(self.capacity)?.unwrap_or_else(|| main_resources(&all)))
    }

    /// How many nodes there are in each state: `13 nodes (12 ready, 1 cordoned)`.
    pub fn count_by_state(&self) -> String {
        let NotReady { cordoned, down, .. } = *self.not_ready;
        let nodes = count(self.nodes, "node");
        if cordoned + down == 0 {
            return nodes;
        }
        let ready = self.nodes - cordoned - down;
        let states = [(ready, "ready"), (cordoned, "cordoned"), (down, "down")];
        format!("{nodes} ({})", text::tally(states))
    }

    /// A line for every resource that the nodes have, main or not.
    pub fn write_totals(&self, flags: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
        let NotReady { capacity, used, .. } = self.not_ready;
        let resources = sum_resources([self.capacity, self.used, capacity, used]).present();
        let of = |amounts: &Resources, name| format::amount(name, amounts.get(name));
        Table::new(&resources)
            .name("Total", |name| resource_title_among(name, &resources))
            .number("Allocatable", |name| of(self.capacity, name))
            .number("Used", |name| of(self.used, name))
            .number("Used %", |name| format::percent(self.used.get(name), self.capacity.get(name)))
            .number("Reserved", |name| unless_zero(name, self.reserved.get(name)))
            .if_any()
            .number("Free", |name| of(self.free, name))
            .number("May be reserved", |name| {
                unless_zero(name, self.maybe_reserved.map_or(0, |amounts| amounts.get(name)))
            })
            .if_any()
            .number("Not ready", |name| unless_zero(name, capacity.get(name)))
            .if_any()
            .number("Used not ready", |name| unless_zero(name, used.get(name)))
            .if_any()
            .fitted(flags)
            .write(out)
    }
}
