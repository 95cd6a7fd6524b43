"""Finding a model in the Hugging Face cache without its client, which would take memory for good."""

from pathlib import Path


def snapshot(repository: str) -> Path | None:
    """The folder with whichever of the repository's files have been downloaded."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    main = folder / "refs" / "main"
    return folder / "snapshots" / main.read_text().strip() if main.is_file() else None
