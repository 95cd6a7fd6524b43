"""Words for a chat cannot go unmarked."""

import ast
import re
from functools import cache
from string import Formatter

import pytest

from docs.catalogues import called, sources

# These speak to the operator, at a start or on the command line.
FOR_THE_OPERATOR = (
    "adapters/discord/adapter.py",
    "adapters/telegram/receivers.py",
    *(f"bot/base/{name}.py" for name in ("settings", "web_proxy")),
    *(f"bot/features/cast/cards/{name}.py" for name in ("folder", "saving", "rewriting")),
    *(f"bot/features/chains/{name}.py" for name in ("files", "project", "record")),
    "bot/features/documents/folders.py",
    *(f"bot/features/mcp/{name}.py" for name in ("config", "servers", "translating")),
    "bot/index/",
    "bot/models/local/",
    "bot/personas/files.py",
    "bot/store/",
)
# Anything else that no person in a chat reads says so at the end of its line.
EXCUSES = ("# for the model", "# for the operator", "# the catalogues hold each whole sentence")
NEVER_SHOWN = {"BadQuery", "IndexDown"}
# The place of the words among the arguments, and their keyword.
SHOWING = {
    "Notice": (0, "text"),
    "Button": (0, "label"),
    "Form": (0, "title"),
    "FormField": (1, "label"),
    "ask_first": (1, "preview"),
    "progress": (0, "text"),
    "status": (3, "text"),
}
MARKING = ("tr", "tr_count", "translatable", "countable")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


@cache
def modules():
    return dict(sources())


@cache
def errors():
    """UserError and its subclasses, each as its module and name."""
    found = {("bot/base/messages.py", "UserError")}
    classes = [(path, node) for path, tree in modules().items() for node in tree.body if isinstance(node, ast.ClassDef)]
    for _ in range(4):
        for path, node in classes:
            if any(origin(path, modules()[path], ast.unparse(base)) in found for base in node.bases):
                found |= {(path, node.name)} if node.name not in NEVER_SHOWN else set()
    return found


def origin(path, tree, name):
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and any(alias.name == name for alias in node.names):
            return node.module.removeprefix("greenroom.").replace(".", "/") + ".py", name
    return path, name


def assigned(nodes, name):
    for node in nodes:
        if (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name) or (
            isinstance(node, ast.AugAssign | ast.NamedExpr) and ast.unparse(node.target) == name
        ):
            yield node.value


def english(node, path, tree, scope, depth=0):
    """The words that this expression may give, which no catalogue has a say in."""
    inner = []
    match node:
        case ast.Constant(str(text)) if re.search(r"[A-Za-z]{2}", re.sub(r"/[a-z]+|^id\b", "", text)):
            yield text
        case ast.Call() if called(node) in ("plural", "translatable"):
            yield ast.unparse(node)
        case ast.Call() if called(node) in ("join", "strip", "listed", "filter"):
            inner = [*node.args[: 1 if called(node) == "listed" else None], getattr(node.func, "value", None)]
        case ast.IfExp():
            inner = [node.body, node.orelse]
        case ast.BinOp():
            inner = [node.left, node.right]
        case ast.JoinedStr(values) | ast.BoolOp(_, values) | ast.List(values) | ast.Tuple(values):
            inner = values
        case ast.FormattedValue(value) | ast.Starred(value) | ast.ListComp(value) | ast.GeneratorExp(value):
            inner = [value]
        case ast.Name(name) if name.isupper():
            home = modules().get(origin(path, tree, name)[0], tree)
            inner = [value for value in assigned(home.body, name) if not isinstance(value, ast.Tuple | ast.List)]
        case ast.Name(name) if depth < 6:
            inner = assigned(ast.walk(scope), name)
    for part in inner:
        yield from english(part, path, tree, scope, depth + 1)


def calls(node, scope=None):
    """Each call, with the outermost function that it is in."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child, scope
        yield from calls(child, scope or (child if isinstance(child, FUNCTIONS) else None))


def misuse(call, scope):
    """What would keep a marked text out of the catalogues, or break when it is filled."""
    name, texts = called(call), call.args[: 2 if called(call) in ("tr_count", "countable") else 1]
    if any(isinstance(text, ast.JoinedStr | ast.BinOp) for text in texts):
        return "is not a literal"
    if name in ("tr", "tr_count") and not scope:
        return "is translated at import, before any language is known"
    given = {keyword.arg for keyword in call.keywords} | ({"count"} if name == "tr_count" else set())
    forms = [part.value for text in texts for part in ast.walk(text) if isinstance(part, ast.Constant)]
    needed = {field for form in forms if isinstance(form, str) for _, field, *_ in Formatter().parse(form) if field}
    if name in ("tr", "tr_count") and None not in given and needed - given:
        return f"leaves {min(needed - given)} unfilled"
    return ""


def faults(path, tree, lines):
    for call, scope in calls(tree):
        name, found = called(call), []
        if any(excuse in line for line in lines[call.lineno - 1 : call.end_lineno] for excuse in EXCUSES):
            continue
        if name in MARKING and call.args:
            found += filter(None, [misuse(call, scope)])
            values = (words for one in call.keywords for words in english(one.value, path, tree, scope or call))
            found += [f"is given the fragment {words!r}" for words in values if re.match(r"[^/`]*[a-z] [a-z]", words)]
        elif name in SHOWING or origin(path, tree, name) in errors():
            place, keyword = SHOWING.get(name, (0, ""))
            shown = [*call.args[place : place + 1], *(one.value for one in call.keywords if one.arg == keyword)]
            if name == "progress" and (call.args[1:] or call.keywords):
                continue  # a job's own, which words the line itself
            found += [f"shows {words!r}" for one in shown for words in english(one, path, tree, scope or call)]
        elif name == "tool":
            marked = (one.value for one in call.keywords if one.arg == "progress")
            found += [f"shows {one.value!r}" for one in marked if isinstance(one, ast.Constant)]
        yield from (f"{path}:{call.lineno}: {name} {fault}" for fault in found)


def test_every_word_that_a_chat_is_shown_is_marked(request):
    found = []
    for path, tree in modules().items():
        if not path.startswith(FOR_THE_OPERATOR):
            found += faults(path, tree, (request.config.rootpath / path).read_text().splitlines())
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "code",
    [
        'raise UserError("No such thing.")',
        'raise Unreadable(f"{name} is empty.")',
        'said = "Done." if name else ""; return Notice(" ".join([tr("Well."), said]))',
        'return Button(tr("More") + " or less", "/more")',
        "return Notice(LATER)",
        'request.screen.progress(plural(2, "file"))',
        'return tr(f"Hello, {name}.")',
        'return tr("Hello, {name}.", nom=name)',
        'return tr("I will {deed}.", deed="not do it")',
    ],
)
def test_the_check_finds(code):
    source = f"""
from greenroom.bot.base.messages import UserError
from greenroom.bot.features.documents.limits import Unreadable
LATER = translatable("Later.")
def answer(request, name):
    {code}
"""
    assert list(faults("sample.py", ast.parse(source), source.splitlines()))
