//! The colours of queues, and of the other named parts of a bar or a chart.
//!
//! Invariant: a colour depends on the name alone, so a queue has the same one on every page, in
//! every period and after every refresh.

use crate::prelude::*;

/// How many parts of one bar or chart get a colour of their own. The rest are `tone-other`.
#[cfg(feature = "ssr")]
pub const MAX_COLOURED: usize = 6;

/// The number of `.tone-N` classes in the style sheet.
const PALETTE_SIZE: u32 = 20;
/// The number of `.hatch-N` classes in the style sheet.
#[cfg(feature = "ssr")]
const HATCHES: usize = MAX_COLOURED - 1;

/// The CSS class that colours the queue at `path`.
pub fn queue_colour(path: &QueuePath) -> String {
    name_colour(path.as_str())
}

/// The CSS class that colours whatever is called `name`.
pub fn name_colour(name: &str) -> String {
    // FNV-1a: the standard library's hash may differ between the server and the browser.
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(16_777_619);
    format!("tone-{}", name.bytes().fold(2_166_136_261, step) % PALETTE_SIZE + 1)
}

/// The CSS classes of `names` that are drawn together. There are more names than colours, so one
/// whose colour an earlier name has keeps that colour, and is hatched.
#[cfg(feature = "ssr")]
pub fn colours_together(names: &[&str]) -> Vec<String> {
    let class = |(place, name): (usize, &&str)| {
        let colour = name_colour(name);
        match names[..place].iter().filter(|earlier| name_colour(earlier) == colour).count() {
            0 => colour,
            repeats => format!("{colour} hatch-{}", (repeats - 1) % HATCHES + 1),
        }
    };
    names.iter().enumerate().map(class).collect()
}

/// A small square in a queue's colour, to stand before its name.
pub fn queue_dot(path: &QueuePath) -> AnyView {
    view! { <span class=format!("queue-dot {}", queue_colour(path))></span> }.into_any()
}

#[cfg(all(test, feature = "ssr"))]
mod tests {
    use super::*;

    #[test]
    fn names_drawn_together_keep_their_colours_and_differ() {
        let names: Vec<String> = (0..200).map(|number| format!("root.team-{number}")).collect();
        let colour = name_colour(&names[0]);
        let alike = names.iter().map(String::as_str).filter(|name| name_colour(name) == colour);
        let alike: Vec<&str> = alike.take(MAX_COLOURED).collect();
        let mut classes = colours_together(&alike);
        assert!(classes.iter().all(|class| class.split(' ').next() == Some(&*colour)));
        classes.sort();
        classes.dedup();
        assert_eq!(classes.len(), MAX_COLOURED);
    }
}
