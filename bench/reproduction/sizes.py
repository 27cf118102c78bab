"""How much of the paper to run."""

from dataclasses import dataclass, replace

SETS = ["sst2", "snli", "fever", "boolq", "multirc", "evidence_inference"]
ROBUSTNESS_SETS = ["sst2", "snli"]
# In the other sets `text` is a question or a claim, which is never masked.
WHOLLY_MASKED = ["sst2", "snli"]


@dataclass(frozen=True)
class Plan:
    """For one data set. Each tuple holds flags of the `pith` command."""

    training: tuple[str, ...]
    inputs: int
    # One comparison of methods for each, under its name.
    budgets: dict[str, tuple[str, ...]]
    explaining: tuple[str, ...] = ()
    # Train on this many examples alone, which shows only that the set loads and runs.
    examples: int | None = None


@dataclass(frozen=True)
class Size:
    base: str
    language_model: str
    seeds: int
    plans: dict[str, Plan]
    # For Exhaustive Search: how many SST-2 sentences, and of how many tokens.
    short_inputs: int
    short_tokens: range
    robustness: tuple[str, ...]
    # Replace functions that get CT models of their own. Without any, the CT models of the
    # comparison, which were trained under Attention Mask, are tested under every function.
    own_models: tuple[str, ...] = ()

    def with_at_most(self, inputs: int) -> "Size":
        plans = self.plans.items()
        return replace(self, plans={n: replace(p, inputs=min(p.inputs, inputs)) for n, p in plans})


_EQUAL: dict[str, tuple[str, ...]] = {"equal": ("--budget", "1000")}
_CUT = ("--max_tokens", "128")
_THREE_METHODS = (*_CUT, "--methods", "parallel_local_search,lime,random_search")
_TRIAL = Plan(
    ("--epochs", "1", *_CUT), 2, {"trial": ("--budget", "24")}, _THREE_METHODS, examples=32
)
LAPTOP = Size(
    base="sentence-transformers/all-MiniLM-L6-v2",
    language_model="distilbert/distilbert-base-uncased",
    seeds=1,
    plans=dict.fromkeys(SETS, _TRIAL)
    | {
        "sst2": Plan(("--epochs", "2"), 25, _EQUAL),
        "snli": Plan(("--epochs", "1"), 25, _EQUAL),
        "fever": Plan(("--epochs", "1", "--batch_size", "8", *_CUT), 10, _EQUAL, _THREE_METHODS),
    },
    short_inputs=10,
    # From 11 on, the largest level has more sets than a budget of 1000 gives it.
    short_tokens=range(11, 14),
    robustness=("--limit", "200", "--marginalize_limit", "4"),
)

_PAPER_TRAINING = (
    *("--epochs", "10", "--batch_size", "4", "--learning_rate", "1e-5"),
    *("--weight_decay", "0", "--max_gradient_norm", "100", "--truncate"),
)
PAPER = Size(
    base="google-bert/bert-base-uncased",
    language_model="google-bert/bert-base-uncased",
    seeds=10,
    plans=dict.fromkeys(SETS, Plan(_PAPER_TRAINING, 500, _EQUAL | {"matching": ()})),
    short_inputs=500,
    short_tokens=range(1, 17),
    robustness=("--own_replace",),
    own_models=("mask_token", "slice_out", "zero_vector"),
)

SIZES = {"laptop": LAPTOP, "paper": PAPER}
