"""Downloads a Llama-architecture model with a BPE vocabulary and writes it as GGUF.

Usage: convert.py REPOSITORY OUTPUT_FILE

conda-forge's llama.cpp has no converter, so this uses llama.cpp's `gguf` library.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (registers bfloat16 with NumPy)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

repository, output_file = sys.argv[1:]
directory = Path(snapshot_download(repository, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
config = json.loads((directory / "config.json").read_text())
head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(output_file, "llama")
writer.add_name(repository)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

tokenizer = json.loads((directory / "tokenizer.json").read_text())
vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
control_tokens = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types(
    [gguf.TokenType.CONTROL if token in control_tokens else gguf.TokenType.NORMAL for token in tokens]
)
gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)

tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, stored in load_file(directory / "model.safetensors").items():
    tensor = stored.astype("float32")
    # Transformers stores the two halves of each rotary pair apart, and llama.cpp expects them adjacent.
    if head_count := head_counts.get(name.split(".")[-2]):
        tensor = tensor.reshape(head_count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    tensor_type = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(
        tensor_names.get_name(name, try_suffixes=[".weight"]),
        gguf.quantize(tensor, tensor_type),
        raw_dtype=tensor_type,
    )

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
