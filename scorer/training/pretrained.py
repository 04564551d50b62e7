"""Fetches a published model's tokenizer and weights from Hugging Face."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from tickertone_core.errors import UserError


def fetch(model: str) -> tuple[Tokenizer, dict[str, Tensor]]:
    try:
        words, weights = (
            hf_hub_download(model, f) for f in ("tokenizer.json", "model.safetensors")
        )
    except OSError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"Could not fetch {model}; the first run needs the network. {cause}"
        ) from None
    tokenizer = Tokenizer.from_file(words)
    tokenizer.no_padding()
    return tokenizer, load_file(weights)
