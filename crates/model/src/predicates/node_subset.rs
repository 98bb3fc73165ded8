//! A set of one cluster's nodes as short text, for a condition that is too long to spell in a URL.

use std::fmt;
use std::str::FromStr;

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const NODES_PER_DIGIT: u32 = 6;

/// As text it is the checksum in hex, a dot, and a bitmap in base 64: 843 characters for 5,000 nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeSubset {
    /// The numbers by which the cluster knows the nodes, in ascending order.
    pub numbers: Vec<u32>,
    /// Of the nodes' names. A number may pass to another node, and the set must then be refused.
    pub checksum: u32,
}

impl NodeSubset {
    /// The 32-bit FNV-1a hash of `names`, which is the same in every process.
    pub fn checksum_of<'a>(names: impl Iterator<Item = &'a str>) -> u32 {
        let bytes = names.flat_map(|name| name.bytes().chain([0]));
        bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }
}

impl fmt::Display for NodeSubset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = self.numbers.iter().max().map_or(0, |last| last / NODES_PER_DIGIT + 1);
        let mut digits = vec![0_usize; length as usize];
        for number in &self.numbers {
            digits[(number / NODES_PER_DIGIT) as usize] |= 1 << (number % NODES_PER_DIGIT);
        }
        let bitmap: String = digits.into_iter().map(|digit| char::from(DIGITS[digit])).collect();
        write!(f, "{:08x}.{bitmap}", self.checksum)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it is not a set of nodes from the link of an explanation")]
pub struct NodeSubsetError;

impl FromStr for NodeSubset {
    type Err = NodeSubsetError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (checksum, bitmap) = text.split_once('.').ok_or(NodeSubsetError)?;
        let checksum = u32::from_str_radix(checksum, 16).map_err(|_| NodeSubsetError)?;
        let mut numbers = Vec::new();
        for (byte, place) in bitmap.bytes().zip(0..u32::MAX / NODES_PER_DIGIT) {
            let digit = DIGITS.iter().position(|&digit| digit == byte).ok_or(NodeSubsetError)?;
            let bits = (0..NODES_PER_DIGIT).filter(|bit| digit >> bit & 1 == 1);
            numbers.extend(bits.map(|bit| place * NODES_PER_DIGIT + bit));
        }
        Ok(Self { numbers, checksum })
    }
}
