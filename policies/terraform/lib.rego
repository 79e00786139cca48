package terraform.lib

import rego.v1

# What exists once the plan is applied. For a state, that is every resource.
resources contains {"address": it.address, "type": it.type, "values": it.change.after} if {
	some it in input.plan.resource_changes
	it.mode == "managed"
	is_object(it.change.after)
}
