package main

deny contains msg if {
	some it in input.resource_changes
	it.type == "azurerm_virtual_network"
	not it.change.after.location in data.allowed.regions
	msg := sprintf("%s is in %s", [it.address, it.change.after.location])
}

deny_excused contains "never told" if input.format_version

exception contains ["excused"] if input.format_version

# Not one of conftest's names.
denying contains "never told" if input.format_version
