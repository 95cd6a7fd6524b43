"""What a persona may ask of the chat's files by itself. It does the work of /qa."""

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.features.documents import computing, uploads
from greenroom.bot.features.documents.gathering import gather, room_for_sources, told_apart
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.naming import mentioned
from greenroom.bot.features.documents.stored_tables import tables_of
from greenroom.bot.reply import Request, ToolResult, tool

ROOM_SHARE = 0.3  # of what /qa has, since the conversation and further calls need room too
PARTS = "These may be only parts of the files."


@tool(does="search the files", command="/qa", progress=translatable("Searching the files…"))
async def search_files(request: Request, query: str) -> ToolResult:
    """Search the files and documents that were sent to this chat."""
    documents = await _meant(request, query)
    gathered = await gather(request, query, documents, int(room_for_sources(request) * ROOM_SHARE))
    return ToolResult(PARTS if gathered.sources else "Nothing was found.", gathered.sources)


@tool(does="total a table", command="/qa", progress=translatable("Reading the table…"), seconds=240)
async def query_table(request: Request, question: str) -> ToolResult:
    """Count, total, average or filter all rows of a spreadsheet or table in this chat's files."""
    redis = request.services.redis
    tables = await tables_of(redis, told_apart(await _meant(request, question)))
    if not tables:
        raise UserError(tr("No file here holds a table."))
    tables = sorted(tables, key=lambda table: -computing.bearing(question, table))
    queried = await computing.by_model(request, question, "", tables)
    results = [queried] if queried else await computing.by_code(redis, question, tables[0])
    remarks = dict.fromkeys(line for computed in results for line in (computed.coverage, *computed.caveats))
    return ToolResult(
        "Take figures only from these results.",
        [source for computed in results for source in computed.sources],
        Notice("\n".join(remarks), "\n\n".join(computed.block for computed in results)) if results else None,
        documents=[table.document.id for computed in results for table in computed.tables],
    )


async def _meant(request: Request, words: str) -> list[Document]:
    visible = await uploads.visible(request)
    if not (ready := [document for document in mentioned(words, visible) or visible if document.ready]):
        raise UserError(
            tr("The files are still being read.") if visible else tr("No files have been sent to this chat.")
        )
    return ready
