//! The function's calls to the watched accounts: live reads and automatic undo.

use std::sync::Mutex;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::site::{Job, Site};
use crate::catalog::live::Request;
use crate::model::ResourceKey;
use crate::model::Status::{Open, Resolved};
use crate::ports::{Cloud, Error, Result};
use crate::tests::calls::*;
use crate::tests::states::*;
use crate::util::threads::locked;

const OPENED: &str = "group: added ingress _ > tcp 8080 from 0.0.0.0/0; open critical reverts";

/// A fake EC2 API with one security group, `sg-1`.
#[derive(Default)]
pub struct FakeEc2 {
    /// The group's ingress rules, each as its id, port and CIDR.
    rules: Mutex<Vec<(&'static str, u16, &'static str)>>,
    /// The name of each call so far.
    calls: Mutex<Vec<String>>,
    denied: Mutex<bool>,
}

#[async_trait]
impl Cloud for FakeEc2 {
    async fn call(&self, _: &ResourceKey, request: &Request) -> Result<Option<Value>> {
        locked(&self.calls).push(request.action.clone());
        let mut rules = locked(&self.rules);
        if *locked(&self.denied) {
            return Err(Error::new("UnauthorizedOperation"));
        } else if request.is_write() {
            rules.retain(|(id, ..)| request.parameters.iter().all(|(_, value)| value != id));
        }
        let rule = |(id, port, cidr): &(_, u16, _)| json!({"securityGroupRuleId": id, "ipProtocol": "tcp", "fromPort": port, "toPort": port, "cidrIpv4": cidr});
        Ok(Some(json!({"securityGroupRuleSet": rules.iter().map(rule).collect::<Vec<_>>()})))
    }
}

/// A deployment whose state declares ports 22 and 443, while AWS has the rules in `live`.
fn site(live: &[(&'static str, u16, &'static str)]) -> Site {
    let mut web = group(&[block(22, LAN), block(443, LAN)]);
    web["instances"][0]["attributes"]["tags"] = json!({"Tier": "web"});
    let site = Site::with(&[web]);
    *locked(&site.ec2.rules) = live.into();
    site
}

fn with_live_reads(live: &[(&'static str, u16, &'static str)]) -> Site {
    let mut site = site(live);
    site.service.live_reads = true;
    site
}

/// A deployment with automatic undo, where ports 8080 and 8081 are open to the internet. `settings`
/// override the defaults.
fn with_auto_undo(settings: Value) -> Site {
    let mut site = site(&[("sgr-8", 8081, WORLD), ("sgr-9", 8080, WORLD)]);
    let mut rules =
        json!({"dry_run": false, "exempt_actors": [], "exempt_tags": {}, "per_hour": 5});
    rules.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    site.service.auto_undo = serde_json::from_value(rules).unwrap();
    site
}

fn revokes(site: &Site) -> usize {
    locked(&site.ec2.calls).iter().filter(|action| action.starts_with("Revoke")).count()
}

/// What the latest alert on the queue says about the automatic undo.
fn undo_note(site: &Site) -> String {
    let messages = locked(&site.aws.messages);
    let last = messages.iter().rfind(|message| message.sink == "queue").unwrap();
    last.findings[0].auto_undo.clone().unwrap_or_default()
}

#[test]
fn a_live_read_shows_which_inline_rule_was_edited() {
    let site = with_live_reads(&[("sgr-1", 22, WORLD), ("sgr-2", 443, LAN), ("sgr-3", 9999, LAN)]);
    site.send(&[edit(1, "sgr-1", 22, WORLD)]).expect(&[
        "group: added ingress _ > tcp 22 from 0.0.0.0/0; open critical reverts",
        "group: removed ingress tcp 22 from 10.0.0.0/8 > _; open medium reverts",
    ]);
    assert!(site.findings().iter().all(|finding| finding.event == "ModifySecurityGroupRules"));
    assert_eq!(site.received("queue"), [[Open]; 2]);
    site.run_minutes(70);
    assert_eq!(locked(&site.ec2.calls).len(), 2, "it reads once");
}

#[test]
fn a_live_read_breaks_a_tie() {
    let tie = [authorize(1, 8080, WORLD, "sgr-9"), revoke(1, 8080, WORLD)];
    let closed = with_live_reads(&[]);
    assert_eq!(closed.send(&tie).expect(&[]).received("queue").len(), 0);

    let open = with_live_reads(&[("sgr-9", 8080, WORLD)]);
    let finding = open.send(&tie).expect(&[OPENED]).findings().remove(0);
    assert_eq!((finding.notes.len(), finding.event.as_str()), (0, "AuthorizeSecurityGroupIngress"));

    let denied = with_live_reads(&[]);
    *locked(&denied.ec2.denied) = true;
    assert!(denied.send(&tie).expect(&[OPENED]).findings()[0].notes[0].contains("uncertain"));
}

#[test]
fn by_default_nothing_is_read_or_undone() {
    let site = site(&[("sgr-9", 8080, WORLD)]);
    site.send(&[authorize(1, 8080, WORLD, "sgr-9"), edit(2, "sgr-1", 22, WORLD)]).run_minutes(2);
    assert_eq!(locked(&site.ec2.calls).len(), 0);
}

#[test]
fn an_opened_port_is_closed_and_alerted_but_not_closed_twice() {
    let site = with_auto_undo(json!({}));
    site.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[]);
    assert_eq!(undo_note(&site), "Automatic undo has revoked this rule.");
    assert_eq!(*locked(&site.ec2.rules), [("sgr-8", 8081, WORLD)]);
    assert_eq!(site.received("queue"), [[Open]]);

    // Someone puts the rule back before the revoke's own event arrives.
    locked(&site.ec2.rules).push(("sgr-10", 8080, WORLD));
    site.send(&[authorize(70, 8080, WORLD, "sgr-10")]).run_minutes(3).expect(&[OPENED]);
    assert!(undo_note(&site).contains("someone has put it back"));
    assert_eq!((revokes(&site), site.received("queue")), (1, vec![vec![Open]]));
}

#[test]
fn the_next_tick_alerts_that_an_undone_finding_is_resolved() {
    let site = with_auto_undo(json!({}));
    site.send(&[authorize(1, 8080, WORLD, "sgr-9")])
        .run_minutes(1)
        .send(&[revoke(61, 8080, WORLD)])
        .run_minutes(1);
    assert_eq!(site.expect(&[]).received("queue"), [[Open], [Resolved]]);
}

#[test]
fn auto_undo_says_why_it_did_not_act() {
    for (settings, id, reason) in [
        (json!({"dry_run": true}), "sgr-9", "would have revoked"),
        (json!({"exempt_actors": ["arn:aws:*"]}), "sgr-9", "the actor is exempt"),
        (json!({"exempt_tags": {"Tier": "w*"}}), "sgr-9", "an exempt tag"),
        (json!({"per_hour": 0}), "sgr-9", "its limit"),
        (json!({}), "sgr-7", "no longer as the call left it"),
    ] {
        let site = with_auto_undo(settings);
        site.send(&[authorize(1, 8080, WORLD, id)]).run_minutes(2).expect(&[OPENED]);
        assert!(undo_note(&site).contains(reason), "{}", undo_note(&site));
        assert_eq!(revokes(&site), 0);
    }
    let mut site = with_auto_undo(json!({}));
    site.service.config.record_only = true;
    assert_eq!(revokes(site.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[OPENED])), 0);
}

#[test]
fn the_limit_holds_across_workers() {
    let site = with_auto_undo(json!({"per_hour": 1}));
    let jobs = [(8080, "sgr-9"), (8081, "sgr-8")]
        .map(|(port, id)| Job::Receive(vec![authorize(1, port, WORLD, id)]));
    site.run(jobs.into());
    assert_eq!(revokes(site.run_minutes(5)), 1);
}

#[test]
fn auto_undo_leaves_terraform_and_narrower_rules_alone() {
    let opening = authorize(1, 8080, WORLD, "sgr-9");
    for (record, principals) in [
        (terraform(opening.clone()), vec![]),
        (terraform(opening), vec!["arn:aws:iam::*:role/deploy".into()]),
        (authorize(1, 8080, LAN, "sgr-9"), vec![]),
        (authorize(1, 443, WORLD, "sgr-9"), vec![]),
    ] {
        let mut site = with_auto_undo(json!({}));
        site.service.config.terraform_principals = principals;
        assert_eq!(site.send(&[record]).run_minutes(20).received("queue"), [[Open]]);
        assert_eq!(locked(&site.ec2.calls).len(), 0);
    }
}

#[test]
fn a_failed_undo_does_not_hold_up_the_alert() {
    let site = with_auto_undo(json!({}));
    *locked(&site.ec2.denied) = true;
    site.send(&[authorize(1, 8080, WORLD, "sgr-9")]).expect(&[OPENED]);
    assert_eq!(undo_note(&site), "Automatic undo failed, and the log says why.");
}
