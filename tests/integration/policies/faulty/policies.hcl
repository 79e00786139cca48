policy "conflict" {
  query = "data.conflict.deny"
}

policy "endless" {
  query = "data.endless.deny"
}

policy "huge" {
  query = "data.huge.deny"
}

policy "inert" {
  query = "data.inert.deny"
}

policy "missing" {
  query = "data.missing.deny"
}

policy "object" {
  query = "data.object.deny"
}

policy "scalar" {
  query = "data.scalar.deny"
}

policy "sound" {
  query = "data.sound.deny"
}

policy "syntax" {
  query = "data.syntax.deny"
}

policy "undefined" {
  query = "data.undefined.deny"
}

policy "unsafe" {
  query = "data.unsafe.deny"
}

policy "unwrapped" {
  query = "data.unwrapped.deny"
}
