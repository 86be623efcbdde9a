"""The providers' logs. They are asked for by time, and show an event only minutes after it happened."""

from collectors.audit.clouds import activitylog, cloudlogging, cloudtrail, cloudwatch
from collectors.audit.model import Reader

READERS: dict[str, Reader] = {
    "cloudwatch": cloudwatch.read,
    "cloudtrail": cloudtrail.read,
    "cloud_logging": cloudlogging.read,
    "activity_log": activitylog.read,
}
