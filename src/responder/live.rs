//! Reads an object as it is now, in the vocabulary of changes.

use serde_json::Value as Json;

use crate::catalog::live::{self, Request};
use crate::model::{Op, ResourceId, ResourceKey};
use crate::ports::{Cloud, Result};

/// Whether all that is compared of its access can be read.
pub fn can_scan(name: &ResourceId) -> bool {
    name.kind == "iam:role"
        || name.kind == "ec2" && ["sg-", "rtb-"].iter().any(|it| name.id.starts_with(it))
}

/// Of any other EC2 object it reads the tags, and of a user or group the attached policies.
pub async fn read_live(cloud: &dyn Cloud, object: &ResourceKey) -> Result<Vec<Op>> {
    let reader = Reader { cloud, object };
    let read = match object.name.id.split_once('-') {
        _ if object.name.kind == "iam:role" => reader.role().await?,
        _ if object.name.service() == "iam" => reader.attachments().await?.map(|op| vec![op]),
        Some(("sg", _)) => reader.group().await?,
        Some(("rtb", _)) => reader.route_table().await?,
        _ => {
            let pages = reader.filtered("DescribeTags", "resource-id").await?;
            Some(vec![live::tags(&pages, "tagSet")])
        }
    };
    Ok(read.unwrap_or(vec![Op::Delete]))
}

/// Each read gives nothing if the object is gone.
struct Reader<'a> {
    cloud: &'a dyn Cloud,
    object: &'a ResourceKey,
}

impl Reader<'_> {
    async fn group(&self) -> Result<Option<Vec<Op>>> {
        let Some(group) = self.pages("DescribeSecurityGroups", "GroupId.1", &[]).await? else {
            return Ok(None);
        };
        let [ingress, egress] =
            live::rules(&self.filtered("DescribeSecurityGroupRules", "group-id").await?);
        Ok(Some(vec![ingress, egress, live::tags(&group, "securityGroupInfo.tagSet")]))
    }

    async fn route_table(&self) -> Result<Option<Vec<Op>>> {
        let table = self.pages("DescribeRouteTables", "RouteTableId.1", &[]).await?;
        Ok(table.map(|it| vec![live::routes(&it), live::tags(&it, "routeTableSet.tagSet")]))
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
        ops.extend(live::trust(&role));
        Ok(self.attachments().await?.map(|attached| [ops, vec![attached]].concat()))
    }

    async fn attachments(&self) -> Result<Option<Op>> {
        let noun = match self.object.name.noun() {
            "user" => "User",
            "group" => "Group",
            _ => "Role",
        };
        let pages =
            self.pages(&format!("ListAttached{noun}Policies"), &format!("{noun}Name"), &[]).await?;
        Ok(pages.map(|pages| live::attachments(&pages)))
    }

    async fn filtered(&self, action: &str, filter: &str) -> Result<Vec<Json>> {
        let pages = self.pages(action, "Filter.1.Value.1", &[("Filter.1.Name", filter)]).await?;
        Ok(pages.unwrap_or_default())
    }

    /// `key` is the parameter that names the object.
    async fn pages(
        &self,
        action: &str,
        key: &str,
        more: &[(&str, &str)],
    ) -> Result<Option<Vec<Json>>> {
        let name = &self.object.name;
        let first = Request::new(name.service(), action, &[&[(key, &*name.id)], more].concat());
        let token = if name.service() == "iam" { "Marker" } else { "NextToken" };
        let (mut request, mut pages) = (first.clone(), Vec::new());
        loop {
            let Some(page) = self.cloud.call(self.object, &request).await? else { return Ok(None) };
            let next = live::texts(std::slice::from_ref(&page), token).pop();
            pages.push(page);
            let Some(next) = next else { return Ok(Some(pages)) };
            request = first.clone();
            request.parameters.push((token.into(), next));
        }
    }
}
