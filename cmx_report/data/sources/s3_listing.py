"""Lists S3 through boto3, since obstore fails on a whole listing for one key such as `logs//a`."""

import os

from cmx_report.data.sources.aws_profiles import Profile, is_switched_on
from cmx_report.data.sources.deadline import retries_within


def list_s3(bucket: str, prefix: str, delimiter: str, profile: Profile, timeout: float) -> dict[str, int]:
    """Gives the size of each key under the prefix. With a delimiter, the folders there come too, with size 0.

    A failure is raised as an `OSError`.
    """
    import boto3
    import botocore.config
    from botocore.exceptions import BotoCoreError, ClientError

    config = botocore.config.Config(
        signature_version=botocore.UNSIGNED if is_switched_on("AWS_SKIP_SIGNATURE") else None,
        connect_timeout=timeout,
        read_timeout=timeout,
        retries={"mode": "standard", "max_attempts": retries_within(timeout)},
    )
    sizes: dict[str, int] = {}
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        pages = session.client("s3", endpoint_url=profile.endpoint, config=config).get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=bucket, Prefix=prefix, **({"Delimiter": delimiter} if delimiter else {})):
            sizes |= {folder["Prefix"].rstrip("/"): 0 for folder in page.get("CommonPrefixes", ())}
            # An empty object whose key ends in a slash only stands for a folder.
            objects = (entry for entry in page.get("Contents", ()) if entry["Size"] or entry["Key"][-1] != "/")
            sizes |= {entry["Key"]: entry["Size"] for entry in objects}
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from None
    return sizes
