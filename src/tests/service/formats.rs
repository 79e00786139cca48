//! A deployment keeps working with the rows that an earlier release stored.

use serde_json::json;

use super::site::Site;
use crate::model::Status::Open;
use crate::ports::RowStore;
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::finish;
use crate::util::threads::locked;

/// Written by the release that introduced the format. Never rewrite it.
const FORMAT_1_ROWS: &str = include_str!("../../../tests/integration/formats/shelf-1.jsonl");

#[test]
fn the_first_row_store_still_opens() {
    let site = Site::new(0);
    site.write("main", 1, &[group(&[block(22, LAN)]), instance(json!({}))]).wait(3600);
    locked(&site.aws.row_store.0).clear();
    for line in FORMAT_1_ROWS.lines() {
        let (group, name, body): (&str, &str, String) = serde_json::from_str(line).unwrap();
        assert!(finish(site.aws.row_store.swap(group, name, body, 0)).unwrap());
    }

    // The state cannot be read, so the finding can come only from the stored index.
    site.conditions().down.extend(["list", "read"]);
    site.send(&[resize(3500, "large")]);
    site.expect(&["host: changed instance_type small > large; open medium reverts"]);
    assert_eq!(site.received("chat"), [[Open]]);

    site.conditions().down.clear();
    assert_eq!(site.delete("main.tfstate").write("other", 1, &[]).tick().errors, [""; 0]);
    site.wait(7 * 24 * 3600).tick();
    assert!(site.index().is_empty());
}
