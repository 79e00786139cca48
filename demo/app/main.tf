terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region = "us-east-1"

  default_tags {
    tags = { Env = "prod" }
  }
}

resource "aws_instance" "app" {
  ami           = "ami-12c6146b"
  instance_type = "t4g.small"
  tags          = { Name = "app", Role = "app" }
}
