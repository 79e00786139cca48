resource "aws_vpc" "hosts" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "hosts" {
  vpc_id     = aws_vpc.hosts.id
  cidr_block = "10.0.0.0/24"
}

resource "aws_security_group" "hosts" {
  count  = 2
  name   = "hosts-${count.index}"
  vpc_id = aws_vpc.hosts.id
}

resource "aws_instance" "bare" {
  for_each      = toset(["type", "protection", "source_check", "tokens", "volume", "terminated"])
  ami           = "ami-12c6146b"
  instance_type = "t3.small"
}

resource "aws_instance" "ignored" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  metadata_options {
    http_tokens = "required"
  }

  lifecycle {
    ignore_changes = [metadata_options[0].http_tokens]
  }
}

resource "aws_instance" "metadata" {
  for_each      = toset(["tokens", "hops", "endpoint"])
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_instance" "volume_tags" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"
  volume_tags   = { Role = "app" }
}

resource "aws_instance" "root_block" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  root_block_device {
    volume_size = 8
  }
}

resource "aws_instance" "root_tags" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  root_block_device {
    volume_size = 8
    tags        = { Role = "app" }
  }
}

resource "aws_instance" "data_disk" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  ebs_block_device {
    device_name = "/dev/sdf"
    volume_size = 8
    tags        = { Role = "app" }
  }
}

resource "aws_instance" "grouped" {
  ami                    = "ami-12c6146b"
  instance_type          = "t3.small"
  subnet_id              = aws_subnet.hosts.id
  vpc_security_group_ids = [aws_security_group.hosts[0].id]
}

resource "aws_instance" "ungrouped" {
  ami           = "ami-12c6146b"
  instance_type = "t3.small"
  subnet_id     = aws_subnet.hosts.id
}

resource "aws_network_interface" "grouped" {
  for_each        = toset(["groups", "description", "source_check"])
  subnet_id       = aws_subnet.hosts.id
  security_groups = [aws_security_group.hosts[0].id]
}

resource "aws_network_interface" "ungrouped" {
  subnet_id = aws_subnet.hosts.id
}

resource "aws_instance" "default_root" {
  provider      = aws.tagged
  for_each      = local.default_volume_edits
  ami           = "ami-12c6146b"
  instance_type = "t3.small"

  root_block_device {
    volume_size = 8
    tags        = { Role = "app" }
  }
}

resource "aws_instance" "default_volumes" {
  provider      = aws.tagged
  for_each      = local.default_volume_edits
  ami           = "ami-12c6146b"
  instance_type = "t3.small"
  volume_tags   = { Role = "app" }
}

resource "aws_instance" "default_bare" {
  provider      = aws.tagged
  for_each      = local.default_volume_edits
  ami           = "ami-12c6146b"
  instance_type = "t3.small"
}

locals {
  default_volume_edits = toset(["volume_default_changed", "volume_default_removed"])
}

resource "aws_network_interface" "attached" {
  subnet_id = aws_subnet.hosts.id
}

resource "aws_network_interface_sg_attachment" "extra" {
  network_interface_id = aws_network_interface.attached.id
  security_group_id    = aws_security_group.hosts[0].id
}
