"""Feed the readers mutations of our own small files. Each must open, or be refused in words.

PYTHONPATH=tests python tests/campaigns/fuzz.py COUNT [SEED]

A crash or a hang ends the process, and the mutation is then the last one in the folder it names.
"""

import faulthandler
import io
import json
import random
import re
import resource
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import torch
from published import save_nvidia_pickle, save_tensorflow_pickle
from support import tiny_model

import latentia
from latentia import Code, LatentiaError
from latentia.io.store.codes_file import read_codes

STORED = Path(__file__).parents[1] / "store" / "format1"
DANGERS = (
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "subprocess.Popen",
    "socket.connect",
    "os.mkdir",
)
EXTREMES = (
    b"\0",
    b"\xff",
    b"\xff\xff\xff\x7f",
    b"\xff" * 8,
    b"\0\0\0\x40",
    b"0",
    b"99999999",
    b"-1",
)
INJECTIONS = (
    b"cos\nsystem\n(Vtrue\ntR",
    b"cposix\nmkdir\n(Vsprung\ntR",
    b"h\x01",
    b"2",
    b"R",
    b"b",
)


def foreign_states():
    """One tiny generator under rosinality's, NVIDIA's and TensorFlow's names."""
    ours = tiny_model().generator
    first, second, third = {}, {"mapping.w_avg": ours.average}, {"dlatent_avg": ours.average}
    constant = ours.synthesis.constant
    first["input.input"] = third["4x4/Const/const"] = constant[None]
    second["synthesis.b4.const"] = constant
    for n, layer in enumerate(ours.mapping.layers):
        for part, x in layer.named_parameters():
            first[f"style.{n + 1}.{part}"] = second[f"mapping.fc{n}.{part}"] = x
            third[f"Dense{n}/{part}"] = x.t()

    def add(layer, weight, a, b, c):
        first[f"{a}.conv.weight"], second[f"synthesis.{b}.weight"] = weight[None], weight
        third[f"{c}/weight"] = weight.permute(2, 3, 1, 0)
        second[f"synthesis.{b}.bias"] = third[f"{c}/bias"] = layer.bias
        for part, x in layer.affine.named_parameters():
            first[f"{a}.conv.modulation.{part}"] = second[f"synthesis.{b}.affine.{part}"] = x
            third[f"{c}/mod_{part}"] = x.t()

    for j, layer in enumerate(ours.synthesis.layers):
        a, b, side = f"convs.{j - 1}" if j else "conv1", f"conv{1 - j % 2}", layer.side
        c = f"{side}x{side}/" + ("Conv0_up" if j % 2 else "Conv1" if j else "Conv")
        add(layer, layer.weight, a, f"b{side}.{b}", c)
        first[f"{a}.activate.bias"], first[f"{a}.noise.weight"] = (
            layer.bias,
            layer.noise_strength[None],
        )
        first[f"noises.noise_{j}"] = third[f"noise{j}"] = layer.noise[None, None]
        second[f"synthesis.b{side}.{b}.noise_const"] = layer.noise
        second[f"synthesis.b{side}.{b}.noise_strength"] = layer.noise_strength
        third[f"{c}/noise_strength"] = layer.noise_strength
    for n, layer in enumerate(ours.synthesis.rgbs):
        a, side = f"to_rgbs.{n - 1}" if n else "to_rgb1", 4 << n
        add(layer, layer.weight[..., None, None], a, f"b{side}.torgb", f"{side}x{side}/ToRGB")
        first[f"{a}.bias"] = layer.bias.view(1, 3, 1, 1)
    states = ({k: x.detach().clone() for k, x in state.items()} for state in (first, second, third))
    return *states, ours.average


def originals(folder):
    """Each file's content, by its name."""
    first, second, third, mean = foreign_states()
    content = {"g_ema": first, "latent_avg": mean}
    torch.save(content, folder / "zip.pt")
    torch.save(content, folder / "legacy.pt", _use_new_zipfile_serialization=False)
    save_nvidia_pickle(folder / "nvidia.pkl", {"G_ema": second})
    save_tensorflow_pickle(folder / "tensorflow.pkl", {k: x.numpy() for k, x in third.items()})
    ours = ("fse.safetensors", "vqvae2.safetensors", "codes.safetensors", "codes.npz")
    paths = [*sorted(folder.iterdir()), *(STORED / name for name in ours)]
    return {path.name: path.read_bytes() for path in paths}


def mutated(content, rng):
    data = bytearray(content)
    # Most bytes are weights, which any value suits. The structure lies near text.
    words = [x.span() for x in re.finditer(rb"[\w./]{5,}|(?<=[:\[, ])\d+", content)] or [(0, 1)]
    for _ in range(rng.choice((1, 1, 2, 4))):
        start, end = rng.choice(words) if rng.random() < 0.9 else (0, len(data))
        at = max(0, min(len(data) - 1, rng.randrange(start - 12, end + 24)))
        extreme, other = rng.choice(EXTREMES), rng.choice(words)
        length, new = rng.choice(
            [
                (1, bytes([data[at] ^ 1 << rng.randrange(8)]) if data else b""),
                (1, rng.randbytes(1)),
                (len(extreme), extreme),
                (0, rng.choice(INJECTIONS)),
                (rng.randrange(1, 40), b""),
                (other[1] - other[0], content[slice(*other)]),
            ]
        )
        data[at : at + length] = new
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.03 else data)


def mutated_inside(name, content, rng):
    """The envelope stays sound, so that the reader gets to what is in it."""
    if name.endswith(".safetensors"):
        end = 8 + int.from_bytes(content[:8], "little")
        header = json.loads(content[8:end])
        own = header["__metadata__"]["latentia"]
        start, stop = rng.choice([x.span() for x in re.finditer(r'\d+|true|false|null|"\w+"', own)])
        new = rng.choice(
            ("0", "-1", "1", "3", "64", "9999", "10000000000", "null", "true", '""', "[]")
        )
        header["__metadata__"]["latentia"] = own[:start] + new + own[stop:]
        text = json.dumps(header).encode()
        return len(text).to_bytes(8, "little") + text + content[end:]
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        chosen = rng.choice([x for x in old.namelist() if x.endswith((".pkl", ".npy"))])
        for entry in old.namelist():
            new.writestr(
                entry, mutated(old.read(entry), rng) if entry == chosen else old.read(entry)
            )
    return file.getvalue()


def read(path, model):
    if path.stem == "codes":
        read_codes(path, model)
    else:
        found = latentia.load(path)
        found.decode(Code(torch.zeros(1, *found.latent_shape)))


def main(count, seed=0):
    warnings.simplefilter("ignore")
    folder, outcomes = Path(tempfile.mkdtemp()), Counter()
    print(folder, flush=True)
    files, model = originals(folder), latentia.load(STORED / "fse.safetensors")
    for name, content in files.items():
        (folder / name).write_bytes(content)
        read(folder / name, model)
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    sys.addaudithook(lambda event, _: outcomes.update(["fault"] * (event in DANGERS)))
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        name, content = rng.choice([*files.items()])
        inside = name.endswith((".safetensors", "zip.pt", ".npz")) and rng.random() < 0.6
        changed = mutated_inside(name, content, rng) if inside else mutated(content, rng)
        (path := folder / name).write_bytes(changed)
        faulthandler.dump_traceback_later(30, exit=True)
        try:
            read(path, model)
            outcomes["opened"] += 1
        except LatentiaError as error:
            outcomes["refused" if name in str(error) else "fault"] += 1
        except Exception:
            outcomes["fault"] += 1
            print(number, name, traceback.format_exc(-3))
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps(outcomes))
    return outcomes["fault"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
