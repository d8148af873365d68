"""Three-layer networks of several families with random weights and a borrowed tokenizer."""

import shutil

import torch
import transformers

from vhaf.encoder.source import resolve

PACKED = ["bert", "roberta", "xlm-roberta", "camembert", "mpnet"]
STOCK = ["modernbert", "distilbert", "t5", "gpt2", "electra"]

_SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "pad_token_id": 0}
_USUAL = _SIZES | {"intermediate_size": 64, "max_position_embeddings": 128, "initializer_range": 0.2}
_CONFIGS = {
    "modernbert": _USUAL | {"mlp_dropout": 0.1, "local_attention": 8},
    **dict.fromkeys(["electra", "albert"], _USUAL | {"embedding_size": 16}),  # narrower than the states
    "distilbert": _SIZES | {"hidden_dim": 64},
    "t5": {"d_model": 32, "num_layers": 3, "num_heads": 2, "d_kv": 16, "d_ff": 64},
    "gpt2": {"n_embd": 32, "n_layer": 3, "n_head": 2},
}


def tiny_network(family, tiny_bert, folder, auto_class=transformers.AutoModel):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), **_CONFIGS.get(family, _USUAL)
    )
    torch.manual_seed(0)
    network = auto_class.from_config(config)
    with torch.no_grad():
        for weight in network.parameters():  # zero biases and unit norms would hide their omission
            weight += 0.02 * torch.randn_like(weight)
    network.save_pretrained(folder)
    for path in tiny_bert.glob("tokenizer*"):
        shutil.copy(path, folder)
    return resolve(str(folder))
