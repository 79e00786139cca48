//! `driftwire schema`: prints one of the JSON Schemas in `schemas/`.

use clap::ValueEnum;

use super::console::Console;

const FINDING: &str = include_str!("../../schemas/finding.json");
const CONFIG: &str = include_str!("../../schemas/config.json");

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwire schema finding | jq .required
  driftwire schema config > driftwire.schema.json")]
pub struct Arguments {
    subject: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// A line of `--format json`, or a message on the alert queue
    Finding,
    /// driftwire.toml
    Config,
}

pub fn run(Arguments { subject }: Arguments, console: &mut Console) {
    let schema = match subject {
        Subject::Finding => FINDING,
        Subject::Config => CONFIG,
    };
    console.print(schema.trim_end());
}

#[cfg(test)]
mod tests {
    use serde::de::value::Error;
    use serde::de::{DeserializeOwned, Error as _, Visitor};
    use serde_json::Value;

    use super::*;
    use crate::config::{Bucket, Config};
    use crate::model::{
        Acknowledgement, Actor, Basis, Finding, Kind, Severity, Status, Verdict, Via,
    };

    /// A deserializer that always fails. Its error lists the type's field or variant names.
    struct Probe;

    impl<'de> serde::Deserializer<'de> for Probe {
        type Error = Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            panic!("neither a struct nor an enum")
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            names: &[&str],
            _: V,
        ) -> Result<V::Value, Error> {
            Err(Error::custom(names.join(" ")))
        }

        fn deserialize_enum<V: Visitor<'de>>(
            self,
            name: &'static str,
            names: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Error> {
            self.deserialize_struct(name, names, visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map identifier ignored_any
        }
    }

    /// The names that a type's fields or variants have when serialized.
    fn names<T: DeserializeOwned>() -> Vec<String> {
        T::deserialize(Probe).err().unwrap().to_string().split(' ').map(Into::into).collect()
    }

    /// The keys of a TOML table whose type is private, taken from the error for an unknown key.
    fn keys(table: &str) -> Vec<String> {
        let error = toml::from_str::<Config>(&format!("[[{table}]]\nwrong = 1")).unwrap_err();
        error.message().split('`').skip(3).step_by(2).map(Into::into).collect()
    }

    /// Asserts that the schema has exactly the given properties or values at each JSON pointer.
    fn check<const N: usize>(schema: &str, places: [(&str, Vec<String>); N]) {
        let schema: Value = serde_json::from_str(schema).unwrap();
        for (pointer, mut in_code) in places {
            let place = schema.pointer(pointer).unwrap();
            let mut in_schema: Vec<String> = match place["properties"].as_object() {
                Some(properties) => properties.keys().cloned().collect(),
                None => serde_json::from_value(place["enum"].clone()).unwrap(),
            };
            in_schema.sort();
            in_code.sort();
            assert_eq!(in_schema, in_code, "{pointer}");
        }
    }

    #[test]
    fn the_finding_schema_matches_the_code() {
        let places = [
            ("", names::<Finding>()),
            ("/properties/kind", names::<Kind>()),
            ("/properties/status", names::<Status>()),
            ("/properties/severity", names::<Severity>()),
            ("/properties/plan", names::<Verdict>()),
            ("/properties/plan_basis", names::<Basis>()),
            ("/properties/actor", names::<Actor>()),
            ("/properties/actor/properties/via", names::<Via>()),
            ("/properties/acknowledgement", names::<Acknowledgement>()),
        ];
        check(FINDING, places);
    }

    #[test]
    fn the_config_schema_matches_the_code() {
        let places = [
            ("", names::<Config>()),
            ("/properties/alert_unmanaged_from", names::<Severity>()),
            ("/properties/bucket/items", names::<Bucket>()),
            ("/properties/source/items", keys("source")),
            ("/$defs/rule", keys("ignore")),
            ("/$defs/rule", keys("severity")),
            ("/$defs/rule/properties/level", names::<Severity>()),
        ];
        check(CONFIG, places);
    }
}
