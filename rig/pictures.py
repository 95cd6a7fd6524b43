"""The images route. Words in the prompt choose a fault: `forbidden`, `no usage`, `as a link`, `garbled`."""

from base64 import b64encode
from io import BytesIO
from typing import Any

from PIL import Image

from .base import Refused


def generated(body: dict[str, Any]) -> dict[str, Any]:
    prompt = body["prompt"]
    if "response_format" in body:
        raise Refused(400, "Unknown parameter: 'response_format'.", code="unknown_parameter")
    if "forbidden" in prompt:
        raise Refused(400, "Your request was rejected by the safety system.", code="moderation_blocked")
    Image.new("RGB", (64, 64), "teal").save(png := BytesIO(), "PNG")
    data = b64encode(b"not a picture" if "garbled" in prompt else png.getvalue()).decode()
    picture = {"url": "http://127.0.0.1/picture.png"} if "as a link" in prompt else {"b64_json": data}
    usage = {} if "no usage" in prompt else {"usage": {"input_tokens": 10, "output_tokens": 1000}}
    return {"created": 0, "data": [picture], **usage}
