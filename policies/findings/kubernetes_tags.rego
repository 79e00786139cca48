# Ignores the tags that Kubernetes and its autoscalers add to subnets and security groups.
package driftwire.kubernetes_tags

import rego.v1

ignore := "Kubernetes keeps its own tags" if {
	input.finding.kind == "added"
	strings.any_prefix_match(input.finding.attribute, ["tags.kubernetes.io/", "tags.k8s.io/", "tags.karpenter.sh/"])
}
