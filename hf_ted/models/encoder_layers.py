"""Running an encoder's layers with an attention of the caller's.

transformers keeps a cache only for decoders and drops padding only for flash attention, so the layers' own modules
are called from here.
"""

from collections.abc import Callable

from torch import Tensor
from transformers import PreTrainedModel

WALKABLE_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")

# From a layer's number, its queries, keys and values, each `[tokens, heads, head width]`, and the rate of its
# attention's dropout, to the mixed values in that same shape.
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def run_layers(encoder: PreTrainedModel, hidden: Tensor, attend: Attend) -> Tensor:
    """From embeddings `[tokens, width]` to the last layer's vectors."""
    distilled, heads = encoder.config.model_type == "distilbert", encoder.config.num_attention_heads
    for number, layer in enumerate((encoder.transformer if distilled else encoder.encoder).layer):
        own = layer.attention if distilled else layer.attention.self
        projections = (own.q_lin, own.k_lin, own.v_lin) if distilled else (own.query, own.key, own.value)
        query, key, value = (projection(hidden).unflatten(-1, (heads, -1)) for projection in projections)
        mixed = attend(number, query, key, value, own.dropout.p if own.training else 0.0).flatten(1)
        if distilled:
            hidden = layer.sa_layer_norm(own.out_lin(mixed) + hidden)
            hidden = layer.output_layer_norm(layer.ffn(hidden) + hidden)
        else:
            hidden = layer.attention.output(mixed, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
    return hidden
