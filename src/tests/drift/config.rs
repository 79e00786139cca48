//! The `[[ignore]]` and `[[severity]]` rules of `driftwire.toml`.

use serde_json::json;

use crate::config::Config;
use crate::model::Status::{Ignored, Open};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

fn configured(toml: &str) -> World {
    let mut world = World::new(&sized("small"), "").at(9);
    world.config = Config::parse(toml).unwrap();
    world
}

#[test]
fn an_event_selector_matches_with_or_without_the_api_version() {
    let mut finding = configured("").send(&[tag(1, "i-1", "a", "b")]).only();
    finding.event = "AddPermission20150331v2".into();
    for (event, matches) in [("AddPermission", true), (&*finding.event, true), ("Add", false)] {
        let config = Config::parse(&format!("[[ignore]]\nreason = 'Known'\nevent = '{event}'"));
        assert_eq!(config.unwrap().reason_to_ignore(&finding).is_some(), matches, "{event}");
    }
}

#[test]
fn each_selector_picks_its_findings_and_no_others() {
    for (key, hit, miss) in [
        ("address", "aws_instance.h*", "aws_instance"),
        ("type", "aws_instance", "host"),
        ("attribute", "tags", "tag"),
        ("attribute", "tags.a.b", "tags.a"),
        ("tag", "a.?", "tags*"),
        ("actor", "oncall", "on"),
        ("actor", "*:assumed-role/admin/*", "deploy"),
        ("event", "*Tags", "DeleteTags"),
        ("account", "123456789012", "111122223333"),
        ("region", "us-*", "eu-*"),
    ] {
        let both = format!(
            "{key} = '{hit}'\n{} = 'other'",
            if key == "event" { "region" } else { "event" }
        );
        for (selectors, status) in [
            (format!("{key} = ['{miss}', '{hit}']"), Ignored),
            (format!("{key} = '{miss}'"), Open),
            (both, Open),
        ] {
            let world = configured(&format!("[[ignore]]\nreason = 'Known'\n{selectors}"));
            let finding = world.send(&[tag(1, "i-1", "a.b", "c")]).only();
            assert_eq!(finding.status, status, "{selectors}");
            assert_eq!(finding.ignored_because.as_deref(), (status == Ignored).then_some("Known"));
            assert_eq!(world.alerts().len(), usize::from(status == Open));
        }
    }
}

#[test]
fn an_ignored_actor_repeating_a_persons_change_does_not_hide_it() {
    let bot = |record| with(record, json!({"userIdentity": {"userName": "bot"}}));
    let world = configured("[[ignore]]\nactor = 'bot'\nreason = 'Known'");
    assert_eq!(world.send(&[bot(resize(1, "medium"))]).only().status, Ignored);
    assert_eq!(world.send(&[resize(2, "large"), bot(resize(3, "large"))]).only().status, Open);
}

#[test]
fn a_finding_opens_when_its_rule_expires() {
    let mut world =
        configured("[[ignore]]\ntype = 'aws_instance'\nreason = 'Known'\nexpires = 2027-01-15");
    world.send(&[terminate(1)]).expect(&["host: deleted _ i-1 > _; ignored high reverts"]);
    world.config.expire(time(86_400));
    world.tick();
    assert_eq!(world.alerts(), [Open]);
}

#[test]
fn a_raised_severity_keeps_a_finding_from_being_absorbed() {
    let mut world = configured("[[severity]]\nattribute = 'instance_type'\nlevel = 'high'");
    world.send(&[resize(1, "large")]);
    world.write("main", &sized("large"), "");
    world.expect(&["host: changed instance_type small > large; open high reverts"]);
}
