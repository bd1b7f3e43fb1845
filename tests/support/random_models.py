"""Tiny GGUF files with random weights and real vocabularies."""

import gguf
import numpy as np

WIDTH = 32


def read_tokenizer(path):
    fields = gguf.GGUFReader(path).fields
    return {key: field.contents() for key, field in fields.items() if key.startswith("tokenizer.")}


def with_tokens(tokenizer, added=(), control=(), template=None):
    types = [gguf.TokenType.USER_DEFINED] * len(added) + [gguf.TokenType.CONTROL] * len(control)
    return tokenizer | {
        "tokenizer.ggml.tokens": [*tokenizer["tokenizer.ggml.tokens"], *added, *control],
        "tokenizer.ggml.token_type": [*tokenizer["tokenizer.ggml.token_type"], *map(int, types)],
        "tokenizer.chat_template": template,
    }


def write_model(
    path, tokenizer, *, architecture="llama", name="random", favours=(), sliding_window=0, sureness=1, **writer_options
):
    """`favours` lists tokens that the model always prefers, the first one most."""
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, architecture, **writer_options)
    writer.add_name(name)
    for key, value in tokenizer.items():
        add = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string, list: writer.add_array}
        if value is not None:
            add[type(value)](key, value)
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    layers = _ARCHITECTURES.get(architecture, _llama)(writer)
    writer.add_block_count(len(layers))
    if sliding_window:
        writer.add_sliding_window(sliding_window)
    writer.add_layer_norm_rms_eps(1e-5)

    tokens = tokenizer["tokenizer.ggml.tokens"]
    embedding, output = (random.normal(0, 0.5, (len(tokens), WIDTH)) for _ in range(2))
    if favours:  # One dimension is then always large, and the favoured tokens read it.
        embedding[:, 0], output[:, 0] = 100, 0
        for rank, text in enumerate(reversed(favours)):
            output[tokens.index(text), 0] = 5 + 2 * rank
    tensors = {"token_embd.weight": embedding, "output.weight": output * sureness, "output_norm.weight": np.ones(WIDTH)}
    if architecture == "lfm2":
        tensors["token_embd_norm.weight"] = tensors.pop("output_norm.weight")
    for number, layer in enumerate(layers):
        for key, shape in layer.items():
            values = np.ones(shape) if "norm" in key else random.normal(0, 0.2, shape)
            tensors[f"blk.{number}.{key}"] = -np.abs(values) if key == "ssm_a" else values
    for key, values in tensors.items():
        writer.add_tensor(key, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _llama(writer, heads=1):
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_head_count_kv(heads)
    square = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    return [_norms("attn", "ffn") | {f"{key}.weight": (WIDTH, WIDTH) for key in square}]


def _norms(*names):
    return {f"{name}_norm.weight": WIDTH for name in names}


def _gemma(writer):
    return [_llama(writer)[0] | _norms("attn_q", "attn_k", "post_attention", "post_ffw")]


def _lfm(writer):
    """A layer of convolution, and one of attention."""
    [attending] = _llama(writer, heads=[0, 1])
    writer.add_shortconv_l_cache(3)
    shared = {key: shape for key, shape in attending.items() if key.startswith(("ffn", "attn_norm"))}
    shapes = {"conv": (WIDTH, 3), "in_proj": (3 * WIDTH, WIDTH), "out_proj": (WIDTH, WIDTH)}
    convolving = shared | {f"shortconv.{key}.weight": shape for key, shape in shapes.items()}
    return [convolving, attending | _norms("attn_q", "attn_k")]


def _mamba(writer):
    inner, state, rank = 2 * WIDTH, 16, 4
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    return [
        {
            "attn_norm.weight": WIDTH,
            "ssm_in.weight": (2 * inner, WIDTH),
            "ssm_conv1d.weight": (inner, 4),
            "ssm_conv1d.bias": inner,
            "ssm_x.weight": (rank + 2 * state, inner),
            "ssm_dt.weight": (inner, rank),
            "ssm_dt.bias": inner,
            "ssm_a": (inner, state),
            "ssm_d": inner,
            "ssm_out.weight": (WIDTH, inner),
        }
    ]


_ARCHITECTURES = {"mamba": _mamba, "gemma3": _gemma, "lfm2": _lfm}
