ports        = [22, 443]
inline_rules = false
scanner_tags = ["Scanned"]
api_token    = "CANARY-in-a-variable"
