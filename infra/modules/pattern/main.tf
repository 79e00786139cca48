# The EventBridge pattern for successful CloudTrail management writes. The main module and the
# forwarder both use it.

locals {
  # Frequent calls that change no configuration. The function would discard them anyway, so filtering
  # them here saves the cost of processing. tests/shared/test_pattern.py checks that it would.
  chatter = [
    "AssumeRole", "AssumeRoleWithSAML", "AssumeRoleWithWebIdentity",
    "CreateLogStream", "RetireGrant",
    "UpdateInstanceInformation", "UpdateInstanceAssociationStatus", "PutInventory",
    "SubmitTaskStateChange", "SubmitContainerStateChange", "SubmitAttachmentStateChanges",
    "InitiateLayerUpload", "UploadLayerPart", "CompleteLayerUpload",
    "StartQuery", "StartQueryExecution", "PutEvaluations",
  ]

  absent = { exists = false }

  writes = {
    # PutEvents rejects a source with this prefix, so only AWS can send a matching event.
    source      = [{ prefix = "aws." }]
    detail-type = ["AWS API Call via CloudTrail"]

    detail = {
      eventName = [{ anything-but = local.chatter }]

      # Some successful calls have an errorCode that is null or empty.
      errorCode = [local.absent, null, ""]

      # Older CloudTrail records do not have these two fields.
      readOnly      = [false, local.absent]
      eventCategory = ["Management", local.absent]

      # Leave out the function's own calls. IAM users and AWS services have no sessionIssuer, and must still match.
      userIdentity = { sessionContext = { sessionIssuer = { arn = [{ anything-but = [var.own_role] }, local.absent] } } }
    }
  }
}
