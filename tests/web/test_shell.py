from playwright.async_api import expect

from greenroom.web.forms import Typed
from greenroom.web.rendering import templates
from tests.web.support import PHONE, accessible


def test_a_field_keeps_what_was_typed_as_text_but_never_a_password():
    form = Typed({"name": '"><b>', "key": "hunter2"}, {"name": "No <b>."})
    source = (
        '{% import "ui.html" as ui %}{{ ui.field(form, "name", "Name") }}{{ ui.field(form, "key", "K", "password") }}'
    )
    shown = templates().from_string(source).render(form=form)
    assert 'value="&#34;&gt;&lt;b&gt;"' in shown and 'aria-invalid="true"' in shown and "No &lt;b&gt;." in shown
    assert "hunter2" not in shown


async def test_a_wrong_address_is_explained_inside_the_frame(page):
    await page.set_viewport_size(PHONE)
    assert (await page.goto("/nowhere")).status == 404
    await expect(page.get_by_role("heading")).to_have_text("Nothing is here")
    await accessible(page)
