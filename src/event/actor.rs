//! Who made a call, and by which way in.

use wildmatch::WildMatch;

use super::record::{Identity, Record, str_of};
use crate::model::{Actor, Tool, Via};

/// A part of a user agent, and the Kubernetes controller that sends it.
const CONTROLLERS: [(&str, Tool); 7] = [
    ("elbv2.k8s.aws", Tool::LoadBalancerController),
    ("aws-load-balancer-controller", Tool::LoadBalancerController),
    ("cluster-autoscaler", Tool::ClusterAutoscaler),
    ("karpenter", Tool::Karpenter),
    ("externaldns", Tool::ExternalDns),
    ("amazon-vpc-cni-k8s", Tool::VpcCni),
    ("aws-ebs-csi-driver", Tool::EbsCsiDriver),
];

/// Works out who made a call. `terraform_principals` are the ARN patterns that run Terraform. If
/// there are none, the user agent decides.
pub fn actor_of(record: &Record<'_>, terraform_principals: &[String]) -> Actor {
    let json = record.identity();
    let identity = Identity::parse(&json);
    let [context, user] = [identity.session_context, identity.on_behalf_of].map(Identity::within);
    let arn = str_of(&identity.arn);
    let session = arn.and_then(|arn| arn.split_once(":assumed-role/")?.1.split_once('/'));
    let invoker = str_of(&identity.invoked_by);
    let person = str_of(&context.source_identity)
        .or(session.map(|(_, name)| name))
        .or(str_of(&identity.user_name))
        .or(str_of(&user.user_id))
        .or(arn.and_then(|arn| arn.rsplit(['/', ':']).next()))
        .or(invoker)
        .or(str_of(&identity.account_id))
        .unwrap_or("unknown");

    let agent = str_of(&record.fields.user_agent).unwrap_or_default();
    let (mut via, mut tool) = way_in(agent, invoker, record.has_console_session());
    if !terraform_principals.is_empty() {
        // A session's ARN gives its role's without the path, which is how people often write it.
        let role = arn.and_then(|arn| arn.rsplit_once('/')).filter(|_| session.is_some());
        let role =
            role.map(|(role, _)| role.replacen(":sts:", ":iam:", 1).replacen(":assumed-", ":", 1));
        let issuer = Identity::within(context.session_issuer);
        if [arn, str_of(&issuer.arn), role.as_deref()].into_iter().flatten().any(|arn| {
            terraform_principals.iter().any(|pattern| WildMatch::new(pattern).matches(arn))
        }) {
            (via, tool) = (Via::Terraform, None);
        } else if via == Via::Terraform {
            (via, tool) = (Via::Sdk, Some(Tool::UnlistedTerraform));
        }
    }
    Actor {
        person: person.into(),
        arn: arn.map(Into::into),
        role: session.map(|(role, _)| role_name(role)),
        via,
        tool: tool.map(|tool| tool.name().into()),
    }
}

fn way_in<'a>(agent: &'a str, invoker: Option<&'a str>, console: bool) -> (Via, Option<Tool<'a>>) {
    let agent = agent.trim_start_matches('[');
    let is_console = |host: &str| host.starts_with("signin.") || host.starts_with("console.");
    let service = |host: &'a str| host.strip_suffix(".amazonaws.com").filter(|_| !is_console(host));
    let lower = agent.to_ascii_lowercase();
    // Crossplane and Pulumi embed Terraform's provider, and may send its agent beside their own.
    if lower.contains("crossplane") || lower.contains("upbound") {
        (Via::Sdk, Some(Tool::Crossplane))
    } else if lower.contains("pulumi") {
        (Via::Sdk, Some(Tool::Pulumi))
    } else if let Some((_, tool)) = CONTROLLERS.iter().find(|(token, _)| lower.contains(token)) {
        (Via::Sdk, Some(*tool))
    } else if let Some(name) = invoker.and_then(service).or_else(|| service(agent)) {
        (Via::Service, Some(Tool::Other(name)))
    } else if ["terraform/", "terraform-provider-aws", "opentofu/"]
        .iter()
        .any(|t| lower.contains(t))
    {
        (Via::Terraform, None)
    } else if lower.starts_with("aws-cli/") {
        (Via::Cli, None)
    } else if is_console(agent)
        || invoker.is_some_and(is_console)
        || agent.starts_with("Mozilla/")
        || agent.starts_with("S3Console")
        // CloudShell has a console session too, whatever runs in it.
        || console && !agent.contains("CloudShell")
    {
        (Via::Console, None)
    } else {
        (Via::Sdk, None)
    }
}

fn role_name(role: &str) -> String {
    match role.strip_prefix("AWSReservedSSO_").and_then(|rest| rest.rsplit_once('_')) {
        Some((permission_set, _)) => format!("SSO {permission_set}"),
        None => role.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERRAFORM: &str = "APN/1.0 HashiCorp/1.0 Terraform/1.15.5 terraform-provider-aws/6.46.0";

    #[test]
    fn agents_tell_the_way_in() {
        let crossplane = format!("{TERRAFORM} crossplane-provider-aws/v1");
        let bracketed = format!("[{TERRAFORM}]");
        for (agent, invoker, console, expected) in [
            (TERRAFORM, None, false, Via::Terraform),
            (&bracketed, None, true, Via::Terraform),
            (&crossplane, None, false, Via::Sdk),
            ("APN/1.0 Pulumi/1.0 terraform-provider-aws/6", None, false, Via::Sdk),
            ("aws-cli/2.31 exec-env/CloudShell", None, true, Via::Cli),
            ("Boto3/1.40 exec-env/CloudShell", None, true, Via::Sdk),
            ("AWS Internal", Some("AWS Internal"), true, Via::Console),
            ("signin.amazonaws.com", Some("signin.amazonaws.com"), false, Via::Console),
            ("console.ec2.amazonaws.com", None, false, Via::Console),
            ("Mozilla/5.0", None, false, Via::Console),
            ("", Some("cloudformation.amazonaws.com"), true, Via::Service),
            ("", None, false, Via::Sdk),
        ] {
            assert_eq!(way_in(agent, invoker, console).0, expected, "{agent}");
        }
    }

    #[test]
    fn a_permission_set_is_named_without_its_suffix() {
        assert_eq!(role_name("AWSReservedSSO_Net_Admin_0123456789abcdef"), "SSO Net_Admin");
    }
}
