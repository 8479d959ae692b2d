#!/bin/bash
# usage: test/clients/run.sh [VITEST_ARGUMENTS]
# Runs the real aws CLI, boto3 and the JavaScript SDK against real servers. FAIRLEAD_TEST_AWS_CLIENTS may name a conda
# prefix that already has the packages below.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
. test/clients/sandbox.sh

# boto3 is pinned because replies are checked against the API model in its botocore.
FAIRLEAD_TEST_AWS_CLIENTS=$(conda_prefix aws-clients "${FAIRLEAD_TEST_AWS_CLIENTS:-}" \
  python=3.12 awscli=2 boto3=1.43.107 moto=5 flask flask-cors)
export FAIRLEAD_TEST_AWS_CLIENTS
require_programs "$FAIRLEAD_TEST_AWS_CLIENTS" aws python moto_server
vitest_offline clients "$@"
