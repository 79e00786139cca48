locals {
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
  listing = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:ListBucket", Resource = "*" }]
  })
}

resource "aws_iam_policy" "declared" {
  name   = "declared"
  policy = local.listing
}

resource "aws_iam_policy" "extra" {
  name   = "extra"
  path   = "/team/"
  policy = local.listing
}

resource "aws_iam_role" "inline" {
  name               = "inline"
  assume_role_policy = local.trust

  managed_policy_arns = [aws_iam_policy.declared.arn]

  inline_policy {
    name   = "declared"
    policy = local.listing
  }
}

resource "aws_iam_role" "separate" {
  name               = "separate"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachment" "separate" {
  role       = aws_iam_role.separate.name
  policy_arn = aws_iam_policy.declared.arn
}

resource "aws_iam_role_policy" "separate" {
  role   = aws_iam_role.separate.name
  name   = "declared"
  policy = local.listing
}

resource "aws_iam_role" "exclusive" {
  name               = "exclusive"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy_attachments_exclusive" "exclusive" {
  role_name = aws_iam_role.exclusive.name

  policy_arns = []
}

resource "aws_iam_user" "person" {
  name = "person"
}
