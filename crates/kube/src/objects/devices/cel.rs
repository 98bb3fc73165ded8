//! Judges the simple CEL expressions by which classes and claims select devices.
//!
//! Invariant: an answer is the one that Kubernetes gives. Whatever is not understood here, or would
//! be an error there, has no answer. As in CEL, `false && x` and `true || x` have one whatever `x` is.

use std::cmp::Ordering;

use allot_model::Amount;

use super::{Device, quantity};

/// Bounds the depth of the parser's and the evaluator's recursion.
const MAX_TOKENS: usize = 400;
const MAX_NESTING: usize = 32;
const SYMBOLS: [&str; 15] =
    ["&&", "||", "==", "!=", "<=", ">=", "<", ">", "!", "(", ")", "[", "]", ".", ","];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Bool(bool),
    Int(i64),
    Text(String),
    /// In thousandths.
    Quantity(Amount),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expression {
    /// Text that is not understood.
    Unknown,
    Literal(Value),
    /// `device`, followed by these fields and keys.
    Path(Vec<String>),
    List(Vec<Expression>),
    /// An operator, a function, or a method with its receiver first.
    Call(String, Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Symbol(&'a str),
    Word(&'a str),
    Text(&'a str),
}

impl Expression {
    pub fn parse(text: &str) -> Self {
        let parsed = tokens(text).and_then(|tokens| {
            let mut parser = Parser { rest: &tokens, depth: 0 };
            let expression = parser.expression()?;
            parser.rest.is_empty().then_some(expression)
        });
        parsed.unwrap_or(Self::Unknown)
    }

    /// Whether all the expressions select the device; `None` if that cannot be told.
    pub fn all_select<'a>(
        all: impl IntoIterator<Item = &'a Self>,
        driver: &str,
        device: &Device,
    ) -> Option<bool> {
        // Kubernetes stops at the first selector that is false, and fails at an error before it.
        for expression in all {
            if !(Evaluator { driver, device }).boolean(expression)? {
                return Some(false);
            }
        }
        Some(true)
    }
}

fn tokens(mut text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    while tokens.len() <= MAX_TOKENS {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Some(tokens) };
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let token;
        (token, text) = if matches!(first, '"' | '\'') {
            let (inside, rest) = text[1..].split_once(first)?;
            (!inside.contains('\\')).then_some((Token::Text(inside), rest))?
        } else if is_in_word(first) {
            let (word, rest) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
            (Token::Word(word), rest)
        } else {
            let symbol = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol))?;
            (Token::Symbol(symbol), &text[symbol.len()..])
        };
        tokens.push(token);
    }
    None
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    depth: usize,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.rest.split_off_first().copied()
    }

    /// Takes the next token if it is one of `wanted`.
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let (Token::Symbol(found) | Token::Word(found)) = *self.rest.first()? else { return None };
        wanted.contains(&found).then(|| self.next())?;
        Some(found)
    }

    fn expression(&mut self) -> Option<Expression> {
        self.depth += 1;
        let expression = if self.depth > MAX_NESTING { None } else { self.binary(0) };
        self.depth -= 1;
        expression
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        const LEVELS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">=", "in"]];
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            left = Expression::Call(operator.into(), vec![left, self.binary(level + 1)?]);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Expression> {
        if self.take(&["!"]).is_some() {
            return Some(Expression::Call("!".into(), vec![self.unary()?]));
        }
        let mut value = self.primary()?;
        while let Some(mark) = self.take(&[".", "["]) {
            let name = match (mark, self.next()?) {
                (".", Token::Word(name)) => name,
                ("[", Token::Text(key)) => self.take(&["]"]).and(Some(key))?,
                _ => return None,
            };
            if mark == "." && self.take(&["("]).is_some() {
                value = Expression::Call(name.into(), [vec![value], self.list(")")?].concat());
            } else if let Expression::Path(path) = &mut value {
                path.push(name.into());
            } else {
                return None;
            }
        }
        Some(value)
    }

    fn primary(&mut self) -> Option<Expression> {
        Some(match self.next()? {
            Token::Text(text) => Expression::Literal(Value::Text(text.into())),
            Token::Symbol("(") => {
                let inside = self.expression()?;
                self.take(&[")"]).and(Some(inside))?
            }
            Token::Symbol("[") => Expression::List(self.list("]")?),
            Token::Word("device") => Expression::Path(Vec::new()),
            Token::Word(word) if let Ok(value) = word.parse() => {
                Expression::Literal(Value::Bool(value))
            }
            Token::Word(word) if let Ok(value) = word.parse() => {
                Expression::Literal(Value::Int(value))
            }
            Token::Word(function) => {
                self.take(&["("])?;
                Expression::Call(function.into(), self.list(")")?)
            }
            Token::Symbol(_) => return None,
        })
    }

    fn list(&mut self, end: &str) -> Option<Vec<Expression>> {
        let mut items = Vec::new();
        while self.take(&[end]).is_none() {
            if !items.is_empty() {
                self.take(&[","])?;
            }
            items.push(self.expression()?);
        }
        Some(items)
    }
}

struct Evaluator<'a> {
    driver: &'a str,
    device: &'a Device,
}

impl Evaluator<'_> {
    fn boolean(&self, expression: &Expression) -> Option<bool> {
        if let Value::Bool(value) = self.value(expression)? { Some(value) } else { None }
    }

    fn value(&self, expression: &Expression) -> Option<Value> {
        match expression {
            Expression::Literal(value) => Some(value.clone()),
            Expression::Path(path) => match path.as_slice() {
                [field] if field == "driver" => Some(Value::Text(self.driver.into())),
                [map, domain, name] => self.entry(map, domain, name)??.clone(),
                _ => None,
            },
            Expression::Call(name, arguments) => match self.special_form(name, arguments) {
                Some(result) => result.map(Value::Bool),
                None => {
                    let values = arguments.iter().map(|argument| self.value(argument));
                    call(name, &values.collect::<Option<Vec<_>>>()?)
                }
            },
            Expression::Unknown | Expression::List(_) => None,
        }
    }

    /// `None` if `map` is not one of a device's maps.
    fn entry(&self, map: &str, domain: &str, name: &str) -> Option<Option<&Option<Value>>> {
        let map = match map {
            "attributes" => &self.device.attributes,
            "capacity" => &self.device.capacity,
            _ => return None,
        };
        Some(map.get(&format!("{domain}/{name}")))
    }

    /// The result of a call that does not need the value of each argument; `None` for any other.
    fn special_form(&self, name: &str, arguments: &[Expression]) -> Option<Option<bool>> {
        let has =
            |map: &str, domain: &str, name: &str| Some(self.entry(map, domain, name)?.is_some());
        Some(match (name, arguments) {
            ("&&" | "||", [left, right]) => {
                let decisive = name == "||";
                match (self.boolean(left), self.boolean(right)) {
                    (left, right) if [left, right].contains(&Some(decisive)) => Some(decisive),
                    (left, right) => left.and(right),
                }
            }
            ("has", [Expression::Path(path)]) if let [map, domain, name] = path.as_slice() => {
                has(map, domain, name)
            }
            ("in", [Expression::Literal(Value::Text(name)), Expression::Path(path)])
                if let [map, domain] = path.as_slice() =>
            {
                has(map, domain, name)
            }
            ("in", [item, Expression::List(items)]) => {
                let items: Option<Vec<_>> = items.iter().map(|item| self.value(item)).collect();
                self.value(item).zip(items).map(|(item, items)| items.contains(&item))
            }
            _ => return None,
        })
    }
}

fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    use Value::{Bool, Int, Quantity, Text};
    Some(match (name, arguments) {
        ("!", [Bool(value)]) => Bool(!value),
        ("quantity", [Text(text)]) => quantity(text)?,
        ("lowerAscii", [Text(text)]) => Text(text.to_ascii_lowercase()),
        ("startsWith", [Text(text), Text(part)]) => Bool(text.starts_with(part)),
        ("endsWith", [Text(text), Text(part)]) => Bool(text.ends_with(part)),
        ("contains", [Text(text), Text(part)]) => Bool(text.contains(part)),
        ("compareTo", [Quantity(left), Quantity(right)]) => Int(left.cmp(right) as i64),
        ("isGreaterThan", [Quantity(left), Quantity(right)]) => Bool(left > right),
        ("isLessThan", [Quantity(left), Quantity(right)]) => Bool(left < right),
        ("==" | "!=", [Quantity(left), Quantity(right)]) => Bool(compare(name, left.cmp(right))?),
        (_, [Bool(left), Bool(right)]) => Bool(compare(name, left.cmp(right))?),
        (_, [Int(left), Int(right)]) => Bool(compare(name, left.cmp(right))?),
        (_, [Text(left), Text(right)]) => Bool(compare(name, left.cmp(right))?),
        _ => return None,
    })
}

fn compare(operator: &str, order: Ordering) -> Option<bool> {
    Some(match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn an_expression_is_judged_with_certainty_or_not_at_all() {
        let given = json!({
            "attributes": {"model": {"string": "A100"}, "index": {"int": 3}, "v": {"version": "1.0.0"}},
            "capacity": {"memory": {"value": "40Gi"}},
        });
        let device = Device::convert(from_value(given).unwrap(), "d.io");
        let (deep, long) = ("(".repeat(150) + "true" + &")".repeat(150), "!".repeat(100_000));
        for (text, expected) in [
            ("device.driver == 'd.io'", Some(true)),
            (r#"device.driver == "e.io" && device.attributes["e.io"].absent"#, Some(false)),
            ("device.attributes['d.io'].absent == 1", None),
            ("device.attributes['d.io'].absent == 1 || true", Some(true)),
            ("true || false && false", Some(true)),
            ("!(device.attributes['d.io']['index'] >= 4)", Some(true)),
            ("device.attributes['d.io'].model in ['H100', 'T4']", Some(false)),
            ("device.attributes['d.io'].model.lowerAscii().startsWith('a1')", Some(true)),
            ("device.attributes['d.io'].model.matches('^A')", None),
            ("device.attributes['d.io'].v == '1.0.0'", None),
            ("has(device.attributes['d.io'].v) && !('w' in device.attributes['d.io'])", Some(true)),
            ("device.capacity['d.io'].memory.compareTo(quantity('40Gi')) >= 0", Some(true)),
            ("device.capacity['d.io'].memory.isGreaterThan(quantity('80G'))", Some(false)),
            ("device.attributes['d.io'].index + 1 == 4", None),
            ("device.attributes['d.io'].index == 3.0", None),
            ("true ? false : true", None),
            ("'é", None),
            ("", None),
            (&deep, None),
            (&long, None),
        ] {
            let judged = Expression::all_select([&Expression::parse(text)], "d.io", &device);
            assert_eq!(judged, expected, "{text}");
        }
    }
}
