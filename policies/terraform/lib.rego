package terraform.lib

import rego.v1

# The managed resources that will exist after the apply. When the input is a state, that is all of them.
resources contains {"address": it.address, "type": it.type, "values": it.change.after} if {
	some it in input.plan.resource_changes
	it.mode == "managed"
	is_object(it.change.after)
}
