from greenroom.bot.features.documents import tools
from greenroom.bot.features.documents.commands import docs, qa, summarize
from greenroom.bot.features.documents.erasing import Files
from greenroom.bot.features.documents.hooks import receive_uploads, sources_for_talk
from greenroom.bot.features.documents.indexed import document_ids, indexed_chunks
from greenroom.bot.features.documents.ingest import ingest_document
from greenroom.bot.features.documents.summary import take_notes
from greenroom.bot.index.state import Corpus
from greenroom.bot.reply import Feature

feature = Feature(
    commands=[qa, summarize, docs],
    tools=[tools.search_files, tools.query_table],
    jobs=[ingest_document, take_notes],
    data=[Files()],
    corpus=Corpus(document_ids, indexed_chunks),
    take_files=receive_uploads,
    answer_talk=sources_for_talk,
)
