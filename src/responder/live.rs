//! Live reads: gets a resource's current settings from the AWS API. They are returned as the same
//! [`Op`]s that events are decoded into, so the judge handles both alike.

use serde_json::Value as Json;

use crate::catalog::live::{self, Request};
use crate::model::{Op, ResourceId, ResourceKey};
use crate::ports::{Cloud, Result};

/// Whether a live read covers all the access settings that driftwire compares for this resource. It
/// does for IAM roles, security groups and route tables.
pub fn can_scan(name: &ResourceId) -> bool {
    name.kind == "iam:role"
        || name.kind == "ec2" && ["sg-", "rtb-"].iter().any(|prefix| name.id.starts_with(prefix))
}

/// Reads a role, a security group or a route table. For an IAM user or group it reads only the
/// attached policies, and for any other EC2 resource only the tags. A resource that no longer
/// exists gives [`Op::Delete`].
pub async fn read_live(cloud: &dyn Cloud, object: &ResourceKey) -> Result<Vec<Op>> {
    let reader = LiveReader { cloud, object };
    let ops = match object.name.id.split_once('-') {
        _ if object.name.kind == "iam:role" => reader.role().await?,
        _ if object.name.service() == "iam" => reader.attachments().await?.map(|op| vec![op]),
        Some(("sg", _)) => reader.security_group().await?,
        Some(("rtb", _)) => reader.route_table().await?,
        _ => {
            let pages = reader.filtered("DescribeTags", "resource-id").await?;
            Some(vec![live::tags(&pages, "tagSet")])
        }
    };
    Ok(ops.unwrap_or(vec![Op::Delete]))
}

/// Reads one resource. A method returns `None` if the resource does not exist.
struct LiveReader<'a> {
    cloud: &'a dyn Cloud,
    object: &'a ResourceKey,
}

impl LiveReader<'_> {
    async fn security_group(&self) -> Result<Option<Vec<Op>>> {
        let Some(group) = self.pages("DescribeSecurityGroups", "GroupId.1", &[]).await? else {
            return Ok(None);
        };
        let [ingress, egress] =
            live::rules(&self.filtered("DescribeSecurityGroupRules", "group-id").await?);
        Ok(Some(vec![ingress, egress, live::tags(&group, "securityGroupInfo.tagSet")]))
    }

    async fn route_table(&self) -> Result<Option<Vec<Op>>> {
        let table = self.pages("DescribeRouteTables", "RouteTableId.1", &[]).await?;
        Ok(table.map(|pages| {
            vec![
                live::routes(&pages, &self.object.account),
                live::tags(&pages, "routeTableSet.tagSet"),
            ]
        }))
    }

    async fn role(&self) -> Result<Option<Vec<Op>>> {
        let Some(role) = self.pages("GetRole", "RoleName", &[]).await? else { return Ok(None) };
        let Some(names) = self.pages("ListRolePolicies", "RoleName", &[]).await? else {
            return Ok(None);
        };
        let mut policies = Vec::new();
        for name in live::texts(&names, "policyNames") {
            let policy = self.pages("GetRolePolicy", "RoleName", &[("PolicyName", &name)]).await?;
            policies.extend(policy.into_iter().flatten());
        }
        let mut ops = vec![live::tags(&role, "role.tags"), live::inline_policies(&policies)];
        ops.extend(live::trust_policy(&role));
        Ok(self.attachments().await?.map(|attached| [ops, vec![attached]].concat()))
    }

    async fn attachments(&self) -> Result<Option<Op>> {
        let noun = match self.object.name.resource_type() {
            "user" => "User",
            "group" => "Group",
            _ => "Role",
        };
        let pages =
            self.pages(&format!("ListAttached{noun}Policies"), &format!("{noun}Name"), &[]).await?;
        Ok(pages.map(|pages| live::attachments(&pages)))
    }

    /// Makes an EC2 `Describe` call, with a filter such as `group-id` set to the resource's id.
    async fn filtered(&self, action: &str, filter: &str) -> Result<Vec<Json>> {
        let pages = self.pages(action, "Filter.1.Value.1", &[("Filter.1.Name", filter)]).await?;
        Ok(pages.unwrap_or_default())
    }

    /// Makes a call and returns every page of the response. The resource's id is passed in the
    /// parameter `id_parameter`.
    async fn pages(
        &self,
        action: &str,
        id_parameter: &str,
        other_parameters: &[(&str, &str)],
    ) -> Result<Option<Vec<Json>>> {
        let name = &self.object.name;
        let first = Request::new(
            name.service(),
            action,
            &[&[(id_parameter, &*name.id)], other_parameters].concat(),
        );
        let token_name = if name.service() == "iam" { "Marker" } else { "NextToken" };
        let mut request = first.clone();
        let mut pages = Vec::new();
        loop {
            let Some(page) = self.cloud.call(self.object, &request).await? else { return Ok(None) };
            let next = live::texts(std::slice::from_ref(&page), token_name).pop();
            pages.push(page);
            let Some(next) = next else { return Ok(Some(pages)) };
            request = first.clone();
            request.parameters.push((token_name.into(), next));
        }
    }
}
