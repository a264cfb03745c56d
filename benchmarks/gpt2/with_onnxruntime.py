"""GPT-2 for ONNX Runtime, with its fused operators, packed weights and a cache written in place."""
import json

import numpy as np

import checkpoint


def convert(folder, path):
    import onnx

    config, weights = checkpoint.read(folder)
    weights |= {"head": np.ascontiguousarray(weights["wte.weight"].T), "last": np.array([-1])}
    heads, epsilon, layers = config["n_head"], config["layer_norm_epsilon"], config["n_layer"]
    nodes = []

    def node(kind, *inputs, outputs=None, **attributes):
        outputs = outputs or [f"value{len(nodes)}"]
        is_fused = kind in ("SkipLayerNormalization", "GroupQueryAttention", "FastGelu")
        nodes.append(onnx.helper.make_node(kind, inputs, outputs, **attributes,
                                           domain="com.microsoft" if is_fused else ""))
        return outputs[0]

    def add_and_norm(x, addend, name, *bias):
        """The sum, and its norm."""
        normed = node("SkipLayerNormalization", addend, x, name + ".weight", name + ".bias", *bias,
                      outputs=[name, "", "", name + ".sum"], epsilon=epsilon)
        return name + ".sum", normed

    x, normed = add_and_norm(node("Gather", "wte.weight", "ids"),
                             node("Gather", "wpe.weight", "positions"), "h.0.ln_1")
    for layer in range(layers):
        h = f"h.{layer}."
        mixed = node("Add", node("MatMul", normed, h + "attn.c_attn.weight"), h + "attn.c_attn.bias")
        blended = node("GroupQueryAttention", mixed, "", "", f"keys{layer}", f"values{layer}",
                       "last_position", "length", num_heads=heads, kv_num_heads=heads,
                       outputs=[h + "blended", f"new_keys{layer}", f"new_values{layer}"])
        if layer == layers - 1:
            x, blended = (node("Gather", value, "last", axis=1) for value in (x, blended))
        x, normed = add_and_norm(x, node("MatMul", blended, h + "attn.c_proj.weight"), h + "ln_2",
                                 h + "attn.c_proj.bias")
        expanded = node("FastGelu", node("MatMul", normed, h + "mlp.c_fc.weight"), h + "mlp.c_fc.bias")
        x, normed = add_and_norm(x, node("MatMul", expanded, h + "mlp.c_proj.weight"),
                                 "ln_f" if layer == layers - 1 else f"h.{layer + 1}.ln_1",
                                 h + "mlp.c_proj.bias")
    node("MatMul", normed, "head", outputs=["logits"])

    typed, types = onnx.helper.make_tensor_value_info, onnx.TensorProto
    inputs = [typed("ids", types.INT64, [1, "n"]), typed("positions", types.INT64, [1, "n"]),
              typed("last_position", types.INT32, [1]), typed("length", types.INT32, [])]
    outputs = [typed("logits", types.FLOAT, [1, 1, config["vocab_size"]])]
    for name in cache_names(config):
        shape = [1, heads, "cached", config["n_embd"] // heads]
        inputs.append(typed(name, types.FLOAT, shape))
        outputs.append(typed("new_" + name, types.FLOAT, shape))
    constants = [onnx.numpy_helper.from_array(value, name) for name, value in weights.items()]
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "gpt2", inputs, outputs, constants),
                                   opset_imports=opsets, ir_version=9)
    onnx.save(model, path, save_as_external_data=True, location="model.onnx.data")


def cache_names(config):
    return [f"{kind}{layer}" for layer in range(config["n_layer"]) for kind in ("keys", "values")]


def load(folder, work, threads):
    import onnxruntime

    config = json.loads((folder / "config.json").read_text())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(work / "model.onnx", options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    shape = (1, config["n_head"], config["n_positions"], config["n_embd"] // config["n_head"])
    arrays = {name: np.zeros(shape, np.float32) for name in cache_names(config)}
    arrays["logits"] = np.zeros((1, 1, config["vocab_size"]), np.float32)
    for name, array in arrays.items():
        value = onnxruntime.OrtValue.ortvalue_from_numpy(array)
        binding.bind_ortvalue_output(name if name == "logits" else "new_" + name, value)
        if name != "logits":
            binding.bind_ortvalue_input(name, value)

    def feed(ids, position):
        end = position + len(ids)
        inputs = {"ids": np.array([ids]), "positions": np.arange(position, end)[None],
                  "last_position": np.array([end - 1], np.int32), "length": np.array(end, np.int32)}
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        session.run_with_iobinding(binding)
        return arrays["logits"][0, 0]

    return feed
