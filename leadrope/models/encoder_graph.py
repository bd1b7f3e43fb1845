"""Imports a BERT from safetensors as an ONNX graph, since a publisher need not offer one."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from leadrope.models import safetensors, tokenizer

# Full-range weights can overflow the 16-bit sums that x86 uses where it has no VNNI.
_LARGEST_WEIGHT = 64
_FUSED = "com.microsoft"


def write(folder: Path, target: Path, *, quantised: bool) -> None:
    """The graph takes one text's `embedded` tokens. It gives a classifier's logit, or else the mean of the states."""
    config = tokenizer.read_json(folder / "config.json")
    graph = _Graph(folder, config["layer_norm_eps"], quantised)
    states = graph.normalised("embedded", "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{layer}", config["num_attention_heads"])
    if "classifier.dense.weight" in graph.tensors:
        first = graph.node("Gather", states, graph.constant(np.array(0)), axis=1)
        result = graph.linear(graph.node("Tanh", graph.linear(first, "classifier.dense")), "classifier.out_proj")
    else:
        result = graph.node("ReduceMean", states, axes=[1], keepdims=0)
    inputs = [helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])]
    outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
    body = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    target.write_bytes(helper.make_model(body, opset_imports=operators, ir_version=8).SerializeToString())


class _Graph:
    def __init__(self, folder: Path, epsilon: float, quantised: bool) -> None:
        self.tensors = safetensors.mapped(folder / "model.safetensors")
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._epsilon, self._quantised = epsilon, quantised

    def layer(self, states: str, name: str, heads: int) -> str:
        parts = [self.linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        mixed = self.node("Add", states, self.linear(attended, f"{name}.attention.output.dense"))
        states = self.normalised(mixed, f"{name}.attention.output.LayerNorm")
        wide = self.node("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain=_FUSED)
        mixed = self.node("Add", states, self.linear(wide, f"{name}.output.dense"))
        return self.normalised(mixed, f"{name}.output.LayerNorm")

    def linear(self, states: str, name: str) -> str:
        weights, bias = self.tensors[f"{name}.weight"].T, self.constant(self.tensors[f"{name}.bias"])
        if not self._quantised:
            return self.node("Add", self.node("MatMul", states, self.constant(weights)), bias)
        scales = np.abs(weights).max(axis=0) / _LARGEST_WEIGHT
        rounded = np.round(weights / scales).astype(np.int8)
        inputs = states, self.constant(rounded), self.constant(scales), "", bias
        return self.node("DynamicQuantizeMatMul", *inputs, domain=_FUSED)

    def normalised(self, states: str, name: str) -> str:
        scale, bias = (self.constant(self.tensors[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self.node("LayerNormalization", states, scale, bias, epsilon=self._epsilon)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name
