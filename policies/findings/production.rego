# In production, a changed value is high, and not medium.
package driftwire.production

import rego.v1

severity := "high" if {
	input.finding.severity == "medium"
	some key, value in input.tags
	lower(key) in {"env", "environment", "stage"}
	lower(value) in {"prod", "production"}
}
