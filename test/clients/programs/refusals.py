"""Calls each service once, and prints the status and code of each refusal."""

import json

import boto3
from botocore.exceptions import ClientError

CALLS = {
    "batch": lambda client: client.describe_job_queues(),
    "logs": lambda client: client.describe_log_streams(logGroupName="/aws/batch/job"),
    "sts": lambda client: client.get_caller_identity(),
}

refusals = {}
for service, call in CALLS.items():
    try:
        call(boto3.client(service))
    except ClientError as error:
        refusals[service] = [error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]["Code"]]
print(json.dumps(refusals))
