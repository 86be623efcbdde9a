"""S3's GetObject, and STS's AssumeRole, on loopback."""

import hashlib
from urllib.parse import unquote

from tests.support.clouds.server import CloudServer, Response

XML = {"Content-Type": "application/xml"}
ASSUMED = b"""<AssumeRoleResponse><AssumeRoleResult><Credentials>
<AccessKeyId>ASIAASSUMED</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken>
<Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""


def error(status, code, message=""):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message><RequestId>4442587FB7D0A2F9</RequestId></Error>"
    return Response(body.encode(), status, XML)


class S3(CloudServer):
    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.objects, self.statuses = {}, []
        self.heal()

    def put(self, url, content):
        self.objects[url.removeprefix("s3:/")] = content.encode()

    def entry(self, url):
        return {"s3": url, "region": "eu-west-1", "profile": "dummy", "endpoint": self.url}

    def answer(self, request):
        if b"Action=AssumeRole" in request.body:
            return Response(ASSUMED, headers=XML)
        response = self._object(request) if request.method == "GET" else error(405, "MethodNotAllowed")
        self.statuses.append(response.status)
        return response

    def _object(self, request):
        if (content := self.objects.get(unquote(request.path))) is None:
            return error(404, "NoSuchKey", "The specified key does not exist.")
        etag = {"ETag": f'"{hashlib.md5(content).hexdigest()}"'}
        return (
            Response(b"", 304, etag)
            if request.headers["If-None-Match"] == etag["ETag"]
            else Response(content, 200, etag)
        )
