//! Tests of reading and checking `driftwire.toml`.

use super::*;

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (text, expected) in [
        (
            "\nsetle_minutes = 1",
            "line 2: unknown key `setle_minutes`; the nearest is `settle_minutes`",
        ),
        ("[[ignores]]", "line 1: unknown key `ignores`; the nearest is `ignore`"),
        (
            "[[ignore]]\nreason = 'x'\nadress = 'y'",
            "line 3: unknown key `adress`; the nearest is `address`",
        ),
        ("[[severity]]\nlevel = 'hgih'", "line 2: unknown value `hgih`; the nearest is `high`"),
        ("[[severity]]\nlevel = 'HIGH'", "line 2: unknown value `HIGH`; the nearest is `high`"),
        ("\n[[ignore]]\ntag = 'x'", "line 2: this rule needs a `reason`"),
        ("[[ignore]]\nreason = 'x'", "line 1: this rule would match every finding"),
        ("[[ignore]]\nreason = 'x'\nlevel = 'low'", "line 1: `level` belongs"),
        ("[[severity]]\ntag = 'x'", "line 1: this rule needs a `level`"),
        ("[[ignore]]\naccount = 123456789012", "line 2: expected a string in quotes"),
        ("[[ignore]]\nexpires = '31/01/2027'", "line 2: expected a date"),
        ("\nterraform_principals = ['deploy']", "line 2: \"deploy\" is not an ARN"),
        (r#"states = ["C:\Users\me"]"#, "line 1: in double quotes a backslash"),
        (r#"states = ["live\prod"]"#, "line 1: in double quotes a backslash"),
        (r#"finding_policies = "rules\""#, "line 1: in double quotes a backslash"),
        ("[[source]]\nstate = '*'\ndir = '$2'", "line 1: `dir` has $2"),
    ] {
        let error = Config::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn the_manuals_example_is_valid() {
    let example = include_str!("../../docs/configuration.md").split("```").nth(1).unwrap();
    let config = Config::parse(example.strip_prefix("toml").unwrap()).unwrap();
    let source = |key| config.source_for(&format!("s3://acme-state/{key}"));
    assert_eq!(source("env:/blue/prod/app/terraform.tfstate").unwrap(), "live/prod/app");
    assert_eq!(source("prod/eu/vpc/terraform.tfstate").unwrap(), "live/prod/eu/vpc");
    assert_eq!(source("prod/notes.tfstate"), None);
}

#[test]
fn paths_are_relative_to_the_file() {
    let mut config = Config::parse(
        "states = ['a', 's3://b']\nsource = [{ state = 'a/*.tfstate', dir = '$1/$' }]",
    )
    .unwrap();
    config.rebase(Path::new("conf"));
    assert_eq!(config.states, ["conf/a", "s3://b"]);
    assert_eq!(config.source_for("conf/a/$1.tfstate").unwrap(), "conf/$1/$");
}

#[test]
fn a_rule_applies_through_its_last_day() {
    for written in ["2027-01-31", "'2027-01-31'"] {
        let mut config =
            Config::parse(&format!("[[ignore]]\ntag = 'x'\nreason = 'y'\nexpires = {written}"))
                .unwrap();
        assert_eq!(config.expire("2027-01-31T23:59:59Z".parse().unwrap()), [""; 0]);
        assert_eq!(
            config.expire("2027-02-01T00:00:00Z".parse().unwrap()),
            ["line 1: a rule expired after 2027-01-31 and no longer applies: y"]
        );
        assert!(config.ignore.is_empty());
    }
}

#[test]
fn the_cap_is_never_below_the_settle_time() {
    assert_eq!(
        Config::parse("settle_minutes = 300").unwrap().settle_cap(),
        SignedDuration::from_mins(300)
    );
}
