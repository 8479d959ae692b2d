# usage: bash walkthrough.sh NAME GATE PREPARE_SCRIPT CHILD_SCRIPT
# Sets up a fair-share queue with the aws CLI, runs an array after another job, and prints what came of it.
set -euo pipefail
name=$1 gate=$2 prepare_script=$3 child_script=$4
export AWS_DEFAULT_OUTPUT=json AWS_PAGER=

policy=$(aws batch create-scheduling-policy --name "$name" --query arn --output text \
  --fairshare-policy 'shareDecaySeconds=3600,shareDistribution=[{shareIdentifier=research,weightFactor=0.5}]')
aws batch create-compute-environment --compute-environment-name "$name" --type MANAGED \
  --compute-resources type=EC2,minvCpus=0,maxvCpus=4,instanceTypes=optimal,subnets=subnet-1 >/dev/null
aws batch create-job-queue --job-queue-name "$name" --priority 1 --scheduling-policy-arn "$policy" \
  --compute-environment-order "order=1,computeEnvironment=$name" >/dev/null
aws batch register-job-definition --job-definition-name "$name" --type container --scheduling-priority 1 \
  --parameters greeting=hello --container-properties '{
    "image": "busybox",
    "command": ["sh", "-c", "Ref::script", "Ref::greeting"],
    "resourceRequirements": [{"type": "VCPU", "value": "1"}, {"type": "MEMORY", "value": "128"}]
  }' >/dev/null

submit() {
  local quoted=${2//\"/\\\"}
  aws batch submit-job --job-name "$1" --job-queue "$name" --job-definition "$name" --share-identifier research \
    --parameters "{\"script\": \"$quoted\"}" --query jobId --output text "${@:3}"
}
prepare=$(submit prepare "$prepare_script")
array=$(submit sweep "$child_script" --array-properties size=2 --depends-on "jobId=$prepare" --retry-strategy attempts=3)
waiting=$(aws batch describe-jobs --jobs "$array:0" --query 'jobs[0].status')
touch "$gate"

until [[ $(aws batch describe-jobs --jobs "$array" --query 'jobs[0].status') =~ SUCCEEDED|FAILED ]]; do sleep 0.1; done
jobs=$(aws batch describe-jobs --jobs "$prepare" "$array" "$array:0" "$array:1" --query jobs)
logs=
for stream in $(aws batch describe-jobs --jobs "$array:0" "$array:1" --query 'jobs[].container.logStreamName' --output text); do
  logs+=${logs:+,}$(aws logs get-log-events --log-group-name /aws/batch/job --log-stream-name "$stream" --query 'events[].message')
done
echo "{\"waiting\": $waiting, \"jobs\": $jobs, \"logs\": [$logs]}"
