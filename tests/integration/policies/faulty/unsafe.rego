package unsafe

deny contains message if input.plan.format_version
