"""Plausible talks with each service. target_replies.c says what the first two bytes pick."""

STAT, LIST, READ, PUT, REMOVE, PARTS = range(6)
DATE = "Wed, 31 Jan 2024 09:05:00 GMT"
KEYS = {
    "AccessKeyId": "id",
    "SecretAccessKey": "secret",
    "SessionToken": "token",
    "Token": "token",
    "Expiration": "2999-01-01T00:00:00Z",
}


def element(name, *content):
    return f"<{name}>{''.join(content)}</{name}>"


def elements(**texts):
    return "".join(element(name.replace("_", "-"), text) for name, text in texts.items())


def reply(status, body="", **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    return str(status), f"Server: any\n{lines}\n{body}".encode()


def failure(status, code, **headers):
    body = element("Error", elements(Code=code, Message="why", Region="eu-west-1"))
    return reply(status, body, x_ms_error_code=code, **headers)


def described(status, body="", **headers):
    return reply(status, body, ETag='"1"', Last_Modified=DATE, Content_Length=4, **headers)


def s3_page(is_cut):
    file = elements(Key="folder/a+b%21", Size="4", LastModified="2024-01-31T09:05:00Z", ETag="1")
    folder = element("CommonPrefixes", element("Prefix", "folder/inner/"))
    head = elements(IsTruncated=is_cut, NextContinuationToken="more", EncodingType="url")
    return reply(200, element("ListBucketResult", head, element("Contents", file), folder))


def azure_page(marker):
    properties = elements(Last_Modified=DATE, Content_Length="4", Etag="1", ResourceType="file")
    blob = element(
        "Blob",
        '<Name Encoded="true">folder/a%21</Name>',
        element("Properties", properties),
        element("Metadata", element("hdi_isfolder", "false")),
    )
    blobs = element("Blobs", blob, element("BlobPrefix", element("Name", "folder/inner/")))
    return reply(200, element("EnumerationResults", blobs, element("NextMarker", marker)))


def conversations(is_azure):
    pages = [azure_page("more"), azure_page("")] if is_azure else map(s3_page, ["true", "false"])
    pages = list(pages)
    batch = "".join(
        f"--edge\r\nContent-ID: <response-{number}>\r\n\r\nHTTP/1.1 {status} \r\n\r\n"
        for number, status in enumerate([202, 403])
    )
    refused = element("DeleteResult", element("Error", elements(Key="folder", Code="Denied")))
    yield STAT, [failure(400, "ExpiredToken", x_amz_bucket_region="eu-west-1"), described(200)]
    yield STAT, [failure(404, "NoSuchKey"), *pages]
    yield LIST, [failure(503, "SlowDown", Retry_After=1), *pages]
    yield READ, [described(206, "ro", Content_Range="bytes 0-1/4")] * 2
    yield READ, [described(206, "rows", Content_Range="bytes 0-3/4")] * 2
    yield READ, [described(200, "rows")] * 2
    yield PUT, [failure(500, "Busy"), failure(412, "Taken"), described(200, x_ms_meta_siltput=1)]
    yield REMOVE, [reply(202, batch, Content_Type="multipart/mixed; boundary=edge"), reply(204)]
    yield REMOVE, [reply(200, refused), reply(204)]
    yield PARTS, [reply(200, element("Result", element("UploadId", "1"))), *[described(200)] * 4]


def replies():
    role = element("AssumeRoleResult", element("Credentials", elements(**KEYS)))
    token = reply(200, '{"access_token": "token", "expires_in": 3599, "expires_on": "4e9"}')
    instance = [reply(200, "token"), reply(200, "role"), reply(200, str(KEYS).replace("'", '"'))]
    refusal = reply(400, '{"error": "invalid_grant", "error_description": "why"}')
    greetings = [
        [],
        [reply(200, element("Response", role))],
        instance,
        [],
        [token],
        [],
        [token],
        [],
    ]
    for setup, greeting in enumerate(greetings):
        for call, answers in conversations(is_azure=setup in (3, 4)):
            yield bytes([setup, call]), greeting + answers
        yield bytes([setup, STAT]), [refusal]
