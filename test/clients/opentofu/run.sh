#!/bin/bash
# usage: test/clients/opentofu/run.sh [VITEST_ARGUMENTS]
# Runs OpenTofu with the real AWS provider on $FAIRLEAD_DATASETS/terraform/main.tf. FAIRLEAD_TEST_OPENTOFU may name a
# conda prefix that already has the packages below, which take 1.4 GB.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../../.."
. test/clients/sandbox.sh

FAIRLEAD_DATASETS=$(realpath -m "${FAIRLEAD_DATASETS:-../shared/data}")
[ -f "$FAIRLEAD_DATASETS/terraform/main.tf" ] || { echo "$0 needs $FAIRLEAD_DATASETS/terraform/main.tf" >&2; exit 2; }
FAIRLEAD_TEST_OPENTOFU=$(conda_prefix opentofu "${FAIRLEAD_TEST_OPENTOFU:-}" opentofu terraform-provider-aws=6.46.0)
export FAIRLEAD_DATASETS FAIRLEAD_TEST_OPENTOFU
require_programs "$FAIRLEAD_TEST_OPENTOFU" tofu
vitest_offline opentofu "$@"
