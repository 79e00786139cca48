package unwrapped

deny contains it.address if some it in input.resource_changes
