//! The table language in which `services/` is written. The [parent module](super) has a worked row.
//!
//! There is one [`Table`] for each kind of AWS object, such as an EBS volume. It has two halves:
//!
//! - Its **rows** are the API calls that change the object. A [`row`] gives the event's name, what
//!   the call [`Does`], and its [fields](super::field), which map request parameters to attributes.
//! - Its **types** are the Terraform resource types that declare the object. A [`primary`] type is
//!   the object itself, as `aws_ebs_volume` is. A [`separate`] type declares one part of it, as
//!   `aws_volume_attachment` does.
//!
//! The halves meet at **attributes**. An attribute is one setting or one set of the object,
//! normally named after the primary type's argument. A call changes an attribute, a resource
//! declares it, and driftwire compares the two. An **argument** is where one particular type keeps
//! an attribute.
//!
//! # Paths
//!
//! Keys, fields and readers find values in JSON by path:
//!
//! | Path | Finds |
//! |---|---|
//! | `volumeId` | That key, ignoring case and underscores, so also `VolumeId` and `volume_id` |
//! | `vpcConfig.subnetIds` | A nested key. A list on the way gives a result for each element |
//! | `response.volumeId` | A key in the call's response, instead of its request |
//! | The empty path | The whole request |
//!
//! `queueUrl|queueName` finds the first of the alternatives that has a value.
//!
//! # When a plain row is not enough
//!
//! - The call names its object in a different parameter: [`Row::on`].
//! - A value needs normalizing: give the field a reader, with [`value`](super::field::value).
//! - The request has an awkward shape: [`Row::reshaped`].
//! - The changes depend on another parameter, or on the response: [`Row::amended`].
//! - The call does not map to fields at all: [`Does::Decode`].
//! - The provider treats a type in a special way: [`Type::refined`].
//!
//! A new file of tables must be added to `SERVICES` in `services/mod.rs`.

use serde_json::Value as Json;

use super::Exchange;
use super::declare::Declarer;
use super::field::Field;
use crate::model::{Change, Declaration};

/// One kind of AWS object: the calls that change it, and the Terraform types that declare it.
pub struct Table {
    /// The service and the resource type from the object's ARN, in lower case and without
    /// punctuation: `iam:role`, `logs:loggroup`. The rows match only this service's events.
    pub kind: &'static str,
    /// The paths at which a call names the object, by name, id, ARN or URL.
    ///
    /// - Most tables have one path, such as `roleName`. If it leads to a list, the call applies to
    ///   every object in the list.
    /// - A name that is unique only inside a parent has a path for each part. An ECS service has
    ///   `cluster` and then `service`.
    /// - An account-wide object, such as the IAM password policy, has none.
    pub key: &'static [&'static str],
    /// The Terraform types that declare the object, or a part of it.
    pub types: &'static [Type],
    /// The calls that change the object. An event has at most one row in its service.
    pub rows: &'static [Row],
    /// The calls that tag the object, such as `TagRole`. They are listed only for
    /// `driftwire coverage`, since the fallback decodes the tag calls of every type.
    pub tags: &'static [&'static str],
}

impl Table {
    /// The service part of the kind: `iam` for `iam:role`.
    pub fn service(&self) -> &'static str {
        self.kind.split(':').next().unwrap_or_default()
    }

    /// The fields of all the rows. An attribute appears once for each field that changes it.
    pub fn fields(&self) -> impl Iterator<Item = &'static Field> {
        self.rows.iter().flat_map(|row| row.fields)
    }
}

/// One API call, and how to turn it into changes. Build it with [`row`].
pub struct Row {
    /// CloudTrail's `eventName`, without a version suffix.
    pub event: &'static str,
    pub does: Does,
    pub fields: &'static [Field],
    /// Set by [`Row::on`].
    pub key: Option<&'static [&'static str]>,
    /// Set by [`Row::reshaped`].
    pub reshape: Option<fn(&mut Json)>,
    /// Set by [`Row::amended`].
    pub amend: Option<fn(&Exchange, &mut Vec<Change>)>,
}

/// What a call does to its object.
///
/// `Create`, `Ensure` and `Restore` also set any of the row's fields that the call has, and ignore
/// its other parameters. With `Edit`, `Put` and `Upsert`, a parameter that no field covers marks
/// the object as touched, so list harmless ones with [`quiet`](super::field::quiet).
#[derive(Clone, Copy)]
pub enum Does {
    /// Creates the object, as `CreateRole` does.
    Create,
    /// Creates the object unless it exists. `CreateQueue` succeeds either way.
    Ensure,
    /// Cancels a deletion, as `RestoreSecret` does.
    Restore,
    /// Deletes the object itself. To delete one of its settings, use `Clear`.
    Delete,
    /// Sets the fields that the call has, and leaves the others alone, as `ModifyVolume` does.
    Edit,
    /// Sets every field, so one that the call omits goes back to its default, as with
    /// `PutBucketLogging`. A call with none of the fields counts as `Clear`.
    Put,
    /// Creates the object unless it exists, and sets every field, as `PutMetricAlarm` does.
    Upsert,
    /// Removes the settings, which leaves each at its default, as `DeleteBucketPolicy` does. The
    /// row usually shares its fields with the call that sets them.
    Clear,
    /// Leaves the whole call to this function, which returns `None` if the record names no object.
    /// The row's fields are not read from the call, but the types still declare their attributes.
    Decode(fn(&Exchange) -> Option<Vec<Change>>),
}

/// A row for the event with this name.
pub const fn row(event: &'static str, does: Does, fields: &'static [Field]) -> Row {
    Row { event, does, fields, key: None, reshape: None, amend: None }
}

impl Row {
    /// Uses this key instead of the table's. For example, `CreateVolume` names its volume only in
    /// `response.volumeId`.
    pub const fn on(self, key: &'static [&'static str]) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Rewrites the request before its key and fields are read. For example, `SetTopicAttributes`
    /// has an `attributeName` and an `attributeValue`, which become one key with its value.
    pub const fn reshaped(self, reshape: fn(&mut Json)) -> Self {
        Self { reshape: Some(reshape), ..self }
    }

    /// Corrects the changes after the fields are read. For example, `CreatePolicyVersion` changes
    /// nothing unless it has `setAsDefault`.
    pub const fn amended(self, amend: fn(&Exchange, &mut Vec<Change>)) -> Self {
        Self { amend: Some(amend), ..self }
    }
}

/// A Terraform resource type that declares a table's object. Build it with [`primary`] or
/// [`separate`].
pub struct Type {
    /// Such as `aws_iam_role`.
    pub name: &'static str,
    /// The arguments that name the object, one for each part of its name, as in [`Table::key`]. If
    /// there are none, the resource's `arn` or `id` names it.
    pub id: &'static [&'static str],
    /// Whether the resource is the object itself, and not just a part of it.
    pub is_primary: bool,
    /// Where the type keeps its attributes. A primary type lists only the exceptions.
    pub declares: &'static [Declares],
    /// Set by [`Type::refined`].
    pub refine: Option<Refine>,
}

/// Code for whatever the table language cannot say about a type.
#[derive(Clone, Copy)]
pub struct Refine {
    /// Takes the declaration that the table produced, and returns those to use instead.
    pub function: fn(&Declarer, Declaration) -> Vec<Declaration>,
    /// The further arguments whose values it compares. Source facts include a value only for
    /// arguments that the catalogue lists.
    pub arguments: &'static [&'static str],
}

/// Where a type keeps one attribute. Each variant has the attribute first, as the rows name it, and
/// then the type's own argument or arguments.
#[derive(Clone, Copy)]
pub enum Declares {
    /// The argument holds the attribute's value. `aws_kms_replica_key` keeps the attribute
    /// `is_enabled` in its argument `enabled`.
    As(&'static str, &'static str),
    /// The argument holds one or more members of a set, and other resources may add more.
    /// `aws_iam_role_policy_attachment` adds its `policy_arn` to the role's managed policies.
    Members(&'static str, &'static str),
    /// The whole resource is one member of a set, as `aws_route` is, so the field's reader is given
    /// all of the resource's attributes. The arguments are those that make up the member's value,
    /// with the main one first. They are looked up in the code and in `ignore_changes`.
    ///
    /// Write it as `Declares::Member`, because `Member` alone is the model's type.
    Member(&'static str, &'static [&'static str]),
    /// The argument lists the whole set, and Terraform removes any other member. An example is
    /// `policy_arns` in `aws_iam_role_policy_attachments_exclusive`.
    Exclusive(&'static str, &'static str),
    /// Like `Exclusive`, but the argument has only the members' names, and other resources declare
    /// their values. An example is `policy_names` in `aws_iam_role_policies_exclusive`.
    Names(&'static str, &'static str),
}

/// A type whose resource is the object itself, such as `aws_iam_role`. It declares the object's
/// tags, and each attribute of the rows for which its schema has an argument of the same name.
pub const fn primary(name: &'static str) -> Type {
    Type { name, id: &[], is_primary: true, declares: &[], refine: None }
}

/// A type that declares one part of an object, such as `aws_iam_role_policy`. The arguments in `id`
/// name the object, here `role`. The type declares only the attributes in `declares`.
pub const fn separate(
    name: &'static str,
    id: &'static [&'static str],
    declares: &'static [Declares],
) -> Type {
    Type { name, id, is_primary: false, declares, refine: None }
}

impl Type {
    /// Names the object by these arguments instead of by `arn` or `id`. `aws_ecs_service` is named
    /// by `cluster` and `name`.
    pub const fn named(self, id: &'static [&'static str]) -> Self {
        Self { id, ..self }
    }

    /// Lists the attributes that a primary type keeps under a different name.
    pub const fn with(self, declares: &'static [Declares]) -> Self {
        Self { declares, ..self }
    }

    /// Passes each declaration through a function. See [`Refine`] for the two parameters.
    pub const fn refined(
        self,
        refine: fn(&Declarer, Declaration) -> Vec<Declaration>,
        arguments: &'static [&'static str],
    ) -> Self {
        Self { refine: Some(Refine { function: refine, arguments }), ..self }
    }
}

impl Declares {
    /// The attribute, as the rows name it.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::As(attribute, _)
            | Self::Members(attribute, _)
            | Self::Member(attribute, _)
            | Self::Exclusive(attribute, _)
            | Self::Names(attribute, _) => attribute,
        }
    }

    /// The arguments in which the type keeps the attribute.
    pub fn arguments(&self) -> &[&'static str] {
        match self {
            Self::Member(_, arguments) => arguments,
            Self::As(_, argument)
            | Self::Members(_, argument)
            | Self::Exclusive(_, argument)
            | Self::Names(_, argument) => std::slice::from_ref(argument),
        }
    }
}
