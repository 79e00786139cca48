//! EC2. Its ids are unique across its resource types, so the ledger gives all its objects the one
//! kind `ec2`.

mod compute;
mod groups;
mod instances;
mod network;
mod routing;
mod rule_calls;
mod tag_calls;

pub use self::compute::TABLES as COMPUTE;
pub use self::groups::custom_vpc;
pub use self::network::TABLES as NETWORK;
pub use self::routing::{ROUTE, TABLES as ROUTING};
pub use self::rule_calls::single as single_rule;
