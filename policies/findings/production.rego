# Raises medium findings to high on resources that are tagged as production.
package driftwire.production

import rego.v1

severity := "high" if {
	input.finding.severity == "medium"
	some key, value in input.tags
	lower(key) in {"env", "environment", "stage"}
	lower(value) in {"prod", "production"}
}
