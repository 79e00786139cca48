package levels

always contains sprintf("in %s", [input.run.workspace.name]) if input.plan.format_version

frozen contains "the workspace is frozen" if "frozen" in input.run.workspace.tags
