//! The functions on numbers and on IP address ranges.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use crate::terraform::eval::number::Number;
use crate::terraform::eval::{NoResult, Outcome, Type, Value};

/// Terraform's own limit on the length of a `range`.
const MAX_RANGE: usize = 1024;

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Value> {
    let result = match (name, arguments) {
        ("abs", [number]) => Number::new(number.to_number()?.get().abs()),
        ("ceil", [number]) => Number::new(number.to_number()?.get().ceil()),
        ("floor", [number]) => Number::new(number.to_number()?.get().floor()),
        ("max", _) => numbers(arguments)?.into_iter().reduce(|a, b| if b > a { b } else { a }),
        ("min", _) => numbers(arguments)?.into_iter().reduce(|a, b| if b < a { b } else { a }),
        ("sum", [list]) => {
            let numbers = numbers(list.to_items()?)?;
            let (first, others) = numbers.split_first().ok_or(NoResult::Fails)?;
            others.iter().try_fold(*first, |sum, number| sum.apply("+", *number))
        }
        ("range", [end]) => return range(0, end.to_whole()?, None),
        ("range", [start, end]) => return range(start.to_whole()?, end.to_whole()?, None),
        ("range", [start, end, step]) => {
            return range(start.to_whole()?, end.to_whole()?, Some(step.to_whole()?));
        }
        ("cidrsubnet", [range, bits, index]) => {
            let subnet = subnet(range.to_text()?, bits.to_whole()?, index.to_whole()?);
            return subnet.map(|subnet| Value::string(subnet.to_string())).ok_or(NoResult::Unknown);
        }
        _ => None,
    };
    result.map(|number| Value::number(Some(number))).ok_or(NoResult::Unknown)
}

fn numbers(values: &[Value]) -> Outcome<Vec<Number>> {
    values.iter().map(Value::to_number).collect()
}

fn range(start: i64, end: i64, step: Option<i64>) -> Outcome<Value> {
    let step = step.unwrap_or(if end < start { -1 } else { 1 });
    let steps = std::iter::successors(Some(start), |number| Some(number + step));
    let within = steps.take_while(|number| (end - number).signum() == step.signum());
    let numbers: Vec<_> = within.take(MAX_RANGE).collect();
    if step == 0 || numbers.len() == MAX_RANGE || numbers.is_empty() && start != end {
        return Err(NoResult::Unknown);
    }
    let items = numbers.into_iter().map(|number| Value::number(Number::new(number as f64)));
    Ok(Value::list(Type::Number, items.collect()))
}

/// The subnet at `index` among those that are `bits` longer than an IPv4 range.
fn subnet(text: &str, bits: i64, index: i64) -> Option<Ipv4Net> {
    let range = text.parse::<Ipv4Net>().ok().filter(|range| range.to_string() == text)?;
    let bits = u8::try_from(bits).ok()?;
    let length = range.prefix_len().checked_add(bits).filter(|length| (1..=32).contains(length))?;
    let index = u32::try_from(index).ok().filter(|index| u64::from(*index) < 1 << bits)?;
    let address = u32::from(range.network()) | index << (32 - length);
    Ipv4Net::new(Ipv4Addr::from(address), length).ok()
}
