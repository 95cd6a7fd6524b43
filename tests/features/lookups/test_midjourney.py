import re

from tests.features.lookups.helpers import script

PICTURE = {
    "style": "oil painting",
    "subject": "a lone lighthouse",
    "scene": "a stormy headland",
    "lighting": "one shaft of moonlight",
    "colours": "slate and amber",
    "composition": "low horizon",
    "camera": "24mm from below",
}


async def block(greenroom, text):
    return (await greenroom.person("Ana").says(text)).posts[-1].notice.block


async def test_an_idea_becomes_a_prompt_in_a_copyable_block(greenroom):
    script(greenroom.model, Picture=PICTURE | {"aspect": "16:9", "stylize": 400})

    prompt = await block(greenroom, "midjourney: a lighthouse")

    assert re.fullmatch(", ".join(PICTURE.values()) + r" --ar 16:9 --s 400 --seed \d+", prompt)
    assert prompt in greenroom.model.last_prompt
    assert "a dancing walrus" in await block(greenroom, "/midjourney a dancing walrus"), "the model may not lose it"


async def test_the_persons_parameters_win_however_they_are_typed(greenroom):
    script(greenroom.model, Picture=PICTURE | {"aspect": "16:9", "stylize": 400})
    for typed, parameters in [
        ("a lighthouse --ar 2:3 --s 0 --seed 7", "--ar 2:3 --s 0 --seed 7"),
        ("—seed 7 a lighthouse —ar 4x5", "--ar 4:5 --s 400 --seed 7"),
        ("a lighthouse --Aspect=2.39:1 --stylize 50 --seed 0", "--ar 239:100 --s 50 --seed 0"),
        (
            "a lighthouse --seed 1 --tile --no boats, gulls --v 7",
            "--ar 16:9 --s 400 --seed 1 --tile --no boats, gulls --v 7",
        ),
    ]:
        assert (await block(greenroom, f"/midjourney {typed}")).endswith(f"from below {parameters}")
        assert greenroom.model.chats[-2].texts[-1] == "a lighthouse"


async def test_a_wrong_parameter_is_explained_before_any_model_call(greenroom):
    for typed, reason in [
        ("a cat --ar wide", "--ar takes a ratio"),
        ("a cat --ar 0:1", "--ar takes a ratio"),
        ("a cat --s 5000", "from 0 to 1000"),
        ("a cat --seed -1", "from 0 to 4294967295"),
        ("a cat --sead 1", "Did you mean --seed?"),
        ("--ar 1:1", "what the picture is of"),
    ]:
        assert reason in await greenroom.person("Ana").says(f"/midjourney {typed}")
    assert not greenroom.model.chats


async def test_a_model_cannot_make_the_parameters_invalid(greenroom):
    odd = {"subject": "a lighthouse --repeat 40 {red, blue}::5\n```", "aspect": "very wide", "stylize": 99999}
    script(greenroom.model, Picture=PICTURE | odd)

    description, _, parameters = (await block(greenroom, "/midjourney a lighthouse")).partition(" --")

    assert re.fullmatch(r"ar 3:2 --s 100 --seed \d+", parameters)
    assert not re.search(r"[{}`\n]|::", description)


async def test_with_a_useless_model_the_idea_still_becomes_a_prompt(greenroom):
    prompt = await block(greenroom, "/midjourney a watercolour fox at dusk --seed 3")
    assert prompt.startswith("a watercolour fox at dusk, ") and prompt.endswith("lens --ar 3:2 --s 100 --seed 3")
    assert "cinematic" not in prompt, "the idea has chosen its own style"
