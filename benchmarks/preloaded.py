"""Importing this does the part of a start that is the same every time, for `kills` to fork from."""

import gc
from importlib import import_module

from greenroom.bot.models.tokens import count_unknown
from greenroom.bot.reply import features
from greenroom.cli import build_app

for module in (
    *("greenroom.serve", "greenroom.adapters.discord.adapter", "greenroom.adapters.telegram.adapter", "docket"),
    *("greenroom.bot.models.server", "greenroom.bot.index.edge", "greenroom.bot.index.local_model", "onnxruntime"),
    *("genai_prices.data", "uvloop"),
):
    import_module(module)
features()
build_app()
count_unknown("warm")
gc.freeze()
