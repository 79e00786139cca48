package conflict

one := it.address if some it in input.plan.resource_changes

deny contains one
