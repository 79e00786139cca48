package main

values contains value if {
	some it in input.resource_changes
	some side in ["before", "after"]
	some name in ["value", "password", "private_key_pem", "environment"]
	value := it.change[side][name]
}

deny contains sprintf("it is %v", [value]) if some value in values

deny_loudly contains upper(value) if {
	some value in values
	is_string(value)
	print(value)
}

deny_by_mistake contains "never" if {
	some value in values
	is_string(value)
	net.cidr_contains(value, "10.0.0.1")
}
