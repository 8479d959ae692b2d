#!/bin/bash
# usage: test/clients/azure/run-with-schema.sh [VITEST_ARGUMENTS]
# Runs the Azure tests with Azure's published schema and examples, from spot/azure-fleet in $FAIRLEAD_DATASETS.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../../.."
FAIRLEAD_TEST_AZURE_SCHEMA=1 exec test/clients/run.sh test/clients/azure- "$@"
