"""Creates the buckets that the settings name, and returns when each takes a write."""

import os
from urllib.parse import urlsplit

import boto3
from botocore.config import Config

SETTINGS = ("LAKEDOCK_RAW_URL", "LAKEDOCK_WAREHOUSE_URL", "LAKEDOCK_TASK_LOG_URL")

if __name__ == "__main__":
    # SeaweedFS answers some seconds before it can store anything.
    config = Config(s3={"addressing_style": "path"}, retries={"max_attempts": 12})
    s3 = boto3.client("s3", endpoint_url=os.environ["LAKEDOCK_S3_ENDPOINT"], config=config)
    existing = {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}
    for bucket in (urlsplit(os.environ[setting]).netloc for setting in SETTINGS):
        if bucket not in existing:
            s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket=bucket, Key=".ready", Body=b"ready")
        s3.delete_object(Bucket=bucket, Key=".ready")
