# METADATA
# title: The package
package annotated

# METADATA
# title: Public ingress
# description: |
#   Two
#   lines
# authors: ["A B <a@example.com>", "C"]
# related_resources: ["https://example.com/policy"]
# custom:
#   severity: high
warn contains {"rule": meta, "chain": rego.metadata.chain()} if {
	meta := rego.metadata.rule()
	not startswith(rego.metadata.rule().custom.severity, "low")
}

warn contains {"plain": [rego.metadata.rule(), rego.metadata.chain()]}
