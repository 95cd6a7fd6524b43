async def test_a_persona_reacts_with_one_emoji_in_place_of_a_reply(greenroom):
    ana = greenroom.person("Ana")
    for emoji in ("👍🏽", "🇰🇷", "1️⃣", "👩‍👩‍👧"):
        greenroom.model.will_call("react", emoji=emoji)
        answer = await ana.says("Thanks!")
        assert (answer, greenroom.reactions[answer.sent.id]) == ("", emoji)

    for wrong in (":smile:", "👍👍", "1", "../@me"):
        greenroom.model.will_call("react", emoji=wrong)
        assert (answer := await ana.says("Thanks!")).startswith("Noted.")
        assert answer.sent.id not in greenroom.reactions
        assert "exactly one emoji" in greenroom.model.chats[-1].results[0]
