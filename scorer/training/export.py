"""Writes the trained transformer as int8 ONNX graphs, one for the layers up to each exit.

Every scale is fixed here, from sample posts. ONNX Runtime's own dynamic quantisation takes them
from each batch, which would make a post's score depend on its neighbours.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from scorer.training.encoder import Encoder
from scorer.training.finetune import predict, sample_of
from scorer.wordpieces import Pieces
from tickertone_core.schemas import LABELS

Ranges = dict[nn.Module, NDArray[np.float32]]

# Wider weights overflow the 16-bit sums of processors that have AVX2 but not VNNI.
_WEIGHT_LIMIT = 63
_CONTRIB = "com.microsoft"


def export(model: Encoder, posts: Pieces, folder: Path) -> list[str]:
    """Returns the names of the files, in the order in which they run."""
    ranges = _measure_inputs(model, sample_of(posts))
    names = []
    for stage, (first, last) in enumerate(zip((0, *model.exits), model.exits, strict=False)):
        graph = _Graph(ranges, model.width)
        tokens = graph.embed(model) if first == 0 else "input"
        for layer in model.layers[first : min(last, len(model.layers) - 1)]:
            tokens = graph.layer(layer, tokens, tokens)
        summary = graph.op("MatMul", "summary_weights", tokens)
        if last == len(model.layers):
            summary = graph.layer(model.layers[-1], summary, tokens)
        (logits,) = graph.dense(summary, model.heads[stage])
        names.append(f"stage{stage + 1}.onnx")
        onnx.save(graph.finish(logits, tokens, reads_ids=first == 0), folder / names[-1])
    return names


def _measure_inputs(model: Encoder, sample: Pieces) -> Ranges:
    """The least and greatest value that each channel of each linear layer is given."""
    ranges: Ranges = {}

    def record(module: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        seen = torch.stack(inputs[0].aminmax(dim=0)).float().numpy()
        both = np.concatenate([ranges.get(module, seen), seen])
        ranges[module] = np.stack([both.min(axis=0), both.max(axis=0)])

    linear = [module for module in model.modules() if isinstance(module, nn.Linear)]
    hooks = [module.register_forward_pre_hook(record) for module in linear]
    predict(model, sample)
    for hook in hooks:
        hook.remove()
    return ranges


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return np.asarray(tensor.detach().float())


def _to_int8(rows: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.abs(rows).max(axis=1).clip(1e-8) / limit
    return np.rint(rows / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _Graph:
    def __init__(self, ranges: Ranges, width: int) -> None:
        self._width = width
        self._ranges = ranges
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is the name of a value, or an array to store."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def embed(self, model: Encoder) -> str:
        table, scales = _to_int8(
            _array(model.words.weight + model.polarities @ model.polarity), 127
        )
        rows = self.op("Cast", self.op("Gather", table, "input"), to=TensorProto.FLOAT)
        words = self.op("Mul", rows, self.op("Gather", scales[:, None], "input"))
        length = self.op("Shape", "input", start=1)
        places = self.op("Slice", _array(model.positions), np.array([0]), length)
        return self._norm(words, places, model.norm)

    def layer(self, layer: Any, askers: str, tokens: str) -> str:
        if askers == tokens:
            parts = self.dense(tokens, layer.query, layer.key, layer.value)
        else:
            parts = self.dense(askers, layer.query) + self.dense(tokens, layer.key, layer.value)
        head_width = self._width // layer.heads
        shape = np.array([0, 0, layer.heads, head_width])
        query, key, value = (
            self.op("Transpose", self.op("Reshape", part, shape), perm=order)
            for part, order in zip(parts, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        )
        scores = self.op("FusedMatMul", query, key, alpha=head_width**-0.5, domain=_CONTRIB)
        heads = self.op("MatMul", self.op("Softmax", scores), value)
        attended = self.op(
            "Reshape", self.op("Transpose", heads, perm=[0, 2, 1, 3]), np.array([0, 0, self._width])
        )
        mixed = self._norm(self.dense(attended, layer.mix)[0], askers, layer.mix_norm)
        widened = self.op("Gelu", *self.dense(mixed, layer.widen), domain=_CONTRIB)
        return self._norm(self.dense(widened, layer.narrow)[0], mixed, layer.out_norm)

    def dense(self, value: str, *modules: Any) -> list[str]:
        """Linear layers that share one input."""
        low, high = self._ranges[modules[0]]
        # A few channels run far larger than the rest. Moving part of that into the weights
        # leaves the others more of the eight bits.
        evening = np.sqrt(np.maximum(-low, high).clip(1e-2))
        value = self.op("Mul", value, 1 / evening)
        low, high = min((low / evening).min(), 0), max((high / evening).max(), 0)
        step = np.float32((high - low) / 255)
        zero = np.uint8(round(-low / step))
        quantised = self.op("QuantizeLinear", value, step, zero)
        outputs = []
        for module in modules:
            weights, scales = _to_int8(_array(module.weight) * evening, _WEIGHT_LIMIT)
            inputs = quantised, weights.T, step, scales, zero, "", _array(module.bias)
            outputs.append(self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB))
        return outputs

    def _norm(self, value: str, added: str, norm: nn.LayerNorm) -> str:
        total = self.op("Add", value, added)
        return self.op(
            "LayerNormalization", total, _array(norm.weight), _array(norm.bias), epsilon=norm.eps
        )

    def finish(self, logits: str, tokens: str, reads_ids: bool) -> onnx.ModelProto:
        describe, real = helper.make_tensor_value_info, TensorProto.FLOAT
        states = ["rows", "length", self._width]
        inputs = [
            describe("input", TensorProto.INT32, states[:2])
            if reads_ids
            else describe("input", real, states),
            describe("summary_weights", real, ["rows", 1, "length"]),
        ]
        outputs = [describe(logits, real, ["rows", 1, len(LABELS)]), describe(tokens, real, states)]
        graph = helper.make_graph(self._nodes, "best", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
