version: v2
lint:
  use: [STANDARD]
# scripts/lint compares the public package with released.binpb. At each release, once that check passes, renew it here:
#
#   buf build --path morphgrid/v1 --exclude-source-info --output released.binpb
breaking:
  use: [FILE]
