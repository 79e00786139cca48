//! Random histories of one group and one instance.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::tests::calls::*;
use crate::tests::states::*;
use crate::tests::world::World;

const PORTS: [u16; 4] = [22, 23, 21, 8080];
const DECLARED: [(&str, u16); 2] = [("sgr-a", 22), ("sgr-b", 23)];
const VALUES: [&str; 3] = ["app", "x", "y"];
const SIZES: [&str; 3] = ["small", "medium", "large"];

fn seeded(cases: u32) -> Config {
    let seed = std::env::var("PROPTEST_RNG_SEED").map_or(8080, |seed| seed.parse().unwrap());
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum DeclaredAs {
    Inline,
    Bound,
    Legacy,
}

fn homes() -> impl Strategy<Value = DeclaredAs> {
    prop_oneof![Just(DeclaredAs::Inline), Just(DeclaredAs::Bound), Just(DeclaredAs::Legacy)]
}

/// The real thing, which refuses what AWS would.
#[derive(Clone, PartialEq)]
struct Cloud {
    /// Each rule's port, by id.
    rules: BTreeMap<String, u16>,
    tags: BTreeMap<&'static str, &'static str>,
    size: &'static str,
}

impl Cloud {
    fn declared() -> Self {
        let rules = DECLARED.map(|(id, port)| (id.into(), port)).into();
        Self { rules, tags: [("Role", "app")].into(), size: "small" }
    }

    fn act(&mut self, second: i64, (action, a, b): (u8, usize, usize)) -> Option<Value> {
        let (port, key) = (PORTS[a], ["Role", "Owner"][a % 2]);
        let taken = self.rules.values().any(|other| *other == port);
        let some_rule = self.rules.keys().nth(b).cloned();
        Some(match action {
            0 | 1 if !taken => {
                self.rules.insert(format!("sgr-{second}"), port);
                authorize(second, port, LAN, &format!("sgr-{second}"))
            }
            2 => revoke(second, self.rules.remove(&some_rule?)?, LAN),
            3 => revoke_id(second, &self.rules.remove_entry(&some_rule?)?.0),
            4 | 5 if !taken => {
                self.rules.insert(some_rule.clone()?, port);
                edit(second, &some_rule?, port, LAN)
            }
            6 => {
                self.tags.insert(key, VALUES[b]);
                tag(second, "i-1", key, VALUES[b])
            }
            7 => {
                self.tags.retain(|other, value| (*other, *value) != (key, VALUES[b]));
                tagging(second, "DeleteTags", "i-1", json!([{"key": key, "value": VALUES[b]}]))
            }
            8 => {
                self.size = SIZES[b];
                resize(second, self.size)
            }
            _ => return None,
        })
    }

    /// The state after a refresh, given the separate rules that the last one held.
    fn state(&self, declared_as: DeclaredAs, held: &mut Vec<(&str, u16)>) -> Vec<Value> {
        let blocks: Vec<_> = self.rules.values().map(|port| block(*port, LAN)).collect();
        let host =
            instance(json!({"instance_type": self.size, "tags": self.tags, "tags_all": self.tags}));
        let mut state = vec![group(&blocks), host];
        held.retain(|(id, port)| {
            let resource = match declared_as {
                DeclaredAs::Inline => None,
                DeclaredAs::Bound => self.rules.get(*id).map(|now| rule(id, id, *now, LAN)),
DeclaredAs::Legacy => {
                    // Older providers keep no id, and neither does a rule with several peers.
                    let found = self.rules.iter().find(|(_, now)| *now == port);
                    let kept = |(now, _): (&String, _)| json!({"security_group_rule_id": (*port == 22).then_some(now)});
                    found.map(|found| legacy(id, with(block(*port, LAN), kept(found))))
                }
            };
            state.extend(resource.clone());
            resource.is_some()
        });
        state
    }

    fn ports(&self) -> Vec<u16> {
        PORTS.into_iter().filter(|port| self.rules.values().any(|other| other == port)).collect()
    }
}

fn code(declared_as: DeclaredAs) -> String {
    let rules = DECLARED.map(|(id, port)| match declared_as {
        DeclaredAs::Bound => rule_code(id, port, LAN),
        _ => format!(
            "resource \"aws_security_group_rule\" \"{id}\" {{ description = var.unknown }}\n"
        ),
    });
    let group = match declared_as {
        DeclaredAs::Inline => group_code(&DECLARED.map(|(_, port)| (port, LAN))),
        _ => group_code(&[]) + &rules.concat(),
    };
    group + &instance_code("instance_type = \"small\"")
}

fn actions() -> impl Strategy<Value = (u8, usize, usize)> {
    (0..9_u8, 0..4_usize, 0..3_usize)
}

proptest! {
    #![proptest_config(seeded(150))]

    /// The history here need not be possible: events get lost, seconds are shared, some calls are
    /// Terraform's, and some delete the object.
    #[test]
    fn order_and_repeats_do_not_change_the_findings(
        declared_as in homes(),
        with_source: bool,
        steps in prop::collection::vec((actions(), 0..8_i64, 0..12_u8), 1..16),
        arrivals in prop::collection::vec(any::<prop::sample::Index>(), 24),
    ) {
        let (mut cloud, mut records) = (Cloud::declared(), Vec::new());
        for (serial, (action, second, twist)) in (0..).zip(steps) {
            let Some(record) = cloud.act(serial, action) else { continue };
            let record = with(record, json!({"eventTime": time(second)}));
            match twist {
                0 => {}
                1..=3 => records.push(terraform(record)),
                4 if second > 5 => records.push(terminate(second)),
                _ => records.push(record),
            }
        }
        let world = || {
            let code = if with_source { code(declared_as) } else { String::new() };
            let mut world = World::default().at(9999);
            world.write("main", &Cloud::declared().state(declared_as, &mut DECLARED.into()), &code);
            world
        };
        let clean = world();
        clean.send_batch(&records);

        let mut shuffled: Vec<Value> = Vec::new();
        for (record, arrival) in records.iter().cycle().zip(&arrivals).take(records.len() * 3 / 2) {
            shuffled.insert(arrival.index(shuffled.len() + 1), record.clone());
        }
        prop_assert_eq!(world().send(&shuffled).findings(), clean.findings());
    }

    /// Each apply makes one change. Its event comes before or after its state, or some applies later.
    #[test]
    fn terraform_alone_never_raises_an_alert(
        declared_as in homes(),
        steps in prop::collection::vec((actions(), 0..4_i64), 1..14),
    ) {
        let applied = |cloud: &Cloud| {
            let mut held = cloud.rules.iter().map(|(id, port)| (id.as_str(), *port)).collect();
            cloud.state(declared_as, &mut held)
        };
        let mut cloud = Cloud::declared();
        let (mut world, mut under_way) = (World::new(&applied(&cloud), "").at(0), Vec::new());
        for (second, (action, delay)) in (1..).zip(steps) {
            // Only the resources that hold a rule by its id ever name it so.
            let by_id = (3..=5).contains(&action.0);
            let record = (declared_as == DeclaredAs::Bound || !by_id).then(|| cloud.act(second, action)).flatten();
            under_way.extend(record.map(|record| (second + delay, terraform(record))));
            world.wait_until(second);
            for (_, record) in under_way.extract_if(.., |(due, _)| *due <= second) {
                world.send(&[record]);
            }
            world.write("main", &applied(&cloud), "");
        }
        under_way.into_iter().for_each(|(_, record)| world.send_batch(&[record]));
        world.wait_until(99_999);
        prop_assert_eq!(world.alerts(), []);
    }

    /// Refreshes copy the drift into the state at random moments, and must hide none of it.
    #[test]
    fn something_stands_exactly_when_the_cloud_differs(
        declared_as in homes(),
        with_source: bool,
        steps in prop::collection::vec((actions(), 0..4_u8), 1..14),
    ) {
        let (declared, mut held) = (Cloud::declared(), DECLARED.into());
        let code = if with_source { code(declared_as) } else { String::new() };
        let (mut cloud, mut world) = (declared.clone(), World::new(&declared.state(declared_as, &mut held), &code));
        let (mut by_unknown_id, mut story) = (false, Vec::new());
        for (second, (action, refresh)) in (1..).zip(steps) {
            let Some(record) = cloud.act(second, action) else { continue };
            by_unknown_id |= declared_as != DeclaredAs::Bound && DECLARED.iter().any(|(id, _)| record.to_string().contains(id));
            world.now = Some(second);
            story.push(format!("{:?}{}", cloud.rules, if refresh == 0 { " refreshed" } else { "" }));
            world.send(&[record]);
            if refresh == 0 {
                world.write("main", &cloud.state(declared_as, &mut held), &code);
            }

            let unresolved = world.unresolved();
            let on = |attribute: &str| unresolved.iter().filter(|it| it.contains(attribute)).count();
            let tags = ["Role", "Owner"].iter().filter(|key| cloud.tags.get(*key) != declared.tags.get(*key));
            prop_assert_eq!(on("tags."), tags.count());
            prop_assert_eq!(on("instance_type"), usize::from(cloud.size != declared.size));
            let differs = if declared_as == DeclaredAs::Bound { cloud.rules != declared.rules } else { cloud.ports() != declared.ports() };
            // After a call by an id that no state holds, doubt is allowed, but silence is not.
            prop_assert!(differs == (on("ingress") > 0) || by_unknown_id && !differs, "{:?}: {:?}", story, unresolved);
        }
    }
}
