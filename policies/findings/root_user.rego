# Makes every change by the account's root user critical.
package driftwire.root_user

import rego.v1

severity := "critical" if endswith(input.finding.actor.arn, ":root")
