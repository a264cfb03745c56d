"""GPT-2 for PyTorch: that of transformers, or a lean one on BLAS or on oneDNN's packed weights."""
import torch
import torch.nn.functional as F

import checkpoint


def load_transformers(folder):
    import transformers

    model = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    cache = None

    @torch.inference_mode()
    def feed(ids, position):
        nonlocal cache
        result = model(torch.tensor([ids]), past_key_values=cache if position else None,
                       logits_to_keep=1)
        cache = result.past_key_values
        return result.logits[0, -1].numpy()

    return feed


def load_lean(folder, is_packed):
    config, arrays = checkpoint.read(folder)
    heads, width, layers = config["n_head"], config["n_embd"], config["n_layer"]
    weights = {name: torch.from_numpy(arrays.pop(name)).clone() for name in list(arrays)}
    weights["head.weight"] = weights["wte.weight"].T
    for name, value in weights.items():
        if value.dim() == 2 and name not in ("wte.weight", "wpe.weight"):
            rows = value.T.contiguous()
            weights[name] = torch.ops.mkldnn._reorder_linear_weight(rows, 256) if is_packed else rows
    cache = torch.zeros(layers, 2, 1, heads, config["n_positions"], width // heads)

    def linear(x, name):
        weight, bias = weights[name + ".weight"], weights.get(name + ".bias")
        if is_packed:
            return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return F.linear(x, weight, bias)

    def norm(x, name):
        return F.layer_norm(x, (width,), weights[name + ".weight"], weights[name + ".bias"],
                            config["layer_norm_epsilon"])

    @torch.inference_mode()
    def feed(ids, position):
        end = position + len(ids)
        x = weights["wte.weight"][ids] + weights["wpe.weight"][position:end]
        for layer in range(layers):
            h = f"h.{layer}."
            mixed = linear(norm(x, h + "ln_1"), h + "attn.c_attn")
            mixed = mixed.view(1, len(ids), 3, heads, -1).permute(2, 0, 3, 1, 4)
            cache[layer, ..., position:end, :] = mixed[1:]
            query = mixed[0]
            if layer == layers - 1:
                x, query = x[-1:], query[:, :, -1:]
            blended = F.scaled_dot_product_attention(query, *cache[layer, ..., :end, :],
                                                     is_causal=len(x) > 1)
            x = x + linear(blended.transpose(1, 2).reshape(len(x), width), h + "attn.c_proj")
            expanded = F.gelu(linear(norm(x, h + "ln_2"), h + "mlp.c_fc"), approximate="tanh")
            x = x + linear(expanded, h + "mlp.c_proj")
        return linear(norm(x, "ln_f"), "head")[0].numpy()

    return feed


def load(folder, work, threads, style):
    torch.set_num_threads(threads)
    if style == "transformers":
        return load_transformers(folder)
    return load_lean(folder, is_packed=style == "onednn")
