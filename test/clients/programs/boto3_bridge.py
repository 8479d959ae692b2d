"""Makes boto3 calls for the tests. Prints the API models, then answers each JSON line with the raw HTTP reply."""

import json
import sys
from functools import cache

import boto3
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.loaders import Loader

last_reply = {}


def keep_reply(http_response, **_):
    last_reply.update(status=http_response.status_code, body=http_response.text)


@cache
def client_for(service, validate):
    # A retry would hide a 500.
    client = boto3.client(service, config=Config(parameter_validation=validate, retries={"total_max_attempts": 1}))
    client.meta.events.register("after-call", keep_reply)
    return client


def call(service, operation, parameters, validate):
    try:
        getattr(client_for(service, validate), xform_name(operation))(**parameters)
    except ClientError as refusal:
        return {**last_reply, "error": refusal.response["Error"]}
    return last_reply


print(json.dumps({name: Loader().load_service_model(name, "service-2") for name in ("batch", "logs")}), flush=True)
for line in sys.stdin:
    print(json.dumps(call(**json.loads(line))), flush=True)
