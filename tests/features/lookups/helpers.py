import json


def shape_of(request):
    """The name of the JSON that a tool asked for; nothing for the persona's own call."""
    return request.body.get("response_format", {}).get("json_schema", {}).get("name", "")


def script(model, persona="Here you are.", **answers):
    """Answer each kind of question with a value, or with a function of its material. Other kinds get prose."""

    def reply(request):
        answer = answers.get(shape_of(request), persona)
        answer = answer(request.texts[-1]) if callable(answer) else answer
        return answer if isinstance(answer, str) else json.dumps(answer)

    model.reply = reply


def asked(model, shape):
    return [request.texts[-1] for request in model.chats if shape_of(request) == shape]


def statuses(greenroom, chat):
    return [text for post in greenroom.screens[chat.id] if not post.speaker for text in post.previews]
