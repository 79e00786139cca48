# An optional CloudTrail trail. EventBridge receives API calls only in accounts that have one.

locals {
  trails    = var.trail == null ? 0 : 1
  trail_arn = "arn:${local.partition}:cloudtrail:${local.here}:trail/${var.name}"
}

resource "aws_cloudtrail" "this" {
  count                         = local.trails
  name                          = var.name
  s3_bucket_name                = aws_s3_bucket.trail[0].id
  is_multi_region_trail         = true
  is_organization_trail         = var.trail.organization
  include_global_service_events = true
  enable_log_file_validation    = true
  tags                          = var.tags

  event_selector {
    read_write_type           = "WriteOnly"
    include_management_events = true
  }

  depends_on = [aws_s3_bucket_policy.trail]
}

# New buckets are encrypted and have ACLs disabled by default, so neither is configured here.
resource "aws_s3_bucket" "trail" {
  count         = local.trails
  bucket_prefix = "${substr(trim(replace(lower(var.name), "_", "-"), "-"), 0, 30)}-trail-"
  tags          = var.tags
}

resource "aws_s3_bucket_public_access_block" "trail" {
  count                   = local.trails
  bucket                  = aws_s3_bucket.trail[0].id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_lifecycle_configuration" "trail" {
  count  = local.trails
  bucket = aws_s3_bucket.trail[0].id

  rule {
    id     = "expire"
    status = "Enabled"

    filter {
      prefix = "AWSLogs/"
    }

    expiration {
      days = var.trail.retention_days
    }
  }
}

resource "aws_s3_bucket_policy" "trail" {
  count  = local.trails
  bucket = aws_s3_bucket.trail[0].id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "CheckBucket"
        Effect    = "Allow"
        Principal = { Service = "cloudtrail.amazonaws.com" }
        Action    = "s3:GetBucketAcl"
        Resource  = aws_s3_bucket.trail[0].arn
        Condition = { StringEquals = { "aws:SourceArn" = local.trail_arn } }
      },
      {
        Sid       = "WriteLogs"
        Effect    = "Allow"
        Principal = { Service = "cloudtrail.amazonaws.com" }
        Action    = "s3:PutObject"
        Resource  = formatlist("${aws_s3_bucket.trail[0].arn}/AWSLogs/%s/*", concat([local.account], var.trail.organization ? [var.organization_id] : []))
        Condition = { StringEquals = { "aws:SourceArn" = local.trail_arn, "s3:x-amz-acl" = "bucket-owner-full-control" } }
      },
      {
        Sid       = "RequireTls"
        Effect    = "Deny"
        Principal = "*"
        Action    = "s3:*"
        Resource  = [aws_s3_bucket.trail[0].arn, "${aws_s3_bucket.trail[0].arn}/*"]
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      },
    ]
  })

  # S3 rejects concurrent changes to a bucket's policy and its public access block.
  depends_on = [aws_s3_bucket_public_access_block.trail]
}
