package terraform.open_ports

import rego.v1

import data.terraform.lib

deny contains message if {
	some rule in rules
	some peer in rule.peers
	peer in {"0.0.0.0/0", "::/0"}
	not is_harmless(rule)
	message := sprintf("%s lets anyone reach %s", [rule.address, traffic(rule)])
}

rules contains rule(it.address, block.protocol, block) if {
	some it in lib.resources
	it.type in {"aws_security_group", "aws_default_security_group"}
	some block in it.values.ingress
}

rules contains rule(it.address, it.values.protocol, it.values) if {
	some it in lib.resources
	it.type == "aws_security_group_rule"
	it.values.type == "ingress"
}

rules contains rule(it.address, it.values.ip_protocol, it.values) if {
	some it in lib.resources
	it.type == "aws_vpc_security_group_ingress_rule"
}

rule(address, protocol, values) := {
	"address": address,
	"protocol": lower(protocol),
	"ports": [object.get(values, "from_port", null), object.get(values, "to_port", null)],
	"peers": listed | single,
} if {
	listed := {peer | some key in ["cidr_blocks", "ipv6_cidr_blocks"]; is_array(values[key]); some peer in values[key]}
	single := {values[key] | some key in ["cidr_ipv4", "cidr_ipv6"]}
}

is_harmless(it) if it.protocol in {"icmp", "icmpv6", "1", "58"}

is_harmless(it) if {
	it.protocol in {"tcp", "udp", "6", "17"}
	it.ports in {[80, 80], [443, 443]}
}

traffic(it) := "every port" if {
	it.protocol in {"-1", "all"}
} else := sprintf("port %v", [it.ports[0]]) if {
	it.ports[0] == it.ports[1]
} else := sprintf("ports %v to %v", it.ports)
