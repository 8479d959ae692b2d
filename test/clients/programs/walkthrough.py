"""usage: walkthrough.py NAME GATE PREPARE_SCRIPT CHILD_SCRIPT

Sets up a fair-share queue with boto3, runs an array after another job, and prints what came of it.
"""

import json
import sys
import time
from pathlib import Path

import boto3

name, gate, prepare_script, child_script = sys.argv[1:]
batch, logs = boto3.client("batch"), boto3.client("logs")

policy = batch.create_scheduling_policy(
    name=name,
    fairsharePolicy={
        "shareDecaySeconds": 3600,
        "shareDistribution": [{"shareIdentifier": "research", "weightFactor": 0.5}],
    },
)
environment = batch.create_compute_environment(
    computeEnvironmentName=name,
    type="MANAGED",
    computeResources={"type": "FARGATE", "maxvCpus": 4, "subnets": ["subnet-1"], "securityGroupIds": ["sg-1"]},
)
queue = batch.create_job_queue(
    jobQueueName=name,
    priority=1,
    schedulingPolicyArn=policy["arn"],
    computeEnvironmentOrder=[{"order": 1, "computeEnvironment": environment["computeEnvironmentArn"]}],
)
definition = batch.register_job_definition(
    jobDefinitionName=name,
    type="container",
    platformCapabilities=["FARGATE"],
    schedulingPriority=1,
    parameters={"greeting": "hello"},
    containerProperties={
        "image": "busybox",
        "command": ["sh", "-c", "Ref::script", "Ref::greeting"],
        "resourceRequirements": [{"type": "VCPU", "value": "0.25"}, {"type": "MEMORY", "value": "512"}],
        "executionRoleArn": "arn:aws:iam::000000000000:role/execution",
        "networkConfiguration": {"assignPublicIp": "ENABLED"},
    },
)


def submit(job_name, script, **settings):
    return batch.submit_job(
        jobName=job_name,
        jobQueue=queue["jobQueueArn"],
        jobDefinition=definition["jobDefinitionArn"],
        shareIdentifier="research",
        parameters={"script": script},
        **settings,
    )["jobId"]


def describe(*ids):
    return batch.describe_jobs(jobs=list(ids))["jobs"]


def log_of(job):
    page = logs.get_log_events(logGroupName="/aws/batch/job", logStreamName=job["container"]["logStreamName"])
    return [event["message"] for event in page["events"]]


prepare = submit("prepare", prepare_script)
array = submit(
    "sweep", child_script, arrayProperties={"size": 2}, dependsOn=[{"jobId": prepare}], retryStrategy={"attempts": 3}
)
children = [f"{array}:0", f"{array}:1"]
waiting = describe(children[0])[0]["status"]
Path(gate).touch()

while describe(array)[0]["status"] not in ("SUCCEEDED", "FAILED"):
    time.sleep(0.1)
jobs = describe(prepare, array, *children)
print(json.dumps({"waiting": waiting, "jobs": jobs, "logs": [log_of(child) for child in describe(*children)]}))
