"""Sending a page's forms over plain HTTP."""


def fields_of(form):
    """What a browser would send of a form that nobody has touched."""
    fields = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "textarea":
            fields[field["name"]] = field.text.removeprefix("\n")
        elif field.name == "select":
            fields[field["name"]] = (field.find(selected=True) or field.option)["value"]
        elif field.get("type") not in ("checkbox", "file") or field.has_attr("checked"):
            fields[field["name"]] = field.get("value", "on" if field.get("type") == "checkbox" else "")
    return fields


def error_at(seen, name):
    field = seen.html.find(attrs={"name": name})
    assert field["aria-invalid"] == "true"
    return seen.html.find(id=field["aria-describedby"]).text
