//! Amounts as spreadsheets write them: `512 GiB`, `1,5`, `262 144`.
//!
//! In `1,024` the comma may separate thousands or decimals. The file's other amounts decide where
//! they can; otherwise the number gets a warning or an error.

use allot_model::format::excerpt;
use allot_model::{Amount, Quantity, QuantityError, ResourceName, Unit};

/// Characters that are only ever thousands separators.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

/// A unit, as the suffix that Kubernetes has for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct UnitSuffix(&'static str);

impl UnitSuffix {
    pub fn named(word: &str, resource: &ResourceName) -> Option<Self> {
        const PREFIXES: [&str; 12] =
            ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "k", "M", "G", "T", "P", "E"];
        let word = word.to_ascii_lowercase();
        let suffix = match (resource.unit(), word.as_str()) {
            (Unit::Millicores, "m" | "milli" | "millicores" | "millicpu") => "m",
            (Unit::Millicores, "core" | "cores" | "count" | "vcpu" | "vcpus") => "",
            (Unit::Count, "count") | (Unit::Bytes, "b" | "bytes") => "",
            (Unit::Bytes, word) => {
                let prefix = word.strip_suffix('b').unwrap_or(word);
                PREFIXES.into_iter().find(|known| known.eq_ignore_ascii_case(prefix))?
            }
            _ => return None,
        };
        Some(Self(suffix))
    }

    pub fn parse(word: &str, resource: &ResourceName) -> Result<Self, AmountError> {
        let unknown =
            || AmountError::UnknownUnit { unit: excerpt(word), resource: resource.clone() };
        Self::named(word, resource).ok_or_else(unknown)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum AmountError {
    #[error("the number has no unit")]
    NoUnit,
    #[error("`{0}` is not a number from 0 up, with or without a unit")]
    NotANumber(String),
    #[error("`{0}` may have lost digits to its exponent; format the column as a plain number")]
    Rounded(String),
    #[error("`{unit}` is not a unit of {resource}")]
    UnknownUnit { unit: String, resource: ResourceName },
    #[error("`{0}` could be in megabytes or in thousandths of a byte; write MB or MiB")]
    Milli(String),
    #[error(
        "`{0}` could have thousands or decimals; write it with no mark, or add a fourth decimal"
    )]
    Ambiguous(String),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
}

pub(super) struct ParsedAmount {
    pub amount: Amount,
    /// Set the first time in a file that a decimal mark is guessed.
    pub warning: Option<String>,
}

/// How one file writes its numbers.
pub(super) struct NumberFormat {
    comma_separated: bool,
    /// Whether some number can only have `.` as its decimal mark.
    shows_point: bool,
    /// Whether some number can only have `,` as its decimal mark.
    shows_comma: bool,
    has_guessed: bool,
}

impl NumberFormat {
    pub fn new(delimiter: u8) -> Self {
        let comma_separated = delimiter == b',';
        Self { comma_separated, shows_point: false, shows_comma: false, has_guessed: false }
    }

    /// Records what `cell` reveals about the file's decimal mark.
    pub fn learn(&mut self, cell: &str) {
        let (number, _) = split(cell);
        if number.contains(['.', ',']) {
            let (point, comma) = (plain(number, '.', ','), plain(number, ',', '.'));
            self.shows_point |= point.is_some() && comma.is_none();
            self.shows_comma |= comma.is_some() && point.is_none();
        }
    }

    /// Reads `cell`, whose own unit wins over its column's.
    pub fn amount(
        &mut self,
        cell: &str,
        resource: &ResourceName,
        column: Option<UnitSuffix>,
    ) -> Result<ParsedAmount, AmountError> {
        let (number, mut unit) = split(cell);
        let mut warning = None;
        let mut number = match (plain(number, '.', ','), plain(number, ',', '.')) {
            (None, None) => return Err(AmountError::NotANumber(excerpt(cell))),
            (Some(point), Some(comma)) if point != comma => {
                match (self.shows_point, self.shows_comma) {
                    (true, false) => point,
                    (false, true) => comma,
                    // Where commas separate cells, a point is the usual decimal mark.
                    (false, false) if self.comma_separated && number.contains('.') => {
                        if !std::mem::replace(&mut self.has_guessed, true) {
                            warning =
                                Some(format!("the point in `{number}` is read as a decimal point"));
                        }
                        point
                    }
                    _ => return Err(AmountError::Ambiguous(excerpt(cell))),
                }
            }
            (Some(only), _) | (_, Some(only)) => only,
        };

        if let Some(power) = unit.strip_prefix(['e', 'E']).and_then(|digits| digits.parse().ok()) {
            number = shifted(&number, power).ok_or_else(|| AmountError::Rounded(excerpt(cell)))?;
            unit = "";
        }
        let is_bytes = resource.unit() == Unit::Bytes;

        let UnitSuffix(suffix) = match (unit, column) {
            ("", Some(scale)) => scale,
            ("", None) if is_bytes && number.contains(|c| matches!(c, '1'..='9')) => {
                return Err(AmountError::NoUnit);
            }
            ("", None) => UnitSuffix(""),
            ("m", _) if is_bytes => return Err(AmountError::Milli(excerpt(cell))),

            _ => UnitSuffix::parse(unit, resource)?,
        };
        Ok(ParsedAmount { amount: Quantity::amount(&(number + suffix), resource)?, warning })
    }
}

/// `number` times 10^`power`, if all its whole digits are written. A spreadsheet saves a long
/// number as `5.49756E+11`, and the rest of it is gone.
fn shifted(number: &str, power: usize) -> Option<String> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let (moved, rest) = fraction.split_at_checked(power)?;
    Some(format!("{whole}{moved}.{rest}"))
}

/// A cell's number, and whatever follows it.
fn split(cell: &str) -> (&str, &str) {
    let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',') || GROUPING.contains(&c);
    let unit = cell.trim_start_matches(in_number);
    (cell[..cell.len() - unit.len()].trim_end(), unit)
}

/// `number` as digits and a point, if it is well formed with these marks.
fn plain(number: &str, decimal: char, thousands: char) -> Option<String> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = number.split_once(decimal).unwrap_or((number, ""));
    let mut groups = whole.split(|c| c == thousands || GROUPING.contains(&c));
    let mut digits = groups.next().filter(|first| is_digits(first))?.to_owned();
    let may_be_grouped = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    for group in groups {
        if !(may_be_grouped && group.len() == 3 && is_digits(group)) {
            return None;
        }
        digits.push_str(group);
    }
    match fraction {
        "" => Some(digits).filter(|digits| !digits.is_empty()),
        _ => is_digits(fraction).then(|| format!("{digits}.{fraction}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last of `cells`, in a file with semicolons that has them all.
    fn read(cells: &[&str], resource: ResourceName) -> Result<Amount, AmountError> {
        let mut number_format = NumberFormat::new(b';');
        cells.iter().for_each(|cell| number_format.learn(cell));
        number_format.amount(cells.last().unwrap(), &resource, None).map(|read| read.amount)
    }

    #[test]
    fn numbers_with_one_reading_need_no_context() {
        for (cell, millicores) in [
            ("1,5", 1500),
            ("1.5", 1500),
            ("0,125", 125),
            ("1 024", 1_024_000),
            ("1.024,5", 1_024_500),
            ("1,024,000m", 1_024_000),
            ("8 cores", 8000),
            ("1.28E+02", 128_000),
        ] {
            assert_eq!(read(&[cell], ResourceName::cpu()), Ok(millicores), "{cell}");
        }
        for cell in ["-1", "n/a", "1,2,3", "1 5", "."] {
            assert_eq!(
                read(&[cell], ResourceName::cpu()),
                Err(AmountError::NotANumber(cell.into()))
            );
        }
    }

    #[test]
    fn other_cells_decide_what_a_mark_before_three_digits_is() {
        let cpu = |cells| read(cells, ResourceName::cpu());
        assert_eq!(cpu(&["0,5", "1.024"]), Ok(1_024_000));
        assert_eq!(cpu(&["0.5", "1.024"]), Ok(1024));
        assert_eq!(cpu(&["1,024"]), Err(AmountError::Ambiguous("1,024".into())));
        assert_eq!(cpu(&["0,5", "0.5", "1.024"]), Err(AmountError::Ambiguous("1.024".into())));
    }

    #[test]
    fn memory_needs_a_unit_that_has_one_meaning() {
        let memory = |cell| read(&[cell], ResourceName::memory());
        assert_eq!(memory("512 GiB"), Ok(512 << 30));
        assert_eq!(memory("512GB"), Ok(512_000_000_000));
        assert_eq!(memory("1,5 Ti"), Ok(3 << 39));
        assert_eq!(memory("0"), Ok(0));
        assert_eq!(memory("512"), Err(AmountError::NoUnit));
        assert_eq!(memory("512m"), Err(AmountError::Milli("512m".into())));
        assert_eq!(memory("5.5E+11"), Err(AmountError::Rounded("5.5E+11".into())));
    }
}
