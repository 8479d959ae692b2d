"""A team's script that knows nothing of Fairlead: it puts a file in S3, has a job change it, and prints the result."""

import json
import os
import sys
import time

import boto3

SHOUT = """
import boto3
s3 = boto3.client("s3")
text = s3.get_object(Bucket="work", Key="in")["Body"].read()
s3.put_object(Bucket="work", Key="out", Body=text.upper())
"""

s3, batch = boto3.client("s3"), boto3.client("batch")
s3.create_bucket(Bucket="work")
s3.put_object(Bucket="work", Key="in", Body=b"fair shares")

# No instance role exists here, so the job is given the team's settings.
passed = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED")
batch.register_job_definition(
    jobDefinitionName="shout",
    type="container",
    containerProperties={
        "image": "host",
        "command": [sys.executable, "-c", SHOUT],
        "environment": [{"name": name, "value": os.environ[name]} for name in passed],
        "resourceRequirements": [{"type": "VCPU", "value": "1"}, {"type": "MEMORY", "value": "512"}],
    },
)
job_id = batch.submit_job(jobName="shout", jobQueue="default", jobDefinition="shout")["jobId"]
while (job := batch.describe_jobs(jobs=[job_id])["jobs"][0])["status"] not in ("SUCCEEDED", "FAILED"):
    time.sleep(0.1)

result = s3.get_object(Bucket="work", Key="out")["Body"].read().decode() if job["status"] == "SUCCEEDED" else job
key = boto3.Session().get_credentials().access_key
print(json.dumps({"jobId": job_id, "result": result, "accessKeyId": key}))
