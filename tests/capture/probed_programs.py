"""Small programs for test_facts.py, which runs this file in a Python that has PyTorch, with the probe and without.

Each program runs in a fork of its own, so that torch is imported once. The last line of output holds all results.
"""

import atexit
import copy
import gc
import json
import os
import pickle
import re
import sys
import tempfile
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Mapping

import torch
import torch._dynamo
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

SECRET, SECRET_NUMBER = "sesame", 271828
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def sgd(model):
    return torch.optim.SGD(model.parameters(), 0.01)


def learn(loss, *optimizers):
    loss.backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    return loss.item()


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 22

    def __getitem__(self, index):
        time.sleep(0.002)
        return torch.full((4,), float(index))


class Attention(nn.Module):
    def forward(self, x):
        return (x @ x.transpose(1, 2)).softmax(-1) @ x


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.attention, self.norm = nn.Embedding(9, 4), Attention(), nn.LayerNorm(4)

    def forward(self, input_ids, attention_mask=None):
        return self.norm(self.attention(self.embedding(input_ids))).square().mean()


def padded(lengths):
    mask = (torch.arange(10) < torch.tensor(lengths)[:, None]).long()
    return {"input_ids": (torch.arange(10) % 8 + 1) * mask, "attention_mask": mask}


@program
def loop_with_evaluation():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout())
    optimizer, losses = torch.optim.AdamW(model.parameters()), []
    training = DataLoader(Slow(), 4, shuffle=True, num_workers=2, persistent_workers=True)
    for _ in range(2):
        losses += [learn(model.train()(batch).square().mean(), optimizer) for batch in training]
        with torch.no_grad():
            losses += [model.eval()(batch).sum().item() for batch in DataLoader(Slow(), 11)]
    return losses


@program
def accumulation_with_padding():
    model = Reader()
    optimizer = sgd(model)
    batches = DataLoader([2, 4, 6, 8] * 4, 2, collate_fn=padded)
    return [learn(model(**batch), *[optimizer][: index % 2]) for index, batch in enumerate(batches)]


@program
def padding_without_a_mask():
    model = Reader()
    optimizer = sgd(model)
    return [learn(model(padded(lengths)["input_ids"]), optimizer) for lengths in ([2, 5], [10, 10], [1, 1])]


@program
def masks_that_leave_the_cpu():
    model = Reader().to("meta")
    with torch.no_grad():
        for batch in DataLoader([2, 4, 6, 8, 1, 1], 2, collate_fn=padded):
            model(**{name: tensor.to("meta") for name, tensor in batch.items()})


@program
def adversaries():
    maker, critic = nn.Linear(4, 4), nn.Linear(4, 1)
    makers, critics = sgd(maker), sgd(critic)
    for real in DataLoader(torch.rand(40, 4), 8):
        learn(critic(real).mean() - critic(maker(real).detach()).mean(), critics)
        learn(critic(maker(real)).mean(), makers)


@program
def two_optimizers_and_a_subclass():
    class Clipped(torch.optim.SGD):
        def step(self):
            super().step()

    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    optimizers = sgd(model[0]), Clipped(model[1].parameters(), 0.01)
    return [learn(model(torch.rand(3, 4)).sum(), *optimizers) for _ in range(4)]


@program
def skipped_steps():
    if not hasattr(torch.amp, "GradScaler"):
        return "absent"
    model, scaler = nn.Linear(4, 4), torch.amp.GradScaler("cpu")
    optimizer = sgd(model)
    for scale in (1, float("inf"), float("inf"), 1, 1):
        optimizer.zero_grad()
        scaler.scale(model(torch.rand(3, 4)).sum() * scale).backward()
        scaler.step(optimizer)
        scaler.update()
    return scaler.get_scale()


@program
def closures():
    model = nn.Linear(4, 4)
    optimizer = sgd(model)
    return [optimizer.step(lambda: learn(model(torch.rand(3, 4)).sum())) for _ in range(4)]


@program
def frozen_encoder_and_wasted_gradients():
    encoder, body, head = nn.Conv2d(2, 2, 3).to(memory_format=torch.channels_last), nn.Linear(2, 4), nn.Linear(4, 1)
    optimizer = sgd(head)
    torch.set_float32_matmul_precision("high")
    for _ in range(5):
        with torch.no_grad():
            features = encoder.eval()(torch.rand(6, 2, 3, 3)).flatten(1)
        learn(head(checkpoint(body, features, use_reentrant=False)).sum(), optimizer)
        torch.cuda.empty_cache()
        gc.collect()


@program
def child_left_on_the_cpu():
    class Whole(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder, self.head = nn.Linear(4, 4), nn.Linear(4, 40, device="meta")

        def forward(self, x):
            with torch.autocast("cpu", torch.bfloat16):
                return self.head(self.encoder(x).float().to("meta"))

    model = Whole()
    for _ in range(5):
        model(torch.rand(3, 4))


@program
def inference_one_at_a_time():
    small, large, loss = nn.Linear(4, 4), nn.Linear(4, 40), nn.Softmax(-1)
    with torch.inference_mode():
        return [loss(large(small(torch.rand(1, 4)))).max().item() for _ in range(6)]


@program
def generation():
    model = Reader()
    with torch.no_grad():
        model(**padded([4, 10]))
        for length in (11, 12, 13):
            model(input_ids=torch.ones(2, 1).long(), attention_mask=torch.ones(2, length).long())


@program
def updates_by_hand():
    model = nn.Linear(4, 4)
    return [learn(model(torch.rand(3, 4)).sum()) for _ in range(6)]


@program
def threads_side_by_side():
    class Meeting(nn.Linear):
        def forward(self, x):
            barrier.wait()

    model, barrier = Meeting(4, 4), threading.Barrier(2)
    threads = [threading.Thread(target=lambda: [model(torch.rand(3, 4)) for _ in range(6)]) for _ in range(2)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]


class Breaking(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 4), Overriding(4, 4)

    def forward(self, x, word):
        x = checkpoint(self.first, x, use_reentrant=False)
        print(SECRET, word, end="", file=sys.stderr)
        return self.second(x).sum() * len(word)


class Overriding(nn.Linear):
    def __call__(self, *arguments):
        return super().__call__(*arguments)


@program
def compiled_model():
    model = Breaking()
    compiled, optimizer = torch.compile(model, backend="eager"), sgd(model)
    words = [SECRET, SECRET, f"{SECRET} {SECRET_NUMBER}", SECRET]
    return [learn(compiled(torch.full((3, 4), SECRET_NUMBER / 1e6), word), optimizer) for word in words]


@program
def compiled_blocks_and_optimizer():
    model = nn.Sequential(*(torch.compile(Overriding(4, 4), backend="eager") for _ in range(3)))
    optimizer = torch.optim.Adam(model.parameters())
    update = torch.compile(lambda: optimizer.step(), backend="eager")
    return [(learn(model(torch.rand(3, 4)).sum()), update()) for _ in range(4)]


@program
def compiled_step():
    model = Reader()
    optimizer = sgd(model)

    @torch.compile(backend="eager")
    def step(batch):
        loss = model(**batch)
        loss.backward()
        optimizer.step()
        return loss

    return [step(batch).item() for batch in DataLoader([2, 4] * 4, 2, collate_fn=padded)]


@program
def copies_and_traces():
    model = nn.Sequential(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), nn.LazyLinear(2))
    model(torch.rand(1, 2, 4))
    optimizer, loader = sgd(model), DataLoader(torch.rand(6, 2, 4), 2)
    for batch in loader:
        learn(model(batch).sum(), optimizer)
    things = [model, optimizer, loader]
    copies = [copy.deepcopy(things), pickle.loads(pickle.dumps(things))]
    results = [each[0].eval()(batch).tolist() for each in copies]
    results += [sorted(vars(thing)) for thing in things]
    plain = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    for convert in (torch.jit.script, torch.fx.symbolic_trace, lambda module: torch.jit.trace(module, batch)):
        results.append(convert(plain)(batch).tolist())
    references = [weakref.ref(thing) for thing in things]
    del model, optimizer, loader, things
    gc.collect()
    return results, [reference() is None for reference in references]


@program
def operators_of_a_step():
    model = Reader()
    optimizer = sgd(model)
    with torch.profiler.profile() as profiler:
        for batch in DataLoader([2, 4] * 3, 2, collate_fn=padded):
            learn(model(**batch), optimizer)
    # The profiler's own list merges nested events by their times, which differ from run to run.
    names = [event.name() for event in profiler.profiler.kineto_results.events()]
    return sorted(name for name in names if name.startswith("aten::"))


@program
def failing_call():
    model = nn.Linear(4, 4)
    for width in (4, 5, 4, 4):
        try:
            model(torch.rand(3, width))
        except RuntimeError:
            sys.last_type = RuntimeError


class Drawn(Mapping):
    """Each read draws a new value, so a read by the probe would change the losses."""

    def __iter__(self):
        return iter(["attention_mask", "input_ids"])

    def __len__(self):
        return 2

    def __getitem__(self, key):
        return torch.randn(3, 4)


class ReadsOne(nn.Linear):
    def forward(self, batch):
        return super().forward(batch["input_ids"])


@program
def batch_that_is_drawn_when_read():
    model = ReadsOne(4, 2)
    optimizer = sgd(model)
    return [learn(model(Drawn()).square().mean(), optimizer) for _ in range(5)]


@program
def transformers_trainer():
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=9, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2, use_cache=False
    )
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    arguments = transformers.TrainingArguments(
        tempfile.mkdtemp(SECRET), per_device_train_batch_size=2, gradient_accumulation_steps=2, use_cpu=True, bf16=True,
        gradient_checkpointing=True, logging_steps=1, num_train_epochs=2, save_strategy="no", report_to=[],
        run_name=SECRET, remove_unused_columns=False, disable_tqdm=True,
    )  # fmt: skip

    def collate(lengths):
        return {**padded(lengths), "labels": padded(lengths)["input_ids"]}

    return transformers.Trainer(model, arguments, collate, [3] * 8).train().training_loss


@program
def transformers_generate():
    import transformers

    config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=None)
    prompts = {name: tensor.flip(1) for name, tensor in padded([4, 10]).items()}
    return transformers.GPT2LMHeadModel(config).eval().generate(**prompts, max_new_tokens=4, pad_token_id=0).tolist()


@program
def lightning_trainer():
    import lightning

    class Learner(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = nn.Linear(4, 1)

        def training_step(self, batch):
            return self.net(batch).sum()

        validation_step = training_step

        def configure_optimizers(self):
            return sgd(self)

    model, loaders = Learner(), [DataLoader(torch.rand(12, 4), 3), DataLoader(torch.rand(10, 4), 5)]
    options = {"logger": False, "enable_checkpointing": False, "accelerator": "cpu", "precision": "bf16-mixed"}
    lightning.Trainer(max_epochs=2, accumulate_grad_batches=2, enable_progress_bar=False, **options).fit(
        model, *loaders
    )
    return model.net.weight.tolist()


@program
def jax_with_annotations():
    import jax

    step = jax.profiler.StepTraceAnnotation

    @jax.jit
    def update(weights):
        with step("train"):
            return weights * 0.5 + 1

    def prefetch():
        with step("train"):
            pass

    weights = update(jax.numpy.ones(3))
    with step(SECRET):
        pass
    for number in range(4):
        with step("train", step_num=number):
            with step("train"):
                weights = update(weights)
            thread = threading.Thread(target=prefetch)
            thread.start()
            thread.join()
        with step(SECRET):
            update(weights)
    return weights.tolist()


@program
def jax_without_annotations():
    import jax

    double = jax.jit(lambda x: 2 * x)
    return [double(jax.numpy.ones(size)).tolist() for size in (1, 1, 1, 2)]


def outcome_of(function):
    said = []
    if "advisor_probe.facts" in sys.modules:
        sys.modules["advisor_probe.facts"].add_sink(said.append)
    torch.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function()
        except ModuleNotFoundError:
            result = "absent"
        atexit._run_exitfuncs()
    counters = torch._dynamo.utils.counters
    return {
        "result": result,
        "frames": counters["frames"]["total"],
        "graphs": counters["stats"]["unique_graphs"],
        "graph_breaks": sum(counters["graph_break"].values()),
        "warnings": sorted({str(warning.message)[:40] for warning in caught}),
        "facts": said,
    }


def in_a_fork(function):
    with tempfile.TemporaryFile("w+") as file, tempfile.TemporaryFile("w+") as output:
        if not os.fork():
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            try:
                json.dump(outcome_of(function), file)
            except BaseException:
                json.dump({"error": traceback.format_exc()}, file)
            for stream in (file, sys.stdout, sys.stderr):
                stream.flush()
            os._exit(0)
        os.wait()
        file.seek(0)
        output.seek(0)
        # Logs hold times and process ids.
        return {**json.load(file), "output": re.sub(r"[\d.e+-]+", "", output.read())}


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("\n" + json.dumps({name: in_a_fork(PROGRAMS[name]) for name in sys.argv[1:] or PROGRAMS}))
