//! The tables, and the look-ups into them.

mod autoscaling;
mod cloudtrail;
mod cloudwatch;
mod containers;
mod dynamodb;
pub mod ec2;
mod elb;
mod events;
mod iam;
mod kms;
mod lambda;
mod messaging;
mod rds;
mod route53;
mod s3;
mod secrets;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

pub use self::iam::{GROUPS, INLINE_POLICIES, MANAGED_POLICIES, USERS};
use super::names;
use super::table::{Row, Table, Type};
use crate::model::{Change, Member, Op, Selector};

/// What a file of tables needs.
mod prelude {
    pub(super) use super::or_on_the_member;
    pub use crate::catalog::Exchange;
    pub use crate::catalog::declare::Declarer;
    pub use crate::catalog::field::*;
    pub use crate::catalog::node::Node;
    pub(in crate::catalog) use crate::catalog::read::{self, Part};
    pub use crate::catalog::table::Declares::{self, As, Exclusive, Members, Names};
    pub use crate::catalog::table::Does::*;
    pub use crate::catalog::table::{Table, primary, row, separate};
    pub use crate::model::{Change, Declaration, Member, Op};
}

#[rustfmt::skip]
const SERVICES: [&[Table]; 18] = [
    ec2::COMPUTE, ec2::NETWORK, ec2::ROUTING, iam::TABLES, s3::TABLES, rds::TABLES, dynamodb::TABLES,
    lambda::TABLES, containers::TABLES, autoscaling::TABLES, elb::TABLES, route53::TABLES, kms::TABLES,
    messaging::TABLES, secrets::TABLES, cloudwatch::TABLES, events::TABLES, cloudtrail::TABLES,
];

type Entry = (&'static Table, &'static Row);

pub fn tables() -> impl Iterator<Item = &'static Table> {
    SERVICES.into_iter().flatten()
}

pub fn row(service: &str, event: &str) -> Option<Entry> {
    static ROWS: LazyLock<HashMap<(&str, &str), Entry>> = LazyLock::new(|| {
        let rows = tables().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
        rows.map(|(table, row)| ((table.service(), row.event), (table, row))).collect()
    });
    ROWS.get(&(service, event)).copied()
}

/// The places of a Terraform type in the tables. One type may declare pieces of several kinds.
pub fn types(name: &str) -> &'static [(&'static Table, &'static Type)] {
    static TYPES: LazyLock<HashMap<&str, Vec<(&Table, &Type)>>> = LazyLock::new(|| {
        let mut types: HashMap<_, Vec<_>> = HashMap::new();
        for table in tables() {
            table.types.iter().for_each(|it| types.entry(it.name).or_default().push((table, it)));
        }
        types
    });
    TYPES.get(name).map_or(&[], Vec::as_slice)
}

/// The load balancer's types are also spelled with `alb`.
pub fn current_name(kind: &str) -> Cow<'_, str> {
    kind.strip_prefix("aws_alb").map_or(kind.into(), |rest| format!("aws_lb{rest}").into())
}

/// Lets a link between two objects count on the other one, in this set of its own, where no state
/// knows the first.
fn or_on_the_member(changes: &mut Vec<Change>, kind: &str, set: &str) {
    for change in changes {
        let Some(other) = change.op.item().map(|it| names::name(kind, &it.describe(set))) else {
            continue;
        };
        let member = Member::keyed(&change.subject.id, "");
        let op = match change.op {
            Op::Add { .. } => Op::Add { set: set.into(), member },
            _ => Selector::of(member.item).removal(set),
        };
        change.or.push(Change::new(&other, op));
    }
}
