package old.tags

import data.old.lib

warn_untagged[{"msg": msg, "tag": tag}] {
	it := lib.resources[_]
	re_match("^azurerm_", it.type)
	tag := data.tags.required[_]
	not it.values.tags[tag]
	msg := sprintf("%s has no %s", [it.address, tag])
}

violation[msg] {
	it := input.resource_changes[_]
	any([true | it.change.actions[_] == "delete"])
	msg := it.address
}
