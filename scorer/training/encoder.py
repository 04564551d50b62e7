"""The `best` transformer and its teacher in PyTorch: a BERT encoder that a CPU can train quickly.

Rows come in groups of one length, so nothing is padded. The last layer works only on a summary
of the row. Earlier layers can have heads of their own, so that easy posts can leave early.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from scorer.training.vocabulary import Vocabulary
from scorer.wordpieces import MAX_TOKENS, summary_weights
from tickertone_core.schemas import LABELS

_BERT_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "out_norm": "output.LayerNorm",
}


class Dense(nn.Linear):
    """Keeps full-precision weights and computes in the precision of its input."""

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight.to(input.dtype), self.bias.to(input.dtype))


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (Dense(width, width) for _ in range(4))
        self.widen, self.narrow = Dense(width, 4 * width), Dense(4 * width, width)
        self.mix_norm, self.out_norm = (nn.LayerNorm(width, epsilon) for _ in range(2))

    def forward(self, askers: Tensor, tokens: Tensor, shapes: Sequence[torch.Size]) -> Tensor:
        """`askers` attend to `tokens`: they are the tokens themselves, or one summary a row."""
        sizes = [shape.numel() for shape in shapes]
        queries = self.query(askers).split(sizes if askers is tokens else [s[0] for s in shapes])
        groups = zip(
            queries, self.key(tokens).split(sizes), self.value(tokens).split(sizes), strict=True
        )
        attended = torch.cat(
            [_attend(*group, s[0], self.heads) for group, s in zip(groups, shapes, strict=True)]
        )
        mixed = self.mix_norm(askers + self.mix(attended))
        output: Tensor = self.out_norm(mixed + self.narrow(functional.gelu(self.widen(mixed))))
        return output

    def prune(self, activations: Tensor, size: int) -> None:
        """Keep the inner units that vary the output most. The rest leave their mean behind."""
        order = (activations.std(0) * self.narrow.weight.norm(dim=0)).argsort(descending=True)
        kept, cut = order[:size], order[size:]
        self.narrow.bias.data += self.narrow.weight.data[:, cut] @ activations.mean(0)[cut]
        self.narrow.weight = nn.Parameter(self.narrow.weight[:, kept].contiguous())
        self.widen.weight = nn.Parameter(self.widen.weight[kept])
        self.widen.bias = nn.Parameter(self.widen.bias[kept])


def _attend(query: Tensor, key: Tensor, value: Tensor, rows: int, heads: int) -> Tensor:
    width = query.shape[-1]
    query, key, value = (
        part.float().view(rows, -1, heads, width // heads).transpose(1, 2)
        for part in (query, key, value)
    )
    attended = functional.scaled_dot_product_attention(query, key, value)
    return attended.transpose(1, 2).reshape(-1, width).to(PRECISION)


PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Encoder(nn.Module):
    def __init__(
        self,
        vocabulary: Vocabulary,
        bert: Mapping[str, Tensor],
        exits: Sequence[int],
        attention_heads: int,
        epsilon: float,
    ) -> None:
        """`exits` are the depths that have a head. Layers past the last are left out."""
        super().__init__()
        base = bert["embeddings.word_embeddings.weight"]
        self.exits, self.width = exits, base.shape[1]
        self.dropout = 0.1
        words = torch.stack([base[ids].sum(0) / len(ids) ** 0.75 for ids in vocabulary.meanings])
        self.words = nn.Embedding.from_pretrained(words, freeze=False, sparse=True)
        self.polarities = torch.from_numpy(vocabulary.polarities)
        self.polarity = nn.Parameter(torch.randn(self.polarities.shape[1], self.width) * 0.004)
        self.positions = nn.Parameter(
            bert["embeddings.position_embeddings.weight"][:MAX_TOKENS]
            + bert["embeddings.token_type_embeddings.weight"][0]
        )
        self.norm = nn.LayerNorm(self.width, epsilon)
        self.layers = nn.ModuleList(
            Layer(self.width, attention_heads, epsilon) for _ in range(exits[-1])
        )
        self.heads = nn.ModuleList(nn.Linear(self.width, len(LABELS)) for _ in exits)
        loaded = {self.norm: "embeddings.LayerNorm"} | {
            layer.get_submodule(ours): f"encoder.layer.{index}.{theirs}"
            for index, layer in enumerate(self.layers)
            for ours, theirs in _BERT_NAMES.items()
        }
        for module, name in loaded.items():
            module.load_state_dict({part: bert[f"{name}.{part}"] for part in ("weight", "bias")})

    def freeze(self, depth: int) -> None:
        """Fix everything up to that depth, which then needs no backward pass."""
        for part in (self.words, self.polarity, self.positions, self.norm, self.layers[:depth]):
            part.requires_grad_(False)
        for module in self.layers[:depth].modules():
            if isinstance(module, Dense):
                module.to(PRECISION)

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        """Logits by exit, row and class, for groups of token ids."""
        shapes = [group.shape for group in groups]
        ids = torch.cat([group.flatten() for group in groups])
        places = torch.cat([torch.arange(length).repeat(rows) for rows, length in shapes])
        embedded = self.words(ids) + self.polarities[ids] @ self.polarity
        embedded = self.norm(embedded + functional.embedding(places, self.positions))
        tokens = functional.dropout(embedded, self.dropout, self.training).to(PRECISION)
        shares = [torch.from_numpy(summary_weights(group.numpy())) for group in groups]
        summarise = torch.block_diag(*(row for share in shares for row in share)).to(PRECISION)
        summaries = []
        for depth, layer in enumerate(self.layers[:-1], start=1):
            tokens = layer(tokens, tokens, shapes)
            if depth in self.exits:
                summaries.append(summarise @ tokens)
        summaries.append(self.layers[-1](summarise @ tokens, tokens, shapes))
        return torch.stack([head(s.float()) for head, s in zip(self.heads, summaries, strict=True)])
