//! Creates a table like the Terraform module's, for tests against the emulator.

use aws_sdk_dynamodb::types::*;

use super::Table;
use crate::aws::Aws;

impl Table {
    pub async fn create(aws: &Aws, name: &str) -> Self {
        let keys = |hash: &str, range: &str| {
            let key = |(name, kind)| {
                KeySchemaElement::builder().attribute_name(name).key_type(kind).build()
            };
            [(hash, KeyType::Hash), (range, KeyType::Range)]
                .into_iter()
                .map(|element| key(element).ok())
                .collect()
        };
        let attribute = |name| {
            let kind =
                if name == "attention" { ScalarAttributeType::N } else { ScalarAttributeType::S };
            AttributeDefinition::builder()
                .attribute_name(name)
                .attribute_type(kind)
                .build()
                .unwrap()
        };
        let index = (GlobalSecondaryIndex::builder().index_name("attention"))
            .set_key_schema(keys("watched", "attention"))
            .projection(Projection::builder().projection_type(ProjectionType::KeysOnly).build());
        let table = Self::new(aws, name);
        let request =
            (table.client.create_table().table_name(name).billing_mode(BillingMode::PayPerRequest))
                .set_attribute_definitions(Some(
                    ["pk", "sk", "watched", "attention"].map(attribute).into(),
                ))
                .set_key_schema(keys("pk", "sk"))
                .global_secondary_indexes(index.build().unwrap());
        request.send().await.unwrap();
        table
    }

    pub async fn count(&self) -> usize {
        let items = self.client.scan().table_name(&self.name).into_paginator().items().send();
        items.try_collect().await.unwrap().len()
    }
}
