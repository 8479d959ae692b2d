#!/bin/bash
# usage: test/clients/run.sh [VITEST_ARGUMENTS]
# Runs the real aws CLI, boto3 and the JavaScript SDK against real servers, and Bicep on the Azure example.
# FAIRLEAD_TEST_AWS_CLIENTS and FAIRLEAD_TEST_BICEP may name conda prefixes that already have the packages below.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
. test/clients/sandbox.sh

# boto3 is pinned because replies are checked against the API model in its botocore.
FAIRLEAD_TEST_AWS_CLIENTS=$(conda_prefix aws-clients "${FAIRLEAD_TEST_AWS_CLIENTS:-}" \
  python=3.12 awscli=2 boto3=1.43.107 moto=5 flask flask-cors)
# The package allows later versions of .NET, on which it does not start.
FAIRLEAD_TEST_BICEP=$(conda_prefix bicep "${FAIRLEAD_TEST_BICEP:-}" bicep=0.29 dotnet=8)
export FAIRLEAD_TEST_AWS_CLIENTS FAIRLEAD_TEST_BICEP
require_programs "$FAIRLEAD_TEST_AWS_CLIENTS" aws python moto_server
vitest_offline clients "$@"
