from greenroom.bot.tools.maths.calculator import Calculator, Translation

EARLIER = "Ana: /math 12 * 34\nCalculator: 12 * 34 = 408\nMira: That is 408."


class Model:
    failure = None

    def __init__(self):
        self.shown = []

    async def typed(self, shape, instruction, material, max_tokens):
        self.shown.append(material)
        return Translation(expressions=["408 / 17"])


async def test_only_a_follow_up_in_other_words_needs_the_model_which_sees_the_last_exchanges():
    calculator, model = Calculator(), Model()

    plain = await calculator.solve("now divide that by 8", model, lambda _: None, EARLIER)
    assert (plain.text, model.shown) == ("408/8 = 51", [])

    worded = await calculator.solve("share those among 17 children", model, lambda _: None, EARLIER)
    assert (worded.text, worded.caveat) == ("408/17 = 24", "")
    assert EARLIER in model.shown[0]
    await calculator.close()
