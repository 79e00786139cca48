# One resource for each style in which an adoption has to be written.
# test_remedies.py edits each, and then undoes or adopts the edit as driftwire says.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

module "service" {
  source = "./modules/service"
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "inline" {
  vpc_id = aws_vpc.main.id

  route {
    cidr_block = "192.168.0.0/16"
    gateway_id = aws_internet_gateway.main.id
  }
}

resource "aws_route_table" "emptied" {
  vpc_id = aws_vpc.main.id

  route = []
}

resource "aws_route_table" "separate" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "separate" {
  route_table_id         = aws_route_table.separate.id
  destination_cidr_block = "192.168.0.0/16"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_instance" "host" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  tags = {
    Name  = "host"
    Role  = "app"
    Spare = "yes"
    Note  = "it's \"$(touch mark)\" & `touch mark`, a=b"
  }
}
