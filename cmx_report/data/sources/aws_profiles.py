"""Takes S3's credentials, region and endpoint from an AWS profile through boto3, since obstore reads no such file."""

import os
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from cmx_report.data.sources.reasons import server_reason
from cmx_report.support.errors import Error, missing_extra, quoted

_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
# boto3 hands out keys that have at least this long to live.
_LIFETIME = timedelta(minutes=10)


@dataclass(frozen=True)
class Profile:
    """This is what a profile says about S3, once the environment has overruled it. obstore settles what is None."""

    endpoint: str | None = None
    region: str | None = None
    provider: Any = None
    secrets: list[str] = field(default_factory=list, repr=False)


def aws_profile() -> Profile:
    """Reads the profile that AWS_PROFILE names, or else the default one.

    As in AWS's own tools, the environment wins setting by setting. So keys there leave the profile's region in force.
    """
    name = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE")
    has_files = any(os.path.isfile(os.path.expanduser(os.environ.get(key, usual))) for key, usual in _FILES.items())
    needs_keys = not (os.environ.get("AWS_ACCESS_KEY_ID") or is_switched_on("AWS_SKIP_SIGNATURE"))
    given = Profile(next(filter(None, map(os.environ.get, _ENDPOINTS)), None))
    if not (has_files or (name and needs_keys)):
        return given
    described = f"The AWS profile {quoted(name or 'default')}"
    try:
        import boto3
        import botocore.session
        from botocore.exceptions import BotoCoreError, ClientError
        from obstore.auth.boto3 import Boto3CredentialProvider
    except ImportError:
        if name:
            raise missing_extra(described, "cloud") from None
        return given
    try:
        core = botocore.session.Session()
        if not needs_keys and name not in (None, *core.available_profiles):
            return given
        session = boto3.Session(botocore_session=core, region_name=os.environ.get("AWS_REGION"))
        settings = Profile(given.endpoint or _configured_endpoint(core, described), session.region_name)
        if not needs_keys:
            return settings
        if session.get_credentials() is None:
            if name:
                raise Error(f"{described} has no credentials.")
            return settings
        provider = Boto3CredentialProvider(session, ttl=_LIFETIME)
        # Asked now, so that a sign-in that has expired is named as the cause.
        secrets = [value for value in provider().values() if isinstance(value, str)]
        return replace(settings, provider=provider, secrets=secrets)
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        raise Error(
            f"{described} cannot be used ({server_reason(str(error))}). If it signs in by SSO, run `aws sso login`."
        ) from None


def _configured_endpoint(core: Any, described: str) -> str | None:
    """Returns S3's endpoint in the profile's [services] section, or else the profile's own, as botocore does."""
    if core.get_config_variable("ignore_configured_endpoint_urls"):
        return None
    profile, s3 = core.get_scoped_config(), {}
    if section := profile.get("services"):
        if not (services := core.full_config.get("services", {}).get(section)):
            raise Error(f"{described} names [services {section}], which the config file does not have.")
        if not isinstance(s3 := services.get("s3", {}), dict):
            raise Error(f"{described}: in [services {section}], put `endpoint_url` on an indented line below `s3 =`.")
    endpoint: str | None = s3.get("endpoint_url") or profile.get("endpoint_url")
    return endpoint


def is_switched_on(variable: str) -> bool:
    """Reads a variable as obstore reads its switches."""
    return os.environ.get(variable, "").lower() in ("1", "true", "on", "yes", "y")
